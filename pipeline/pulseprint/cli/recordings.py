"""What the commands that search recordings share: files are written whole, and a pipe live."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pulseprint.cli import options
from pulseprint.cli.terminal import print_table, progress, say, warn
from pulseprint.files import outputs
from pulseprint.files.errors import InputError
from pulseprint.files.reading import MIB

if TYPE_CHECKING:
    from pulseprint.identification.fingerprint.library import EmitterLibrary
    from pulseprint.pulses.dwells import Dwell, Search
    from pulseprint.pulses.jobs import Advance
    from pulseprint.pulses.manifest import Entry
    from pulseprint.pulses.tables import Columns, Tables

Recordings = Annotated[
    list[str],
    Argument(help="Recordings, folders of them, manifests, or - for a pipe.", show_default=False),
]
NameAt = Annotated[
    float | None, Option(help="The probability that a name needs.", show_default="0.9")
]
Clues = Annotated[
    str, Option(metavar="all|hardware|settings", help="Settings are carrier, width and timing.")
]
Band = Annotated[
    str | None,
    Option(
        metavar="LOW:HIGH", help="Search this band only, in Hz; absolute if the tuning is known."
    ),
]
Every = Annotated[
    float | None,
    Option(help="Give rows for each stretch of this many seconds.", show_default="1 for a pipe"),
]
Plot = Annotated[bool, Option("--plot", help="Draw the detections beside the table.")]
MOST_NOTES = 3
MOST_DRAWN = 8


def search_of(annotations: bool, band: str | None, every: float | None) -> "Search":
    from pulseprint.pulses.dwells import Search

    if band is None:
        return Search(annotations, None, every)
    try:
        low_hz, high_hz = map(float, re.split("[:,]", band))
    except ValueError:
        raise InputError("--band", "give two frequencies in Hz, such as 9.40e9:9.42e9") from None
    if not -math.inf < low_hz < high_hz < math.inf:
        raise InputError("--band", f"{low_hz:g} Hz is not below {high_hz:g} Hz")
    return Search(annotations, (low_hz, high_hz), every)


def continuous_path(output: Path) -> Path:
    """Where the continuous signals go: beside the output, under its name."""
    return output.parent / f"{output.stem}.continuous{output.suffix}"


def check_outputs(
    named: Sequence[tuple[Path | None, outputs.Kind]],
    inputs: Iterable[str | Path],
    entries: Sequence["Entry"],
) -> None:
    """As `options.check_outputs`. The first of `named` is the main table."""
    from pulseprint.pulses.pipe import is_pipe

    for path, kind in named if is_pipe(entries) else ():
        if path and kind is outputs.PLOT:
            raise InputError("--plot", "needs a file, since a pipe's samples are not kept")
        if path and path.suffix.lower() == ".xlsx":
            raise InputError(path, "a workbook cannot grow row by row; name a .csv file")
    beside = named[0][0] and continuous_path(named[0][0])
    options.check_outputs([*named, (beside, outputs.CONTINUOUS)], inputs, entries)
    for path, _ in () if is_pipe(entries) else named:
        if path and path.is_file() and _holds_live_rows(path):
            cause = "holds rows from a pipe, which cannot be made again"
            raise InputError(path, f"{cause}; choose another name, or move it away")


def _holds_live_rows(path: Path) -> bool:
    """A pipe adds its rows at the end."""
    from pulseprint.pulses.pipe import STDIN

    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - MIB, 0))
        return f"\n{STDIN},".encode() in file.read()


def write_tables(
    produce: Callable[["Advance"], Iterable["Tables | InputError"]],
    tables: Mapping[Path | None, Callable[["Tables"], "Columns"]],
    entries: Sequence["Entry"],
) -> tuple[list["Tables"], list[InputError]]:
    """Write and show what `produce` yields, and return it with the faults. A pipe's is not kept.

    `tables` gives each file's columns, the main one first. Continuous signals go beside that.
    """
    from pulseprint.pulses.pipe import is_pipe
    from pulseprint.pulses.tables import Tables

    files = {path: columns for path, columns in tables.items() if path}
    beside = continuous_path(next(iter(files)))
    if is_pipe(entries):
        _follow(produce(lambda share: None), files, beside)
        return [], []

    from pulseprint.files.columns import write_columns
    from pulseprint.pulses.tables import stack

    with progress("Searching", 1) as advance:
        made = list(produce(advance))
    results = [each for each in made if isinstance(each, Tables)]
    if results:
        masked = [each for each in results if len(each.continuous)]
        if masked or beside.exists():  # an earlier run's rows must not pass for this one's
            files[beside] = Tables.continuous_columns
        written = {path: stack(list(map(columns, results))) for path, columns in files.items()}
        for path, table in written.items():
            write_columns(table, path)
        print_table(_summary(stack([each.rows for each in results])))
        for each in masked[:MOST_NOTES]:
            _note_masking(each, beside)
        for path, table in written.items():
            say(f"Wrote {path}, with {len(table['path']):,} row{'s' * (len(table['path']) != 1)}")
    return results, [each for each in made if isinstance(each, InputError)]


def keeping_examples(
    work: Callable[["Entry", "Dwell"], "Tables"], entries: Sequence["Entry"]
) -> Callable[["Entry", "Dwell"], "Tables"]:
    """`work`, which also keeps a few cuts of each row for the recordings that will be drawn."""

    def with_examples(entry: "Entry", dwell: "Dwell") -> "Tables":
        tables = work(entry, dwell)
        return tables.with_examples(dwell) if entry in entries[:MOST_DRAWN] else tables

    return with_examples


def draw(
    results: Sequence["Tables"], picture: Path | None, library: "EmitterLibrary | None" = None
) -> None:
    if picture and results:
        from pulseprint.reporting.recordings import plot_detections

        plot_detections(results, MOST_DRAWN, picture, library)
        say(f"Drew the detections in {picture}")


def _follow(
    results: Iterable["Tables | InputError"],
    files: Mapping[Path, Callable[["Tables"], "Columns"]],
    beside: Path,
) -> None:
    """Add each dwell's rows to the files as it ends."""
    from pulseprint.files.appending import append_columns

    masked = False
    for each in results:
        if isinstance(each, InputError):
            raise each
        for path, columns in files.items():
            append_columns(each.timed(columns(each)), path)
        if len(each.continuous):
            append_columns(each.timed(each.continuous_columns()), beside)
            if not masked:
                _note_masking(each, beside)
        masked = bool(len(each.continuous))
        heard = each.rows["pulses"] > 0
        if heard.any():
            summary = _summary({name: column[heard] for name, column in each.rows.items()})
            del summary["recording"]
            print_table({"time": each.rows["time"][heard], **summary})
    say(f"The pipe has ended. Its rows are in {', '.join(map(str, files))}")


def _note_masking(tables: "Tables", beside: Path) -> None:
    from pulseprint.pulses.tables import masking

    warn(f"{tables.entry.name}: {masking(tables.continuous)}; see {beside}", "note")


def _summary(rows: "Columns") -> dict[str, object]:
    """The columns that a terminal has room for."""
    shown: dict[str, object] = {"recording": options.brief_names(rows["path"])}
    if "emitter" in rows:
        shown |= {"emitter": rows["emitter"], "probability": rows["probability"].round(3)}
    shown |= {
        "pulses": rows["pulses"],
        "PRI µs": rows["pri_mean_s"] * 1e6,
        "PRI": rows["pri_kind"],
        "width µs": rows["width_low_s"] * 1e6,
        "MHz": rows["frequency_low_hz"] / 1e6,
    }
    return shown | {name: rows[name] for name in ("echoes", "clipped", "reason") if any(rows[name])}
