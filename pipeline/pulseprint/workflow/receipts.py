"""Beside each artifact lies a receipt: its checksum, its inputs', and the libraries behind it.

A name says how an artifact is made. Its receipt says which making it was, which matters once a
job is forced to run again, or a library is upgraded.
"""

import hashlib
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import write_text

Versions = Mapping[str, Iterable[str]]
"""For each library, the versions that had a part in a result."""


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def spec_of(artifact: Path) -> Path:
    """Where the plan leaves the instructions for making it."""
    return artifact.parents[1] / "logs" / artifact.parent.name / f"{artifact.stem}.json"


def _beside(artifact: Path) -> Path:
    return artifact.with_suffix(".json")


def read_receipt(artifact: Path) -> dict[str, Any]:
    """Its `checksum`, `inputs` and `versions`; all empty if there is none to read."""
    empty: dict[str, Any] = {"checksum": None, "inputs": {}, "versions": {}}
    try:
        return empty | json.loads(_beside(artifact).read_bytes())
    except (OSError, ValueError, TypeError):
        return empty


def all_versions(parts: Iterable[Versions]) -> dict[str, list[str]]:
    joined: dict[str, set[str]] = {}
    for versions in parts:
        for library, numbers in versions.items():
            joined.setdefault(library, set()).update(numbers)
    return {library: sorted(joined[library]) for library in sorted(joined)}


def made_from(inputs: Iterable[Path], versions: Versions) -> dict[str, Any]:
    """The inputs' checksums, and the libraries behind them along with `versions`."""
    receipts = {path.name: read_receipt(path) for path in inputs}
    return {
        "inputs": {name: receipt["checksum"] for name, receipt in receipts.items()},
        "versions": all_versions([versions, *(each["versions"] for each in receipts.values())]),
    }


def write_receipt(
    artifact: Path, content: Path, inputs: Iterable[Path], versions: Versions
) -> None:
    """`content` is about to become `artifact`."""
    receipt = {"checksum": checksum(content)} | made_from(inputs, versions)
    write_text(_beside(artifact), json.dumps(receipt))


def agrees(recorded: str | None, today: str | None) -> bool:
    """Where a receipt is missing, names alone decide."""
    return recorded == today or None in (recorded, today)
