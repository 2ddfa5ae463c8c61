"""Gathers every cell's votes and learning curve into the identification tables."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.experiments.emitters.published import published_accuracy
from pulseprint.experiments.emitters.scoring import Votes
from pulseprint.files.arrays import Array
from pulseprint.files.bundles import bundle
from pulseprint.files.errors import InputError
from pulseprint.files.store import read_arrays
from pulseprint.files.tables import write_table

CELL = ["method", "case", "snr_db"]
ACCURACY = ["accuracy", "ci_low", "ci_high", "accuracy_inside", "accuracy_outside", "paper"]
GROUP = ["group", "value", "accuracy", "ci_low", "ci_high", "pulses"]
CURVE = ["step", "loss", "validation_accuracy"]


def run(
    out: Path, votes: list[Path], models: list[Path], cells: list[dict[str, Any]], grouped: bool
) -> None:
    """`cells` follows `votes`. A cell's `model` is its index in `models`, if it has one."""
    records = [
        read_arrays(path, lambda name: name == "collapsed" or name.startswith("curve/"))
        for path in models
    ]
    accuracy, by_group, confusion, curves = [], [], [], []
    for path, cell in zip(votes, cells, strict=True):
        key = {name: cell[name] for name in CELL}
        record = {} if cell["model"] is None else records[cell["model"]]
        result = Votes(**read_arrays(path))
        status = "collapsed" if record.get("collapsed") else "ok"
        paper = published_accuracy(**key)
        accuracy.append(key | result.summary(cell["inside"]) | {"paper": paper, "status": status})
        by_group += [key | row for row in result.by_group()]
        confusion += [
            (*key.values(), emitter, predicted, share)
            for emitter, shares in result.confusion().items()
            for predicted, share in zip(result.names, shares, strict=True)
        ]
        curves += [(*key.values(), *point) for point in _curve(record, cell["method"])]
    tables = {
        "accuracy": pd.DataFrame(accuracy, columns=[*CELL, *ACCURACY, "pulses", "status"]),
        "confusion": pd.DataFrame(confusion, columns=[*CELL, "emitter", "predicted", "share"]),
        "learning_curves": pd.DataFrame(curves, columns=[*CELL, *CURVE]),
    }
    if grouped:
        tables["accuracy_by_group"] = pd.DataFrame(by_group, columns=[*CELL, *GROUP])
    with bundle(out) as folder:
        for name, table in tables.items():
            write_table(table, folder / "sei" / f"{name}.csv", digits=6)


def _curve(record: Mapping[str, Array], method: str) -> Iterator[tuple[float, ...]]:
    """A model may lack any of the three series. Without steps, the points are counted."""
    given = {name: np.ravel(record.get(f"curve/{name}", ())) for name in CURVE}
    count = max(map(len, given.values()))
    for name, values in given.items():
        if len(values) not in (0, count):
            cause = f"has {len(values)} points, not {count}; put NaN where it was not measured"
            raise InputError(f"{method}: curve/{name}", cause)
        if not len(values):
            given[name] = np.arange(1, count + 1) if name == "step" else np.full(count, np.nan)
    return zip(*given.values(), strict=True)
