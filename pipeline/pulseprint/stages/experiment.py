"""Calls a function of an experiment: the Monte Carlo, a study, a part of one, or a model's fit."""

from pathlib import Path
from typing import Any

from pulseprint.files.bundles import bundle
from pulseprint.files.plugins import load
from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.files.tables import write_table
from pulseprint.identification.building import seeded


def run(
    out: Path,
    models: list[Path],
    parts: list[Path],
    function: str,
    schema: str,
    settings: dict[str, Any],
    model_names: list[str],
    more: list[Any],
    entry: dict[str, Any] | None,
    prefix: str | None,
) -> None:
    """`function` takes its settings, and then any models by name, parts, `more`, and method.

    With a `prefix` it returns tables, to be published as `<prefix><key>.csv`; without, arrays.
    """
    given: list[Any] = [load(schema)(**settings)]
    if models:
        given.append(dict(zip(model_names, map(read_arrays, models), strict=True)))
    if parts:
        given.append([read_arrays(path) for path in parts])
    given += more
    if entry:
        keywords = seeded(load(entry["method"]), entry["settings"], entry["method_seed"])
        given.append({"name": entry["name"], "class": entry["method"], "settings": keywords})
    result = load(function)(*given)
    if prefix is None:
        write_arrays(out, result)
        return
    with bundle(out) as folder:
        for key, table in result.items():
            write_table(table, folder / f"{prefix}{key}.csv", digits=6)
