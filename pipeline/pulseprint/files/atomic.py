"""Writes that leave either the whole new file or the old one, and updates that take turns."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from pulseprint.files.errors import InputError, caution

PARTIAL_PREFIX = ".partial-"
PATIENCE_S = 2.0  # before a wait for a lock is mentioned


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary name, and rename it to `path` if the block succeeds.

    The temporary name keeps the suffix, for writers that choose a format by it. A file that is
    replaced keeps its mode, and any symbolic link that leads to it. A failure of the file system,
    such as a full disk, becomes an `InputError` that names `path`.
    """
    with _writing(path):
        target = _destination(path)
        partial = target.with_name(f"{PARTIAL_PREFIX}{os.getpid()}-{path.name}")
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            _succeed(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def final_name(partial: Path) -> str:
    """The name that a path from `atomic_path` will get."""
    return partial.name.removeprefix(PARTIAL_PREFIX).partition("-")[2]


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as partial:
        partial.write_text(text, encoding="utf-8")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for a turn at `path`, which need not exist. Read, change and write it in the block.

    The lock is the system's, so it ends with its process. Readers need none.
    """
    from filelock import FileLock, Timeout  # slow to import

    with ExitStack() as held:
        with _writing(path):
            target = _destination(path)
            target.parent.mkdir(parents=True, exist_ok=True)
            marker = target.with_name(f".{target.name}.lock")
            lock = FileLock(marker, mode=0o666)
            try:
                held.enter_context(lock.acquire(PATIENCE_S))
            except Timeout:
                caution(path, "another command is updating it; waiting for that to end")
                held.enter_context(lock.acquire())
        try:
            yield
        finally:
            with suppress(OSError):  # whoever waits sees that it has gone, and makes another
                marker.unlink()


@contextmanager
def replacing(folder: Path, names: Iterable[str]) -> Iterator[Path]:
    """Yield an empty folder. If the block succeeds, its files replace all of `names` in `folder`.

    Every old file goes before any new one comes, so that no kill can leave some of each.
    """
    scratch = folder / f"{PARTIAL_PREFIX}run"
    with locked(folder / "run"), _writing(folder):
        shutil.rmtree(scratch, ignore_errors=True)  # left by a run that was killed
        scratch.mkdir()
        try:
            yield scratch
            written = sorted(scratch.iterdir())
            for file in written:
                _succeed(folder / file.name, file)
            for name in {*names, *(file.name for file in written)}:
                (folder / name).unlink(missing_ok=True)
            for file in written:
                file.rename(folder / file.name)
        except InputError as error:
            if Path(error.source).parent != scratch:
                raise
            raise InputError(folder / Path(error.source).name, error.cause) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def is_read_only(path: Path) -> bool:
    """Whether a file exists and its mode lets nobody write to it."""
    try:
        return not path.stat().st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)
    except OSError:
        return False


def _destination(path: Path) -> Path:
    """Where a link leads, unless that is read-only, as the files in DVC's cache are."""
    followed = path.is_symlink() and not is_read_only(path)
    return Path(os.path.realpath(path)) if followed else path


def _succeed(old: Path, new: Path) -> None:
    """Ready `new` to replace `old`, if that exists: on disk first, and with its mode and owner."""
    if old.is_file() and not is_read_only(old):
        with new.open("r+b") as file:
            os.fsync(file.fileno())
        status = old.stat()
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with suppress(OSError, AttributeError):  # as far as this user and system allow
                os.chown(new, *owner)
        with suppress(OSError):  # some file systems have no modes
            shutil.copymode(old, new)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else str(error)
        raise InputError(path, f"cannot be written: {cause}") from error
