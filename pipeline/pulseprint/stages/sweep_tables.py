"""Stacks one table from each run of a sweep, and gives its mean and spread over the seeds."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
from scipy.special import stdtrit

from pulseprint.files.bundles import bundle, read_bundle
from pulseprint.files.tables import write_table
from pulseprint.reporting.folder import is_seed, read_result


def run(
    out: Path,
    runs: list[Path],
    keys: list[str],
    values: list[list[Any]],
    table: str,
    labels: list[str],
    score: str,
    stem: str,
) -> None:
    """Each run has `values` for the `keys`. In `table`, the columns `labels` name a row, and
    `score` is its result. They are published as `<stem>.csv` and `<stem>_summary.csv`."""
    frames = []
    with TemporaryDirectory() as folder:
        for path, own in zip(runs, values, strict=True):
            Path(folder, "run.csv").write_bytes(read_bundle(path)[table])
            rows = read_result(Path(folder), "run.csv")
            frames.append(pd.DataFrame([own] * len(rows), columns=keys, dtype=object).join(rows))
    stacked = pd.concat(frames, ignore_index=True)
    settings = [key for key in keys if not is_seed(key)]
    with bundle(out) as root:
        write_table(stacked, root / f"{stem}.csv")
        write_table(over_seeds(stacked, [*settings, *labels], score), root / f"{stem}_summary.csv")


def over_seeds(rows: pd.DataFrame, by: list[str], score: str) -> pd.DataFrame:
    """The mean, the runs' standard deviation, and the mean's 95% interval by Student's t."""
    scores = rows.groupby(by, sort=False, dropna=False)[score]
    runs, mean, spread = scores.count(), scores.mean(), scores.std()
    half = stdtrit(runs - 1, 0.975) * spread / runs**0.5
    columns = {score: mean, "spread": spread, "ci_low": mean - half, "ci_high": mean + half}
    summary = pd.DataFrame(columns).round(6)
    if score == "accuracy":
        summary = summary.clip(0, 1)
    return summary.assign(runs=runs).reset_index()
