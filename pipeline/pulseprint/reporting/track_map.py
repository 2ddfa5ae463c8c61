"""The map of a fused scene: what `templates/map.js` draws with Plotly, taken from the tables."""

from dataclasses import dataclass
from importlib.resources import files
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.fusion.results import Results
from pulseprint.reporting.labels import COLOURS, GREY
from pulseprint.reporting.page import Block

MOST_ROWS = 100_000  # of the tracks' table, shared between the tracks
MOST_LOOSE_PLOTS = 3_000
MOST_CLASSES_CHARTED = 5  # for one track
ANSWERS = ("class", "identity", "reported_id")
DECIMALS = {"vx": 2, "vy": 2, "var_x": 1, "cov_xy": 1, "var_y": 1, "identity_probability": 4}


@dataclass(frozen=True)
class TrackMap(Block):
    scene: dict[str, Any]
    template = "map.html"

    @property
    def plotly(self) -> str:
        return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


def track_map(results: Results) -> TrackMap:
    """The tracks, sensors, alerts and loose plots, in dates and degrees if the reports had them."""
    tracks, declarations = results.tracks, results.declarations
    names = [column[2:] for column in tracks.columns if column.startswith("p_")]
    groups = tracks.groupby("track").indices
    most = max(MOST_ROWS // len(groups), 2)
    where = _Places(results, tracks[["x", "y"]].iloc[0].to_numpy(float))

    columns = {name: tracks[name].to_numpy() for name in (*DECIMALS, "time") if name in tracks}
    places = where(tracks)
    words = {name: tracks[name].fillna("").astype(str) for name in ANSWERS if name in tracks}
    answers = {name: column.to_numpy() for name, column in words.items()}
    charted = [f"p_{name}" for name in names] + ["unknown_probability"]
    probabilities = tracks.reindex(columns=charted).fillna(0).to_numpy(float)
    shares = declarations.set_index("track").filter(regex="^share_").round(4)
    shares = shares.rename(columns=lambda name: name.removeprefix("share_"))
    declared = shares.to_dict("index")

    drawn = []
    for number, rows in groups.items():
        changes = {name: _changes(column[rows]) for name, column in answers.items()}
        kept = np.unique(np.concatenate([_spaced(len(rows), most), *changes.values()]))
        own = rows[kept]
        peaks = probabilities[own].max(axis=0)
        likeliest = np.argsort(-peaks, kind="stable")[:MOST_CLASSES_CHARTED]
        shown = {*answers["class"][own]} | {[*names, "unknown"][at] for at in likeliest}
        track: dict[str, Any] = {"track": int(str(number)), **_lists(places[own])}
        track |= {n: _listed(c[own], DECIMALS.get(n, 3)) for n, c in columns.items()}
        track["answers"] = {
            name: [[int(np.searchsorted(kept, at)), answers[name][rows[at]]] for at in places_]
            for name, places_ in changes.items()
        }
        track["classes"] = [
            [name, _listed(probabilities[own, at], 4)]
            for at, name in enumerate([*names, "unknown"])
            if name in shown and peaks[at] >= 0.01
        ]
        track["shares"] = [[n, v] for n, v in declared.get(number, {}).items() if not np.isnan(v)]
        drawn.append(track)

    scene = {
        "tracks": drawn,
        "colours": [*zip(names, cycle(COLOURS))],
        "grey": GREY,
        "degrees": where.in_degrees,
        "dated": results.dated,
        **_surroundings(results, where),
    }
    caption = (
        "Drag to move, scroll or use the buttons to zoom, and choose a track for its history. "
        "A track has the colour of its class at that time, and its ellipse holds it with 95%."
    )
    if any(len(rows) > most for rows in groups.values()):
        caption += f" Long tracks show {most:,} of their rows, and each change of answer."
    return TrackMap("Map", caption, "tracks.csv", scene)


class _Places:
    """Positions as the map shows them: longitude and latitude if known, and otherwise metres."""

    def __init__(self, results: Results, anchor: FloatArray) -> None:
        self._to_degrees = results.to_degrees
        self.in_degrees = bool(self._to_degrees)
        self._meridian = self._to_degrees(anchor[None])[0, 1] if self._to_degrees else 0.0

    def __call__(self, table: pd.DataFrame) -> FloatArray:
        plane = table.reindex(columns=["x", "y"]).to_numpy(float)
        if not self._to_degrees or not len(plane):
            return plane.round(1)
        latitude, longitude = self._to_degrees(plane).T
        unbroken = self._meridian + (longitude - self._meridian + 180) % 360 - 180  # at 180° too
        return np.column_stack([unbroken, latitude]).round(6)


def _surroundings(results: Results, where: _Places) -> dict[str, Any]:
    reports = results.associations
    loose = reports[reports["track"].isna()].reindex(columns=["x", "y"]).dropna()
    return {
        "sensors": [
            {"name": name, "time": _listed(path["time"].to_numpy(), 3), **_lists(where(path))}
            for name, path in results.sensor_paths.groupby("sensor", sort=False)
        ],
        "alerts": results.alerts.to_dict("records"),
        "loose": _lists(where(loose.iloc[_spaced(len(loose), MOST_LOOSE_PLOTS)])),
    }


def _changes(answers: Array) -> IntArray:
    """The first row, and each one whose answer differs from the last."""
    return np.flatnonzero(np.r_[True, answers[1:] != answers[:-1]])


def _spaced(count: int, most: int) -> IntArray:
    """At most `most` evenly spaced indices, with the first and the last."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _lists(places: FloatArray) -> dict[str, list[float]]:
    return {"x": places[:, 0].tolist(), "y": places[:, 1].tolist()}


def _listed(values: Array, decimals: int) -> list[float]:
    """JSON has no NaN, so a gap is zero."""
    return np.nan_to_num(values.astype(float)).round(decimals).tolist()
