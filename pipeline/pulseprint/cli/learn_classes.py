"""`pulseprint learn-classes`."""

from pathlib import Path
from typing import Annotated

import typer

from pulseprint.cli.terminal import print_table, say, warn


def command(
    table: Annotated[Path, typer.Argument(help="Labelled reports, a row each: CSV or .xlsx.")],
    track: Annotated[str, typer.Option(help="The column that names each report's track.")],
    label: Annotated[str, typer.Option(help="The column that gives each track's class.")],
    features: Annotated[str, typer.Option(help="The columns to learn from, as COL,COL.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The class library to write.")],
) -> None:
    """Fit a class library to labelled tracks."""
    from pulseprint.files.outputs import LEARNED_CLASSES, check_outputs
    from pulseprint.fusion.learned.learning import learn_classes

    check_outputs([(output, LEARNED_CLASSES)], [table])
    names = [name.strip() for name in features.split(",") if name.strip()]
    learned = learn_classes(table, track, label, names)
    learned.write(output)
    for note in learned.notes:
        warn(note, "note")
    print_table({"class": list(learned.tracks), "tracks": list(learned.tracks.values())})
    say(f"Wrote {output}")
