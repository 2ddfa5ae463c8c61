"""What every reader of a user's file shares: a size limit, time stamps, and words for messages."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from difflib import get_close_matches
from pathlib import Path

from pulseprint.files.errors import InputError

MIB = 1 << 20
LONGEST_QUOTE = 60


def read_bytes(path: Path, most_bytes: int) -> bytes:
    """The content of a file of at most `most_bytes`."""
    try:
        if path.stat().st_size <= most_bytes:
            with path.open("rb") as file:
                content = file.read(path.stat().st_size or most_bytes + 1)  # a pipe has no size
            if len(content) <= most_bytes:
                return content
    except OSError as error:
        raise InputError(path, f"cannot be read: {error.strerror}") from error
    raise InputError(path, f"is larger than the limit of {most_bytes // MIB} MiB")


def read_text(path: Path, most_bytes: int) -> str:
    """The content of a UTF-8 file of at most `most_bytes`."""
    content = read_bytes(path, most_bytes)
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(path, f"line {line} is not UTF-8 text; save the file as UTF-8") from error


def iso_seconds(text: str) -> float:
    """ISO 8601 as seconds since 1970, in UTC if it names no zone. Raises `ValueError`.

    A leap second counts as the next minute's first, as in POSIX time.
    """
    plain, leaps = re.subn(r"(?<=\d\d:\d\d:)60", "59", text.upper(), count=1)
    moment = datetime.fromisoformat(plain)
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + leaps


def quoted(value: object) -> str:
    """A user's value as a message shows it: short, with control characters spelled out."""
    text = str(value)
    return repr(text if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + "…")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A suggestion to append to a message, or "" if no choice is close to `word`."""
    folded = {choice[:LONGEST_QUOTE].casefold(): choice for choice in choices}
    close = get_close_matches(word[:LONGEST_QUOTE].casefold(), folded, n=1)
    return f"; did you mean {quoted(folded[close[0]])}?" if close else ""
