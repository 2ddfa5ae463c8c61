"""Keeps a command from replacing anything but its own earlier output of the same kind."""

import csv
import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from fnmatch import filter as matching
from pathlib import Path

from pulseprint.files.atomic import is_read_only
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB, read_bytes

MOST_BYTES = 256 * MIB  # of a file whose mark may stand anywhere in it


@dataclass(frozen=True)
class Kind:
    """A kind of output. `wrote` tells whether a file is one, from any release; it may raise."""

    description: str
    wrote: Callable[[Path], bool]


def table_kind(description: str, columns: str, optional: str = "") -> Kind:
    """A table that has all of `columns`, and no others but `optional`: any other is the user's.

    Both are names with spaces between them, and `*` stands for any text.
    """

    def wrote(path: Path) -> bool:
        headings = _headings(path)
        ours = {
            each for name in f"{columns} {optional}".split() for each in matching(headings, name)
        }
        return ours == set(headings) and all(matching(headings, name) for name in columns.split())

    return Kind(description, wrote)


def marked_kind(description: str, mark: bytes, within: int = 4096) -> Kind:
    """A file with the regular expression `mark` in its first `within` bytes."""

    def wrote(path: Path) -> bool:
        with path.open("rb") as file:
            return bool(re.search(mark, file.read(min(within, path.stat().st_size)), re.DOTALL))

    return Kind(description, wrote)


def check_outputs(
    outputs: Iterable[tuple[Path | None, Kind]], inputs: Iterable[str | Path] = ()
) -> None:
    """Refuse, before any work, each output that would cost the user a file.

    That is one of `inputs` under any name, another output, or a file of another kind.
    """
    read = set(map(_identity, inputs))
    written = set()
    for output, kind in outputs:
        if output is None:
            continue
        if os.path.isdir(output):  # noqa: PTH112
            raise InputError(output, "is a folder; give the name of a file")
        if (identity := _identity(output)) in read:
            raise InputError(output, "is also an input; choose another name for the output")
        if identity in written:
            raise InputError(output, "is named for two outputs; choose another name")
        written.add(identity)
        if os.path.exists(output):  # noqa: PTH110
            _check_replaceable(output, kind)


def _check_replaceable(output: Path, kind: Kind) -> None:
    if not output.is_file():
        raise InputError(output, "is a device or a pipe; give the name of a file")
    if is_read_only(output):
        raise InputError(output, "is read-only; choose another name, or make it writable")
    with suppress(Exception):  # whatever a reader makes of a stranger's file
        if not output.stat().st_size or kind.wrote(output):
            return
    cause = f"exists, and is not {kind.description} that pulseprint wrote, or has been added to"
    raise InputError(output, f"{cause}; choose another name, or move it away")


def _identity(path: str | Path) -> tuple[int, int] | str:
    """The same for every name of a file, whether or not it exists yet."""
    try:
        status = os.stat(path)  # noqa: PTH116
    except OSError:
        return os.path.realpath(path)
    return status.st_dev, status.st_ino


def _headings(path: Path) -> Sequence[str]:
    """The first row, if the file is laid out as `write_columns` does it.

    A byte-order mark, another separator or a second sheet shows that someone has worked on it.
    """
    if path.suffix.lower() != ".xlsx":
        with path.open(encoding="utf-8", errors="replace", newline="") as file:
            return next(csv.reader([file.readline(MIB)]))
    import openpyxl

    with closing(openpyxl.load_workbook(path, read_only=True)) as book:
        (sheet,) = book.worksheets
        return [str(heading) for heading in next(sheet.values)]


def _is_plot(path: Path) -> bool:
    """Our figures are PNGs with a palette, a white margin and no metadata."""
    from PIL import Image

    with Image.open(path, formats=["PNG"]) as image:
        bare = image.mode == "P" and not image.info
        return bare and min(image.crop((0, 0, 1, 1)).convert("RGB").tobytes()) >= 240


def _is_annotated_copy(path: Path) -> bool:
    """Either file of a SigMF pair whose metadata has our extension, or our annotations."""
    metadata = json.loads(read_bytes(path.with_suffix(".sigmf-meta"), MOST_BYTES))
    names = [each.get("name") for each in metadata["global"].get("core:extensions") or []]
    names += [each.get("core:generator") for each in metadata.get("annotations") or []]
    return "pulseprint" in names


def _is_learned_library(path: Path) -> bool:
    """A class library that holds only what was learned: no platform, category or emitter."""
    from pulseprint.files.yaml_files import read_yaml

    library = read_yaml(path)
    learned = {"prior", *library["learned"]["features"]}
    untouched = all(each.keys() <= learned for each in library["classes"].values())
    return untouched and library.keys() <= {"version", "classes", "learned"}


# The columns that every release has written, and then those that only some runs or releases do.
_MEASURED = "path toa_s width_s frequency_hz bandwidth_hz amplitude_db snr_db"
_NOTED = "modulation clipped partial overlapped channel start stop label train kind time"
_ANSWERS = "class p_* unknown_probability category identity emitter_count reported_id time_utc"
PULSES = table_kind("a table of pulses", _MEASURED, _NOTED)
NAMED_PULSES = table_kind(
    "a table of identified pulses", f"{_MEASURED} emitter probability", _NOTED
)
EMITTERS = table_kind(
    "a table of identifications",
    "path emitter probability pulses time pri_low_s width_low_s",
    "bearing_deg pri_high_s width_high_s frequency_low_hz frequency_high_hz amplitude_db kind "
    "reason runner_up pri_kind pri_mean_s pri_error_s pri_levels_s scan_period_s echoes clipped "
    "likelihood_* likelihoods formerly",
)
CONTINUOUS = table_kind(
    "a table of continuous signals",
    "path kind low_hz high_hz start_s stop_s amplitude_db masking_db channel",
    "time",
)
CLASSIFIED = table_kind("a table of classified tracks", "track class p_*")
LEARNED_CLASSES = Kind("a learned class library", _is_learned_library)
EMITTER_LIBRARY = marked_kind(
    "an emitter library", rb"\A\x89HDF.*pulseprint emitter library", MOST_BYTES
)
PLOT = Kind("a figure", _is_plot)
ANNOTATED_COPY = Kind("an annotated copy", _is_annotated_copy)
FUSED = {
    "tracks.csv": table_kind(
        "a table of tracks",
        "time track x y vx vy identity_probability",
        f"{_ANSWERS} existence var_x cov_xy var_y height lat lon",
    ),
    "declarations.csv": table_kind(
        "a table of declarations",
        "track belief plausibility conflict",
        f"{_ANSWERS} first_time time probability identity_probability share_* category_probability "
        "category_belief category_plausibility reported_name reported_type reported_length",
    ),
    "associations.csv": table_kind(
        "a table of associations", "time sensor row track status", "weight x y time_utc"
    ),
    "sensors.csv": table_kind(
        "a table of sensors",
        "sensor bearing_bias_deg range_bias_m clock_offset_s",
        "*_spread *_noise_* revisit_s detection_probability target_reports_hz clutter_hz",
    ),
    "alerts.csv": table_kind("a table of alerts", "time track kind probability detail", "time_utc"),
    "tracks.geojson": marked_kind("a map of tracks", rb'"generator": ?"pulseprint"'),
    "report.html": marked_kind("a report", rb"default-src 'none'.*<title>Fusion report</title>"),
}
"""Every file that `fuse` may write into its folder."""
