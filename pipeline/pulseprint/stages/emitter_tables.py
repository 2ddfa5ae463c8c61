"""Gathers every cell's votes and learning curve into the identification tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from pulseprint.experiments.emitters.published import published_accuracy
from pulseprint.experiments.emitters.scoring import Votes
from pulseprint.files.bundles import bundle
from pulseprint.files.store import read_arrays
from pulseprint.files.tables import write_table

CELL = ["method", "case", "snr_db"]
ACCURACY = ["accuracy", "ci_low", "ci_high", "accuracy_inside", "accuracy_outside", "paper"]
CURVE = ["step", "loss", "validation_accuracy"]


def run(out: Path, votes: list[Path], models: list[Path], cells: list[dict[str, Any]]) -> None:
    """`cells` follows `votes`. A cell's `model` is its index in `models`, if it has one."""
    records = [
        read_arrays(path, lambda name: name == "collapsed" or name.startswith("curve/"))
        for path in models
    ]
    accuracy, confusion, curves = [], [], []
    for path, cell in zip(votes, cells, strict=True):
        key = {name: cell[name] for name in CELL}
        record = {} if cell["model"] is None else records[cell["model"]]
        result = Votes(**read_arrays(path))
        status = "collapsed" if record.get("collapsed") else "ok"
        paper = published_accuracy(**key)
        accuracy.append(key | result.summary(cell["inside"]) | {"paper": paper, "status": status})
        confusion += [
            (*key.values(), emitter, predicted, share)
            for emitter, shares in result.confusion().items()
            for predicted, share in zip(result.names, shares, strict=True)
        ]
        points = zip(*(record.get(f"curve/{name}", ()) for name in CURVE), strict=False)
        curves += [(*key.values(), *point) for point in points]
    tables = {
        "accuracy": pd.DataFrame(accuracy, columns=[*CELL, *ACCURACY, "pulses", "status"]),
        "confusion": pd.DataFrame(confusion, columns=[*CELL, "emitter", "predicted", "share"]),
        "learning_curves": pd.DataFrame(curves, columns=[*CELL, *CURVE]),
    }
    with bundle(out) as folder:
        for name, table in tables.items():
            write_table(table, folder / "sei" / f"{name}.csv", digits=6)
