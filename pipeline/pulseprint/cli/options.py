"""What the commands that read recordings share: their options, and how they end."""

import os
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pulseprint.cli.terminal import warn
from pulseprint.files.errors import InputError
from pulseprint.files.outputs import refuse_overwriting

if TYPE_CHECKING:
    from pulseprint.pulses.manifest import Entry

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
) -> list["Entry"]:
    """The recordings that a command's arguments stand for."""
    from pulseprint.pulses.manifest import list_recordings

    return list_recordings(
        recordings,
        sample_rate_hz=sample_rate,
        center_frequency_hz=center_frequency,
        channel=channel,
        tell=partial(warn, kind="note"),
    )


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path], entries: Sequence["Entry"] = ()
) -> None:
    """Refuse, before any work, to write over an input, a recording, a folder or another output."""
    from pulseprint.pulses.formats.registry import ending

    read = [*map(Path, inputs), *(file for entry in entries for file in entry.files)]
    written = list(filter(None, outputs))
    for at, output in enumerate(written):
        refuse_overwriting(output, read)
        if output.absolute() in map(Path.absolute, written[:at]):
            raise InputError(output, "is named for two outputs; choose another name")
        if ending(output):
            raise InputError(output, "is named like a recording; choose another name")


def check_tables(*tables: Path | None) -> None:
    """Refuse to write a table where a library belongs."""
    for table in filter(None, tables):
        if table.suffix.lower() in (".h5", ".hdf5"):
            raise InputError(table, "is named like a library; name a .csv or .xlsx file")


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
