"""Figures for studies, drawn by the layout of their tables so that a new study needs no code here.

A study's rows get a panel a metric. In a curve table the text columns come first, the last of them
naming the lines and any others the panels; then comes x, and then one or more columns of values.
"""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pulseprint.reporting.charts import Panel, dots, lines, panels_by
from pulseprint.reporting.folder import read_result
from pulseprint.reporting.labels import axis_label, number
from pulseprint.reporting.page import Block, Listing, Picture, Section

_QUANTITY = r"^([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?(\D*)$"  # such as "10 dB"
_NOT_VALUES = ("ci_low", "ci_high", "count")


def study_section(folder: Path, half: str, title: str) -> Section:
    """Every study that has been run in `half`, which is `sei` or `fusion`."""
    section = Section(title)
    csv = f"{half}/studies.csv"
    table = read_result(folder, csv)
    studies = list(table["study"].unique()) if len(table) else []
    curves: dict[str, list[Path]] = {study: [] for study in studies}
    for path in sorted(folder.glob(f"{half}/studies/*.csv")):
        owners = [study for study in studies if path.stem.startswith(f"{study}_")]
        curves.setdefault(max(owners, key=len, default=""), []).append(path)
    for study, paths in curves.items():
        if study:
            section.blocks += _study(study, table[table["study"] == study], csv)
        for path in paths:
            section.blocks += _curve(folder, path)
    return section


def _study(study: str, rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    swept: dict[str, list[Panel]] = {}
    compared: list[Panel] = []
    for metric, group in rows.dropna(subset="value").groupby("metric", sort=False):
        group = group.rename(columns={"value": str(metric)})
        parts = group["setting"].str.extract(_QUANTITY)
        if parts[0].notna().all() and parts[0].nunique() > 2 and parts[1].nunique() == 1:
            x = f"setting ({parts[1].iloc[0]})".removesuffix(" ()")
            panel = Panel("", group.assign(**{x: parts[0].astype(float)}), str(metric))
            swept.setdefault(x, []).append(panel)
        else:
            compared.append(Panel("", group, str(metric)))
    pngs = [lines(panels, x, "method") for x, panels in swept.items()]
    if compared:
        category = "setting" if rows["setting"].nunique() > 1 else "method"
        pngs.append(dots(compared, category, "method"))
    title = f"Study: {study.replace('_', ' ')}"
    for at, png in enumerate(pngs):
        name = f"study_{study}" + (f"_{at + 1}" if at else "")
        yield Picture(title, "Bars and bands are 95% intervals.", csv, name, png)
    cells = rows[["setting", "method", "metric"]].join(
        rows[["value", *_NOT_VALUES[:2]]].map(number)
    )
    headings = ["Setting", "Method", "Metric", "Value", "From", "To"]
    table = cells.to_numpy().tolist()
    yield Listing(f"{title}, in figures", "", csv, headings, table, 3, folded=True)


def _curve(folder: Path, path: Path) -> Iterator[Block]:
    csv = path.relative_to(folder).as_posix()
    rows = read_result(folder, csv)
    numeric = [name for name in rows.select_dtypes("number").columns if name not in _NOT_VALUES]
    if rows.empty or len(numeric) < 2:
        return
    x, *values = numeric
    *keys, series = list(rows.select_dtypes(exclude="number").columns) or ["series"]
    if series not in rows:
        rows[series] = ""
    if len(values) > 1:
        rows = rows.drop(columns=list(_NOT_VALUES), errors="ignore")
    panels = [panel for value in values for panel in panels_by(rows, keys, value)]
    calibration = "calibration" in path.stem
    caption = "Honest probabilities lie on the diagonal." if calibration else ""
    png = lines(panels, x, series, diagonal=calibration)
    yield Picture(axis_label(path.stem).partition(" (")[0], caption, csv, f"study_{path.stem}", png)
