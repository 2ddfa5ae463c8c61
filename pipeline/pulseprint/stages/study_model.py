"""Trains a model that several studies share."""

from pathlib import Path
from typing import Any

from pulseprint.files.plugins import load
from pulseprint.files.store import write_arrays


def run(out: Path, function: str, schema: str, settings: dict[str, Any], name: str) -> None:
    write_arrays(out, load(function)(load(schema)(**settings), name))
