"""`pulseprint library`: what a library holds, and removing an emitter from it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from pulseprint.cli import options
from pulseprint.cli.terminal import print_table, say
from pulseprint.files import outputs
from pulseprint.files.atomic import locked
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted

if TYPE_CHECKING:
    from pulseprint.identification.fingerprint.library import EmitterLibrary


def command(
    library: Annotated[Path, Argument(help="A library that `enroll` wrote.", show_default=False)],
    remove: Annotated[
        list[str] | None, Option(help="Remove this emitter. May be repeated.", show_default=False)
    ] = None,
    plot: Annotated[
        bool, Option("--plot", help="Draw the fingerprints beside the library.")
    ] = False,
) -> None:
    """List the emitters of a library, or remove some."""
    from pulseprint.identification.fingerprint.storage import read_library, write_library

    enrolled = read_library(library)
    picture = options.plot_path(plot, library)
    options.check_outputs([(picture, outputs.PLOT)], [library])
    if remove:
        options.check_outputs([(library, outputs.EMITTER_LIBRARY)], [])
        with locked(library):
            enrolled = read_library(library)  # again: another command may have changed it
            names = enrolled.names.tolist()
            for name in remove:
                if name not in names:
                    raise InputError(
                        library, f"has no emitter {quoted(name)}{did_you_mean(name, names)}"
                    )
            if set(remove) == set(names):
                raise InputError(library, "would be left with no emitter; delete the file instead")
            kept = [entry for entry in enrolled.entries if entry.emitter not in remove]
            enrolled = enrolled.fit(kept, enrolled.settings)
            write_library(enrolled, library)
        say(f"Removed {', '.join(dict.fromkeys(remove))} from {library}")
    show(enrolled, picture)


def show(library: "EmitterLibrary", picture: Path | None) -> None:
    """Print the emitters and how well they can be told apart, and draw them if asked."""
    print_table(library.summary(), most_rows=len(library.names))
    if picture:
        from pulseprint.reporting.recordings import plot_fingerprints

        plot_fingerprints(library.describe(), picture)
        say(f"Drew the fingerprints in {picture}")
