"""`pulseprint library`: what a library holds, how far to trust it, and corrections to it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pulseprint.cli import options
from pulseprint.cli.terminal import print_table, say, warn
from pulseprint.files import outputs
from pulseprint.files.atomic import locked
from pulseprint.files.errors import InputError

if TYPE_CHECKING:
    from pulseprint.identification.fingerprint.library import EmitterLibrary
    from pulseprint.identification.fingerprint.validation import Validation

CONTROLS = {
    "noise": "the noise between pulses",
    "carrier": "carrier frequency",
    "power": "received power",
}
Plot = Annotated[bool, Option("--plot", help="Draw the fingerprints beside the library.")]
Names = list[str] | None
Pair = tuple[str, str] | None


def command(
    library: Annotated[Path, Argument(help="An emitter library.", show_default=False)],
    recordings: Annotated[bool, Option("--recordings", help="List its recordings too.")] = False,
    remove: Annotated[Names, Option(metavar="NAME", help="Remove an emitter. Repeatable.")] = None,
    remove_recording: Annotated[
        Names, Option(metavar="PATH", help="Remove a recording, by path or id. Repeatable.")
    ] = None,
    relabel: Annotated[
        Pair, Option(metavar="PATH NAME", help="Give one recording to another emitter.")
    ] = None,
    rename: Annotated[Pair, Option(metavar="OLD NEW", help="Rename an emitter.")] = None,
    merge: Annotated[Pair, Option(metavar="NAME INTO", help="Make two emitters one.")] = None,
    plot: Plot = False,
) -> None:
    """List the emitters of a library and how well they are told apart, or correct it."""
    from pulseprint.identification.fingerprint.storage import read_library, write_library
    from pulseprint.identification.operations import editing

    enrolled = read_library(library)
    picture = options.plot_path(plot, library)
    options.check_outputs([(picture, outputs.PLOT)], [library])
    if remove or remove_recording or relabel or rename or merge:
        options.check_outputs([(library, outputs.EMITTER_LIBRARY)], [])
        with locked(library):
            enrolled, done = read_library(library), []  # again: another command may have changed it
            try:
                for edit, pair, words in (
                    (editing.relabel, relabel, "Relabelled {} as {}"),
                    (editing.merge, merge, "Merged {} into {}"),
                    (editing.rename, rename, "Renamed {} to {}"),
                ):
                    if pair:
                        enrolled = edit(enrolled, pair[0], pair[1].strip())
                        done.append(words.format(*pair))
                for drop, names in (
                    (editing.remove_recordings, remove_recording),
                    (editing.remove, remove),
                ):
                    if names:
                        enrolled = drop(enrolled, names)
                        done.append(f"Removed {', '.join(dict.fromkeys(names))} from {library}")
            except ValueError as error:
                raise InputError(library, str(error)) from error
            write_library(enrolled, library)
        for line in done:
            say(line)
    if recordings:
        _list_recordings(enrolled)
    show(enrolled, picture)


def show(library: "EmitterLibrary", picture: Path | None) -> None:
    """Print the emitters, how well they are told apart and what looks wrong; draw them if asked."""
    from pulseprint.identification.fingerprint.validation import validate
    from pulseprint.identification.operations.history import History

    if not library.entries:
        say("The library holds no emitter yet.")
        return
    history, names = History.of(library), library.names.tolist()
    spans = [history.heard.get(name, [None, None]) for name in names]
    extra = {
        "first heard": [_date(first) for first, _ in spans],
        "last heard": [_date(last) for _, last in spans],
        "formerly": [", ".join(history.formerly.get(name, [])) for name in names],
    }
    print_table(library.summary() | {k: v for k, v in extra.items() if any(v)}, len(names))
    validation = validate(library)
    _report(validation, len(names))
    for doubt in validation.doubts:
        warn(doubt)
    if picture:
        from pulseprint.reporting.recordings import plot_fingerprints

        plot_fingerprints(library.describe(), picture)
        say(f"Drew the fingerprints in {picture}")


def _report(validation: "Validation", emitters: int) -> None:
    if validation.strangers_refused is not None:
        say(
            "Strangers given no name, with each emitter left out in turn: "
            f"{validation.strangers_refused:.1%}"
        )
    if not validation.recordings:
        say("Accuracy and the stranger threshold are unvalidated: no emitter has two recordings.")
        return
    say(
        f"Of {validation.recordings} recordings, each held out in turn: {validation.named:.1%} "
        f"get their own name, and {validation.misnamed:.1%} another"
    )
    if emitters > 1:
        say(f"Accuracy on hardware alone, with refusal off: {validation.accuracy:.1%}")
        say(f"Controls, which use no fingerprint (chance is {1 / emitters:.1%}):")
        for name, accuracy in validation.controls.items():
            say(f"  {CONTROLS[name]}: {accuracy:.1%}")
        for first, second, share in validation.confused:
            say(f"Cannot tell {first} from {second}: {share:.0%} of their decisions are swapped")
        if not validation.confused:
            say("No two emitters are confused.")
    if validation.unvalidated:
        say(f"Unvalidated, with one recording each: {', '.join(validation.unvalidated)}")


def _list_recordings(library: "EmitterLibrary") -> None:
    from pulseprint.identification.operations.editing import SHORT_ID

    entries = library.entries
    columns = {
        "id": [entry.id[:SHORT_ID] for entry in entries],
        "emitter": [entry.emitter for entry in entries],
        "recording": [entry.recording for entry in entries],
        "mode": [entry.mode for entry in entries],
        "pulses": [len(entry) for entry in entries],
        "heard": [_date(entry.time_s) for entry in entries],
    }
    print_table(columns, len(entries))


def _date(time_s: float | None) -> str:
    """In UTC, to the second."""
    import numpy as np

    if time_s is None or not np.isfinite(time_s):
        return ""
    return f"{np.datetime64(int(time_s), 's')}Z"
