"""`pulseprint score`."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    tracks: Annotated[Path, typer.Argument(help="A table of time, track and a position.")],
    truth: Annotated[Path, typer.Argument(help="A table of time, id and a position.")],
    cutoff: Annotated[
        float, typer.Option(help="The error in metres at which a track no longer follows a target.")
    ] = 100.0,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A table of the scores at each time.")
    ] = None,
) -> None:
    """Score tracks against the truth: GOSPA, and the errors, misses and false tracks in it."""
    import pandas as pd

    from pulseprint.cli import terminal
    from pulseprint.files.outputs import check_outputs, table_kind
    from pulseprint.files.tables import write_table
    from pulseprint.fusion.scoring import PARTS, score, summary

    check_outputs([(output, table_kind("a table of scores", " ".join(PARTS)))], [tracks, truth])
    scores = score(tracks, truth, cutoff)
    if output:
        write_table(scores.round(6), output)
    means = pd.DataFrame([summary(scores)]).round(2)
    terminal.print_table(means)
    gospa = f"GOSPA is {means['gospa_m'][0]:g} m"
    terminal.say(f"{gospa} on average over {len(scores):,} times, with a cutoff of {cutoff:g} m")
