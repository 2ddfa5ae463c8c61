"""What the report shows of a sweep: each setting's mean, and the spread between its runs."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from pulseprint.reporting.charts import dots, lines, panels_by
from pulseprint.reporting.emitter_results import (
    accuracy_grid,
    headline_rows,
    is_contender,
    lowest_snr,
)
from pulseprint.reporting.folder import is_seed, read_result
from pulseprint.reporting.labels import counted, number
from pulseprint.reporting.page import Block, Listing, Picture, Section

SWEEP = "sei/sweep.csv"
SUMMARY = "sei/sweep_summary.csv"
OTHER_SUMMARIES = {
    "fusion/sweep_summary.csv": ("Classes of ships", "accuracy"),
    "sei/studies_sweep_summary.csv": ("Emitter studies", "value"),
    "fusion/studies_sweep_summary.csv": ("Fusion studies", "value"),
}
SETTINGS_NAMED = 4  # in the findings
METHODS_NAMED = 3
SPREAD = "The mean over the seeds ± the standard deviation between their runs."


def sweep_section(folder: Path) -> Section:
    section = Section("The sweep")
    if len(summary := read_result(folder, SUMMARY)):
        keys = _keys(summary)
        section.findings += _findings(read_result(folder, SWEEP), keys)
        section.blocks += [_figure(summary, keys), accuracy_over_seeds(summary)]
    for csv, (title, score) in OTHER_SUMMARIES.items():
        if len(rows := read_result(folder, csv)):
            labels = list(rows.columns[: list(rows.columns).index(score)])
            text = rows[score].map(number) + (" ± " + rows["spread"].map(number)).replace(
                " ± –", ""
            )
            table = rows[labels].assign(score=text).to_numpy().tolist()
            section.blocks.append(
                Listing(title, SPREAD, csv, [*labels, score], table, len(labels), folded=True)
            )
    return section


def accuracy_over_seeds(summary: pd.DataFrame) -> Listing:
    """In per cent. It also serves for `accuracy.csv`, which is one run with no swept key."""
    spread = summary.get("spread", pd.Series(float("nan"), summary.index))
    text = pd.Series(map(_per_cent, summary["accuracy"], spread), summary.index)
    caption = "Accuracy in per cent." + (f" {SPREAD}" if spread.notna().any() else "")
    return accuracy_grid("Accuracy over the sweep", caption, SUMMARY, summary, text, _keys(summary))


def _keys(rows: pd.DataFrame) -> list[str]:
    """The swept keys but the seeds."""
    before = rows.columns[: list(rows.columns).index("method")]
    return [key for key in before if not is_seed(key)]


def _per_cent(mean: float, spread: float) -> str:
    return f"{100 * mean:.1f}" + ("" if pd.isna(spread) else f" ± {100 * spread:.1f}")


def _setting(rows: pd.DataFrame, keys: Sequence[str]) -> pd.Series:
    """Each row's values of the keys, in words."""
    words = (", ".join(f"{key} {row[key]}" for key in keys) for _, row in rows.iterrows())
    return pd.Series(list(words), rows.index, dtype=str)


def _findings(runs: pd.DataFrame, keys: list[str]) -> Iterator[str]:
    seeds = [key for key in runs.columns if is_seed(key)]
    rows, where = headline_rows(runs[is_contender(runs["method"])])
    settings = list(rows.groupby(_setting(rows, keys), sort=False))
    for setting, own in settings if len(settings) <= SETTINGS_NAMED else ():
        by_method = own.groupby(["method", *seeds])["accuracy"].mean().groupby("method")
        best = by_method.agg(["mean", "std"]).nlargest(METHODS_NAMED, "mean")
        scores = ", ".join(f"{name} {_per_cent(m, s)}%" for name, m, s in best.itertuples())
        lead = f"Over {counted(by_method.size().max(), 'seed')}" if seeds else "In the sweep"
        lead += f" with {setting}" if setting else ""
        spread = " (mean ± standard deviation between runs)" if seeds else ""
        yield f"{lead}, {where}: {scores}{spread}."


def _figure(summary: pd.DataFrame, keys: list[str]) -> Block:
    rows, where = lowest_snr(summary)
    varied = [key for key in keys if rows[key].nunique() > 1]
    numeric = [key for key in varied if pd.to_numeric(rows[key], errors="coerce").notna().all()]
    if numeric:
        *_, x = numeric
        others = [key for key in varied if key != x]
        title = rows["case"] + (", " if others else "") + _setting(rows, others)
        drawing = lines(
            panels_by(rows.assign(title=title).astype({x: float}), ["title"], "accuracy"),
            x,
            "method",
        )
    else:
        values = [", ".join(row) for row in rows[varied].to_numpy()]
        series = "setting" if varied else "method"
        drawing = dots(
            panels_by(rows.assign(setting=values), ["case"], "accuracy"), "method", series
        )
    caption = f"Accuracy {where}."
    if rows["spread"].notna().any():
        caption += " Each point is a mean over the seeds, with its 95% interval by Student's t."
    return Picture("Accuracy against the swept settings", caption, SUMMARY, "sweep", drawing)
