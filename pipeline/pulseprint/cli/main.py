"""The `pulseprint` command: one module a subcommand, each importing its work only when it runs."""

import atexit
import gc
import os
from importlib import import_module

import typer

from pulseprint.cli.terminal import plain_warnings
from pulseprint.files.errors import plain_errors

COMMANDS = ["init", "simulate", "pulses", "enroll", "identify", "discover", "library"]
COMMANDS += ["learn-classes", "classify", "fuse", "score"]

app = typer.Typer(
    help="Which radar sent this pulse, and what is the target that carries it?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for name in COMMANDS:
    app.command(name)(import_module(f"pulseprint.cli.{name.replace('-', '_')}").command)


def main() -> None:
    """Run the command. Bad input ends with one line on standard error and exit status 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # our matrices are too small to share out
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    atexit.register(gc.freeze)  # nor is a last collection worth waiting for
    with plain_errors(), plain_warnings():
        app()
