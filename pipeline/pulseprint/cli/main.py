"""The `pulseprint` command: one module a subcommand, each importing its work only when it runs."""

import sys
from importlib import import_module

import typer

from pulseprint.files.errors import InputError

COMMANDS = ("init", "simulate", "pulses", "enroll", "identify", "library")
COMMANDS += ("learn-classes", "classify", "fuse")

app = typer.Typer(
    help="Which radar sent this pulse, and what is the target that carries it?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    try:
        app.command(name)(import_module(f"pulseprint.cli.{name.replace('-', '_')}").command)
    except ModuleNotFoundError:
        pass


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    """Run the command. Bad input ends with one line on standard error and exit status 1."""
    try:
        app()
    except InputError as error:
        sys.exit(f"error: {error}")
