"""What the commands that read recordings share: their options, and how they end."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pulseprint.cli.terminal import warn
from pulseprint.files import outputs
from pulseprint.files.errors import InputError

if TYPE_CHECKING:
    from pulseprint.pulses.manifest import Entry

LIBRARIES = (".h5", ".hdf5")

Recordings = Annotated[
    list[str], Argument(help="Recordings, folders of them, or manifests.", show_default=False)
]
SampleRate = Annotated[
    float | None, Option(help="Samples a second, for files that do not give their own.")
]
CenterFrequency = Annotated[
    float | None, Option(help="The tuning in Hz, for files that do not give their own.")
]
Channel = Annotated[int | None, Option(min=0, help="Read this channel only, counted from 0.")]
Format = Annotated[
    str, Option(help="The samples of files with any other name: cu8, cs8, cs16, cf32 and so on.")
]
Inverted = Annotated[
    bool, Option("--inverted", help="The receiver mirrors the spectrum, or swaps I and Q.")
]
Annotations = Annotated[
    bool, Option("--annotations", help="Take the pulses from SigMF annotations; detect nothing.")
]
Workers = Annotated[
    int | None, Option(min=1, help="Recordings at once.", show_default="a core each")
]


def entries_of(
    recordings: list[str],
    sample_rate: float | None,
    center_frequency: float | None,
    channel: int | None,
    format: str = "",
    inverted: bool = False,
) -> list["Entry"]:
    """The recordings that a command's arguments stand for."""
    from pulseprint.pulses.manifest import list_recordings

    return list_recordings(
        recordings,
        sample_rate_hz=sample_rate,
        center_frequency_hz=center_frequency,
        channel=channel,
        format=format,
        inverted=inverted,
        tell=partial(warn, kind="note"),
    )


def check_outputs(
    named: Sequence[tuple[Path | None, outputs.Kind]],
    inputs: Iterable[str | Path],
    entries: Sequence["Entry"] = (),
) -> None:
    """Refuse, before any work, an output that would cost a file, or be taken for another kind."""
    from pulseprint.pulses.formats.registry import ending
    from pulseprint.pulses.manifest import manifests_in

    read = [*map(Path, inputs)]
    read += [manifest for path in read for manifest in manifests_in(path)]
    read += [file for entry in entries for file in entry.files]
    for output, kind in named:
        if output and ending(output) and kind is not outputs.ANNOTATED_COPY:
            raise InputError(output, "is named like a recording; choose another name")
        if output and output.suffix.lower() in LIBRARIES and kind is not outputs.EMITTER_LIBRARY:
            raise InputError(output, "is named like a library; name a .csv or .xlsx file")
    outputs.check_outputs(named, read)


def brief_names(names: Iterable[str]) -> list[str]:
    """Names for a narrow terminal: less the folder that all share, and SigMF's suffix."""
    names = list(names)
    folder = names[0][: names[0].rfind(os.sep) + 1]
    while not all(name.startswith(folder) for name in names):
        folder = folder[: folder.rfind(os.sep, 0, -1) + 1]
    return [name.removeprefix(folder).removesuffix(".sigmf-meta") for name in names]


def plot_path(plot: bool, output: Path) -> Path | None:
    """Where `--plot` draws: beside the output, under its name."""
    return output.parent / f"{output.stem}.png" if plot else None


def report_faults(faults: Sequence[InputError], total: int, outcome: str = "") -> None:
    """Print every fault, and end with status 1 if there is any."""
    for fault in faults:
        warn(str(fault), "error")
    if faults:
        if total > 1:
            warn(f"{len(faults)} of {total} recordings could not be used{outcome}", "error")
        raise typer.Exit(1)
