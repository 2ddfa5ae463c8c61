"""`pulseprint init`: a workflow folder that needs no checkout."""

from pathlib import Path
from typing import Annotated

import typer

from pulseprint.cli.terminal import say


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Make a workflow folder with its own params.yaml, for snakemake and dvc repro."""
    from pulseprint.workflow.scaffold import create_workflow

    create_workflow(folder)
    say(f"Made {folder}. In it, try the demo, then edit params.yaml and run everything:")
    say("  snakemake all --configfile workflow/presets/demo.yaml")
    say("  snakemake all    # or: dvc repro")
