"""A cheap sign that a file has not changed."""

from pathlib import Path


def signature(path: Path) -> list[int]:
    """Size and both time stamps; empty for a missing file. No edit can put the second back."""
    try:
        status = path.stat()
    except OSError:
        return []
    return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
