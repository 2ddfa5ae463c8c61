"""`pulseprint classify`."""

from pathlib import Path
from typing import Annotated

import typer

from pulseprint.cli.terminal import print_table, say, warn

DIGITS = 9  # enough that a row of probabilities still sums to 1


def command(
    classes: Annotated[Path, typer.Argument(help="A class library, learned or written by hand.")],
    table: Annotated[Path, typer.Argument(help="Reports, a row each: CSV or .xlsx.")],
    track: Annotated[str, typer.Option(help="The column that names each report's track.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The table to write.")],
) -> None:
    """Give class probabilities to reports that are already grouped into tracks."""
    from pulseprint.files.outputs import CLASSIFIED, check_outputs
    from pulseprint.files.tables import write_table
    from pulseprint.fusion.learned.classifying import classify

    check_outputs([(output, CLASSIFIED)], [classes, table])
    classified = classify(classes, table, track)
    write_table(classified.table, output, DIGITS)
    for note in classified.notes:
        warn(note, "note")
    tally = classified.table["class"].value_counts()
    print_table({"class": tally.index.tolist(), "tracks": tally.tolist()})
    say(f"Wrote {output}")
