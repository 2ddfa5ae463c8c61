"""The few figures that `dvc metrics` and `dvc exp show` compare between runs."""

import csv
from pathlib import Path
from statistics import fmean
from typing import Any


def _rows(table: Path) -> list[dict[str, str]]:
    lines = table.read_text("utf-8-sig").splitlines() if table.is_file() else []
    return list(csv.DictReader(lines))


def headline_metrics(results: Path) -> dict[str, Any]:
    """Each method's mean accuracy over the cells that change mode, and fusion on all features."""
    cells = _rows(results / "sei/accuracy.csv")
    accuracies: dict[str, list[float]] = {}
    for row in [row for row in cells if row["case"] != "constant"] or cells:
        accuracies.setdefault(row["method"], []).append(float(row["accuracy"]))
    return {
        "sei": {method: round(fmean(values), 6) for method, values in accuracies.items()},
        "fusion": {
            row["classifier"]: {key: float(row[key]) for key in ("accuracy", "log_loss")}
            for row in _rows(results / "fusion/accuracy.csv")
            if (row["scenario"], row["features"]) == ("population", "v+L+alpha")
        },
    }
