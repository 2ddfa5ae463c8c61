"""A map of tracks and their class probabilities over time, as SVG, which needs no matplotlib."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.reporting.labels import GREY, number, percent, short
from pulseprint.reporting.page import Block

MAP_WIDTH = 760  # pixels
MAP_HEIGHTS = (320, 680)
MOST_MAP_POINTS = 30_000
MOST_LOOSE_PLOTS = 4_000
MOST_NAMED_TRACKS = 15  # on a fuller map, tracks show their numbers alone,
MOST_NUMBERED_TRACKS = 80  # and then nothing
STRIP_POINTS = 40


@dataclass(frozen=True)
class Mark:
    """One track on the map, ending at `x`, `y`."""

    path: str
    x: float
    y: float
    colour: str
    label: str
    hint: str


@dataclass(frozen=True)
class Map(Block):
    """Tracks, sensors and the plots that no track took, in pixels."""

    colours: Mapping[str, str]
    height: int
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]
    tracks: list[Mark]
    sensors: dict[tuple[float, float], list[str]]
    loose_plots: str
    width = MAP_WIDTH
    template = "map.html"


@dataclass(frozen=True)
class Strip:
    """One track's class probabilities, stacked from 0 to 1 in a box of 200 by 100."""

    label: str
    start: str
    end: str
    areas: list[tuple[str, str]]


@dataclass(frozen=True)
class Strips(Block):
    colours: Mapping[str, str]
    strips: list[Strip]
    template = "strips.html"


def track_map(
    tracks: pd.DataFrame,
    loose_plots: FloatArray,
    sensors: Mapping[str, tuple[float, float]],
    colours: Mapping[str, str],
    csv: str,
) -> Map:
    """Each track in the colour of its last class, with east and north at one scale."""
    places = np.array(list(sensors.values()), dtype=float).reshape(-1, 2)
    points = np.vstack([tracks[["x", "y"]].to_numpy(float), places])
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    span = np.maximum(1.16 * (high - low), 100)
    height = int(np.clip(MAP_WIDTH * span[1] / span[0], *MAP_HEIGHTS))
    size = np.array([MAP_WIDTH, height])
    metres = (span / size).max()  # to a pixel
    corner = (low + high - metres * size) / 2

    def pixels(positions: Array) -> FloatArray:
        return np.round((positions - corner) / metres * [1, -1] + [0, height], 1)

    groups = tracks.groupby("track", sort=False).indices
    drawn, classes = pixels(points), tracks["class"].to_numpy()
    best = tracks.filter(regex="^p_").max(axis=1).to_numpy()
    marks = []
    for track, rows in groups.items():
        line = drawn[rows[_spaced(len(rows), max(2, MOST_MAP_POINTS // len(groups)))]]
        name = str(classes[rows[-1]])
        label = f"{track} {short(name)}" if len(groups) <= MOST_NAMED_TRACKS else str(track)
        hint = f"Track {track}: {name}; highest class probability {percent(best[rows[-1]])}"
        label *= len(groups) <= MOST_NUMBERED_TRACKS
        x, y = line[-1]
        marks.append(Mark(_path(line), x, y, colours.get(name, GREY), label, hint))
    loose = pixels(loose_plots)
    loose = loose[((loose > 0) & (loose < size)).all(axis=1)]
    sites: dict[tuple[float, float], list[str]] = {}
    for name, (x, y) in zip(sensors, pixels(places).tolist(), strict=True):
        if math.isfinite(x + y):
            sites.setdefault((x, y), []).append(short(name))
    step = _round_step(metres * MAP_WIDTH / 8)
    x_ticks, y_ticks = (_ticks(corner[axis], size[axis], metres, step) for axis in (0, 1))
    return Map(
        "Map of tracks",
        "A dot ends each track, coloured by its last class."
        + (" Triangles are sensors." if sites else "")
        + (" Grey specks are plots that no track took." if len(loose) else ""),
        csv,
        {**colours, "undecided or unknown": GREY},
        height,
        x_ticks,
        [(round(height - y, 1), label) for y, label in y_ticks],
        marks,
        sites,
        "".join(f"M{x:.0f} {y:.0f}h0" for x, y in loose[_spaced(len(loose), MOST_LOOSE_PLOTS)]),
    )


def probability_strip(rows: pd.DataFrame, colours: Mapping[str, str], origin_s: float) -> Strip:
    """The strip of one track's rows, with times counted from `origin_s`."""
    rows = rows.iloc[_spaced(len(rows), STRIP_POINTS)]
    if len(rows) == 1:
        rows = rows.iloc[[0, 0]]
    times = rows["time"].to_numpy(float) - origin_s
    x = np.linspace(0, 1, len(times)) if np.ptp(times) == 0 else (times - times[0]) / np.ptp(times)
    shares = rows[[f"p_{name}" for name in colours]].fillna(0).to_numpy(float)
    tops = 100 - 100 * shares.cumsum(axis=1)
    areas = [
        (colour, _path(np.column_stack([200 * x, tops[:, at]]).round()) + "V100H0z")
        for at, colour in enumerate(colours.values())
        if shares[:, at].max() >= 0.005
    ]
    label = f"Track {rows['track'].iloc[-1]}: {rows['class'].iloc[-1]}"
    return Strip(label, number(times[0]), number(times[-1]), areas[::-1])


def _spaced(count: int, most: int) -> Array:
    """At most `most` evenly spaced indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _path(points: FloatArray) -> str:
    return "M" + " ".join(f"{x:g} {y:g}" for x, y in points.tolist())


def _round_step(least: float) -> float:
    power = 10 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least)


def _ticks(start: float, pixels: int, metres: float, step: float) -> list[tuple[float, str]]:
    """Pixels from `start`, and labels in kilometres."""
    counts = range(math.ceil(start / step), math.floor((start + pixels * metres) / step) + 1)
    return [(round((n * step - start) / metres, 1), f"{n * step / 1000:g}") for n in counts]
