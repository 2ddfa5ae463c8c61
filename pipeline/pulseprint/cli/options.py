"""What the commands that read recordings share: their options, and how they end."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from pulseprint.cli.terminal import warn
from pulseprint.files.errors import InputError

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


def check_outputs(
    outputs: Iterable[Path | None], inputs: Iterable[str | Path], entries: Sequence["Entry"] = ()
) -> None:
    """Refuse, before any work, to write over an input, a recording, a folder or another output."""
    from pulseprint.pulses.formats.registry import ending

    files = [file for entry in entries for file in entry.files]
    taken = {os.path.realpath(path) for path in (*inputs, *files)}
    for output in filter(None, outputs):
        if os.path.realpath(output) in taken:
            raise InputError(output, "is also an input or another output; choose another name")
        if os.path.isdir(output):  # noqa: PTH112  (pathlib raises on a name that is too long)
            raise InputError(output, "is a folder; name a file")
        if ending(output):
            raise InputError(output, "is named like a recording; choose another name")
        taken.add(os.path.realpath(output))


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
