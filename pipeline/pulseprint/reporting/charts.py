"""Charts, each a grid of panels drawn from tidy tables: lines, dots, heat maps and paths."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from pulseprint.reporting.labels import COLOURS, GREY, INK, axis_label, short
from pulseprint.reporting.page import Drawing
from pulseprint.reporting.style import as_drawing, house_style

MOST_PANELS = 24
MOST_MARKED_POINTS = 16
MOST_ANNOTATED_CELLS = 100
WIDTH = 10.0  # all lengths are in inches
WIDEST_PANEL = 4.6
CHARACTER = 0.068
LINE = 0.19
UPRIGHT_ROOM = 0.7  # labels that need more room under an axis are turned

_STEPS = (1, 2, 2.5, 5, 10)
_MARKERS = {"o": "●○", "s": "■□", "D": "◆◇", "^": "▲△", "v": "▼▽", "<": "◄◁", ">": "►▷"}
_REFERENCES: dict[str, dict[str, Any]] = {  # drawn alike in every figure
    "ceiling": {"color": INK, "linestyle": "--", "marker": "|"},
    "matched_filter": {"color": INK, "linestyle": "--", "marker": "|"},
    "paper": {"color": GREY, "linestyle": "", "marker": "x"},
}
_USUAL_COLOURS = {"fingerprint": 0, "relation_net": 1, "cnn": 2, "exact": 0, "recursive": 1}


@dataclass(frozen=True)
class Panel:
    """The rows of one panel, and the column that holds their values.

    Columns `ci_low` and `ci_high`, where the rows have them, are drawn as intervals.
    """

    title: str
    rows: pd.DataFrame
    value: str


def panels_by(rows: pd.DataFrame, keys: Sequence[str], value: str) -> list[Panel]:
    """A panel for each combination of `keys`, in the order of the rows."""
    if not keys:
        return [Panel("", rows, value)]
    groups = rows.groupby(list(keys), sort=False)
    return [Panel(", ".join(map(str, key)), group, value) for key, group in groups]


def lines(
    panels: Sequence[Panel],
    x: str,
    series: str,
    *,
    y_range: tuple[float, float] | None = None,
    diagonal: bool = False,
) -> Drawing:
    """A line for each `series` against `x`. Values in a column `paper` are drawn as crosses."""
    looks = _looks(panels, series)
    with house_style():
        grid = _Grid(panels, looks, left=0.72, height=1.75)
        for panel, axes in grid.axes:
            if diagonal:
                axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8)
            for name, unsorted in panel.rows.groupby(series, sort=False):
                rows, look = unsorted.sort_values(x, kind="stable"), looks[str(name)]
                every = 1 if len(rows) <= MOST_MARKED_POINTS else len(rows) // 4
                axes.plot(rows[x], rows[panel.value], markevery=every if name else [], **look)
                if "ci_low" in rows:
                    band = rows[x], rows["ci_low"], rows["ci_high"]
                    axes.fill_between(*band, color=look["color"], alpha=0.15, linewidth=0)
                if "paper" in rows:
                    axes.plot(rows[x], rows["paper"], "x", color=look["color"], markersize=6)
            axes.set(xlabel=axis_label(x), ylabel=axis_label(panel.value), ylim=y_range)
            _scale(axes, np.linspace(0, 1) if diagonal else np.unique(panel.rows[x].dropna()))
        return grid.drawing()


def dots(panels: Sequence[Panel], category: str, series: str) -> Drawing:
    """A row for each `category`, with a dot for each `series` at its value."""
    looks = _looks(panels, series)
    names = [list(panel.rows[category].unique()) for panel in panels]
    crowd = max(int(panel.rows[category].value_counts().max()) for panel in panels)
    left = _room_for([name for each in names for name in each])
    height = max(map(len, names)) * (LINE + 0.045 * crowd)
    legend = looks if series != category else {}
    with house_style():
        grid = _Grid(panels, legend, left=left, height=max(height, 0.6))
        for (panel, axes), order in zip(grid.axes, names, strict=False):
            within = panel.rows.groupby(category, sort=False)[series]
            offset = (within.cumcount() - (within.transform("size") - 1) / 2) * 0.7 / crowd
            placed = panel.rows.assign(place=panel.rows[category].map(order.index) + offset)
            for name, rows in placed.groupby(series, sort=False):
                look: dict[str, Any] = dict(looks[str(name)], linestyle="", markersize=5.5)
                axes.plot(rows[panel.value], rows["place"], **look)
                if "ci_low" in rows:
                    axes.hlines(rows["place"], rows["ci_low"], rows["ci_high"], look["color"], lw=1)
            axes.set_yticks(range(len(order)), [short(name) for name in order])
            axes.set(xlabel=axis_label(panel.value), ylim=(len(order) - 0.5, -0.5))
            axes.xaxis.set_major_locator(MaxNLocator(4, steps=_STEPS))
            axes.grid(False, axis="y")
            for row in range(0, len(order), 2):
                axes.axhspan(row - 0.5, row + 0.5, color="#F3F3F3", linewidth=0, zorder=0)
        return grid.drawing()


def heat_maps(panels: Sequence[Panel], row: str, column: str, *, signed: bool = False) -> Drawing:
    """A matrix a panel: shares from white to blue, or `signed` values from orange to purple."""
    matrices = [
        panel.rows.pivot_table(panel.value, row, column, sort=False).reindex(
            columns=_ordered(panel.rows[column], like=panel.rows[row])
        )
        for panel in panels
    ]
    left = 0.2 + _room_for([name for each in matrices for name in each.index])
    below = 0.2 + _room_for([name for each in matrices for name in each.columns])
    height = min(max(1.3, LINE * max(map(len, matrices))), 8)
    top = 1.0
    if signed:  # so that a few extremes do not bleach the rest
        top = max([top, *(float(x.rows[x.value].abs().quantile(0.85)) for x in panels)])
    with house_style():
        grid = _Grid(panels, {}, left=left, height=height, below=below)
        for (_, axes), matrix in zip(grid.axes, matrices, strict=False):
            values, colours = matrix.fillna(0).to_numpy(), "PuOr" if signed else "Blues"
            axes.imshow(values, colours, aspect="auto", vmin=-top * signed, vmax=top)
            for axis, labels in ((axes.xaxis, matrix.columns), (axes.yaxis, matrix.index)):
                shown = range(0, len(labels), math.ceil(len(labels) / 40))
                axis.set_ticks(shown, [short(labels[at]) for at in shown])
            axes.tick_params("x", rotation=90 if below > UPRIGHT_ROOM else 0)
            axes.set(xlabel=axis_label(column), ylabel=axis_label(row))
            axes.grid(False)
            if len(matrix.columns) <= 10 and values.size * len(panels) <= 4 * MOST_ANNOTATED_CELLS:
                for y, x in np.argwhere(np.abs(values) >= 0.005):
                    text = f"{values[y, x]:.1f}" if signed else f"{values[y, x]:.2f}"
                    ink = "white" if abs(values[y, x]) > 0.55 * top else INK
                    axes.text(x, y, text, ha="center", va="center", color=ink, size=7)
        return grid.drawing()


def paths(tracks: pd.DataFrame) -> Drawing:
    """A plan of `track, x, y, class`, with each track drawn as its last class."""
    panel = Panel("", tracks.groupby("track").tail(1), "y")
    looks = _looks([panel], "class")
    with house_style():
        grid = _Grid([panel], looks, left=0.72, height=3.6)
        ((_, axes),) = grid.axes
        for number, rows in tracks.groupby("track"):
            east, north = rows[["x", "y"]].to_numpy().T / 1e3
            axes.plot(east, north, markevery=[-1], **looks[rows["class"].iloc[-1]])
            axes.annotate(str(number), (east[-1], north[-1]), (5, 3), textcoords="offset points")
        axes.set(xlabel="East (km)", ylabel="North (km)", aspect="equal", adjustable="datalim")
        return grid.drawing()


def _ordered(names: pd.Series, like: pd.Series) -> list[str]:
    """Distinct names, with those also in `like` first and in its order."""
    present = dict.fromkeys(names)
    return list(dict.fromkeys(name for name in like if name in present) | present)


def _room_for(labels: Sequence[object]) -> float:
    return 0.25 + CHARACTER * max(len(short(label)) for label in labels)


def _looks(panels: Sequence[Panel], series: str) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each series, so that neither has to tell them apart alone.

    A series whose name extends another's, as `cnn_wide` does, is drawn like it but dotted.
    """
    names = dict.fromkeys(str(name) for panel in panels for name in panel.rows[series].unique())
    own = [name for name in names if name not in _REFERENCES]
    variant_of = {a: b for a in own for b in own if b.startswith(f"{a}_")}
    taken = {_USUAL_COLOURS.get(name) for name in names}
    free = (at for at in count() if at not in taken)
    looks: dict[str, dict[str, Any]] = {}
    for name in sorted(own, key=lambda name: name in variant_of.values()):
        if name not in looks:
            at = _USUAL_COLOURS[name] if name in _USUAL_COLOURS else next(free)
            looks[name] = {
                "color": COLOURS[at % len(COLOURS)],
                "marker": [*_MARKERS][at % len(_MARKERS)],
            }
            if name in variant_of:
                dotted = {"linestyle": ":", "markerfacecolor": "white"}
                looks[variant_of[name]] = looks[name] | dotted
    if any("paper" in panel.rows and panel.rows["paper"].notna().any() for panel in panels):
        names["paper"] = None
    return looks | {name: look for name, look in _REFERENCES.items() if name in names}


def _scale(axes: Axes, xs: np.ndarray) -> None:
    """Ticks at the values if they are few and whole, on a log scale if they grow by factors."""
    if len(xs) > 3 and xs[0] > 0 and (xs[1:] >= 1.5 * xs[:-1]).all():
        axes.set_xscale("log")
        axes.minorticks_off()
    if 0 < len(xs) <= 7 and (xs % 1 == 0).all():
        axes.set_xticks(xs, [f"{x:.0f}" for x in xs])
    elif axes.get_xscale() == "log":
        axes.xaxis.set_major_formatter("{x:g}")
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=_STEPS))
    axes.yaxis.set_major_locator(MaxNLocator(5, steps=_STEPS))


class _Grid:
    """Axes of a given height with fixed margins, which is far quicker than automatic layout."""

    def __init__(
        self,
        panels: Sequence[Panel],
        legend: dict[str, dict[str, Any]],
        left: float,
        height: float,
        below: float = 0.55,
    ) -> None:
        panels = panels[:MOST_PANELS]
        rows = math.ceil(len(panels) / max(1, int(WIDTH / (left + 1.75))))
        columns = math.ceil(len(panels) / rows)
        cell_width = min(WIDTH / columns, left + WIDEST_PANEL)
        above = 0.32 if any(panel.title for panel in panels) else 0.12
        cell_height, width = above + height + below, columns * cell_width
        names = [name for name in legend if name][:MOST_PANELS]
        per_row = max(1, int(width / (0.4 + _room_for(names or [""]))))
        heading = 0.12 + LINE * math.ceil(len(names) / per_row) if names else 0
        total = heading + rows * cell_height
        self._figure = figure = Figure(figsize=(width, total))
        self._key = [(_sign(legend[name]), legend[name]["color"], short(name)) for name in names]
        if names:
            handles = [Line2D([], [], **legend[name]) for name in names]
            figure.legend(handles, map(short, names), loc="upper center", ncols=per_row)
        self.axes: list[tuple[Panel, Axes]] = []
        self._cells = []
        for at, panel in enumerate(panels):
            x, top = at % columns * cell_width, heading + at // columns * cell_height
            self._cells.append((x, top, x + cell_width, top + cell_height))
            y, inner = total - top - cell_height + below, cell_width - left - 0.2
            axes = figure.add_axes(((x + left) / width, y / total, inner / width, height / total))
            axes.set_title(short(panel.title))
            self.axes.append((panel, axes))

    def drawing(self) -> Drawing:
        return as_drawing(self._figure, self._cells, self._key)


def _sign(look: dict[str, Any]) -> str:
    """The character that stands for a series' marker."""
    return (_MARKERS | {"|": "╌", "x": "×"})[look["marker"]]["markerfacecolor" in look]
