"""Runs an experiment that returns tables: the fusion Monte Carlo, or a study."""

from pathlib import Path
from typing import Any

from pulseprint.files.bundles import bundle
from pulseprint.files.plugins import load
from pulseprint.files.store import read_arrays
from pulseprint.files.tables import write_table


def run(
    out: Path,
    models: list[Path],
    function: str,
    schema: str,
    settings: dict[str, Any],
    model_names: list[str],
    prefix: str,
) -> None:
    """The table under each key is published as `<prefix><key>.csv`."""
    trained = {name: read_arrays(path) for name, path in zip(model_names, models, strict=True)}
    tables = load(function)(load(schema)(**settings), *[trained] * bool(trained))
    with bundle(out) as folder:
        for key, table in tables.items():
            write_table(table, folder / f"{prefix}{key}.csv", digits=6)
