"""Progress bars, tables and warnings. Whatever text a user supplied is printed as plain text."""

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from pulseprint.files.errors import InputWarning

MOST_ROWS = 40
REDRAW_S = 0.1


def plain(value: object) -> str:
    """A value as a terminal may safely show it: floats short, control characters spelled out."""
    if value is None or value != value:
        return ""
    text = f"{value:.4g}" if isinstance(value, float) else str(value)
    text = "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
    encoding = sys.stdout.encoding or "utf-8"
    return text.encode(encoding, "backslashreplace").decode(encoding)


def say(message: str) -> None:
    """Print one line of results."""
    _print(plain(message), sys.stdout)


def warn(message: str, kind: str = "warning") -> None:
    """Print one line on standard error."""
    _print(f"{kind}: {plain(message)}", sys.stderr)


@contextmanager
def plain_warnings() -> Iterator[None]:
    """Print each warning about an input as one line."""
    with warnings.catch_warnings(action="default", category=InputWarning):
        usual = warnings.showwarning

        def show(message: Any, category: type[Warning], *where: Any, **more: Any) -> None:
            if category is InputWarning:
                warn(str(message))
            else:
                usual(message, category, *where, **more)

        warnings.showwarning = show
        yield


def _print(text: str, stream: TextIO) -> None:
    """A reader that has left, as `head` does, must not cost the files yet to be written."""
    try:
        print(text, file=stream, flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def print_table(columns: Mapping[str, Sequence[Any]] | Any, most_rows: int = MOST_ROWS) -> None:
    """Print the first rows of a dict of columns or a DataFrame, with numbers to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    cells, count = [], 0
    for heading, column in columns.items():
        count, shown = len(column), list(column[:most_rows])
        textual = any(isinstance(value, str) for value in shown)
        table.add_column(
            Text(plain(heading)), justify="left" if textual else "right", overflow="fold"
        )
        cells.append([Text(plain(value)) for value in shown])
    for row in zip(*cells, strict=True):
        table.add_row(*row)
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as drawn:
        console.print(table)
    _print(drawn.get().removesuffix("\n"), sys.stdout)
    if count > most_rows:
        say(f"... and {count - most_rows:,} more rows")


@contextmanager
def progress(description: str, total: float) -> Iterator[Callable[[float], None]]:
    """Yield a function that advances a bar. It shows on a terminal only."""
    if not sys.stderr.isatty():
        yield lambda amount: None
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    # With no thread of its own to redraw it, the bar is safe around forked workers.
    with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
        task, drawn_s = bar.add_task(escape(plain(description)), total=total), 0.0

        def advance(amount: float) -> None:
            nonlocal drawn_s
            bar.advance(task, amount)
            if time.monotonic() > drawn_s + REDRAW_S:
                bar.refresh()
                drawn_s = time.monotonic()

        yield advance
