"""Scores tracks against the truth, by GOSPA.

Rahmathullah, García-Fernández and Svensson, "Generalized optimal sub-pattern assignment metric",
FUSION 2017, with p = 2 and α = 2. At one time, with a cutoff c, its square sums the squared errors
of the best pairing of tracks with targets, and c²/2 for each of either that is left over.
"""

from os import PathLike

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.files.tables import read_table
from pulseprint.fusion.reports.columns import Columns
from pulseprint.fusion.reports.geometry import read_positions
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.reports.values import Values
from pulseprint.fusion.scenario import CLAIMS, Scenario, Sensor

SAME_TIME_S = 1e-3
PARTS = ["time", "gospa", "localisation", "missed", "false", "switches", "targets", "tracks"]

TableLike = pd.DataFrame | str | PathLike[str]


def assign(
    tracks: FloatArray, targets: FloatArray, cutoff_m: float
) -> tuple[IntArray, IntArray, FloatArray]:
    """GOSPA's pairing of two sets of positions (n, 2): the rows of each, and the squared errors."""
    squares = cdist(tracks, targets, "sqeuclidean")
    mine, theirs = linear_sum_assignment(np.minimum(squares, cutoff_m**2))
    close = squares[mine, theirs] < cutoff_m**2
    return mine[close], theirs[close], squares[mine, theirs][close]


def score(tracks: TableLike, truth: TableLike, cutoff_m: float = 100.0) -> pd.DataFrame:
    """A row for each time of `tracks` within the truth's span: GOSPA in metres, and its parts.

    `tracks` has `time, track` and a position, and `truth` has `time, id` and one. A target exists
    from its first row to its last, and moves straight between them. Times with no track count too,
    at the tracks' usual step. `localisation` is the root of the summed squared errors; `missed`,
    `false` and `switches`, of a target from one track to another, are counts.
    """
    if not 0 < cutoff_m < 1e9:
        raise InputError("cutoff", "needs a distance in metres that is above 0")
    found, true = _columns(tracks, "tracks"), _columns(truth, "truth")
    frame = Plane(Scenario(sensors={"": Sensor()})), "x" in found and "x" in true
    theirs = _paths(true, true.first("id", *CLAIMS) or "id", *frame)
    mine = _paths(found, "track", *frame)
    times = _times(mine["time"].to_numpy(), theirs["time"].to_numpy())
    if not len(times):
        raise InputError(true.table.path, "shares no time with the tracks")
    targets = _interpolated(theirs, times)
    own_times, own_places = mine["time"].to_numpy(), mine[["x", "y"]].to_numpy()
    own_names, followed_by, rows = mine["name"].to_numpy(), dict[int, str](), []
    for time, (names, places) in zip(times, targets, strict=True):
        now = slice(np.searchsorted(own_times, time), np.searchsorted(own_times, time, "right"))
        paired, hit, squares = assign(own_places[now], places, cutoff_m)
        pairs = dict(zip(names[hit].tolist(), own_names[now][paired], strict=True))
        switches = sum(followed_by.get(target, track) != track for target, track in pairs.items())
        followed_by |= pairs
        count = now.stop - now.start
        missed, false = len(names) - len(pairs), count - len(pairs)
        gospa = np.sqrt(squares.sum() + cutoff_m**2 / 2 * (missed + false))
        rows.append(
            (time, gospa, np.sqrt(squares.sum()), missed, false, switches, len(names), count)
        )
    return pd.DataFrame(rows, columns=PARTS)


def summary(scores: pd.DataFrame) -> dict[str, float]:
    """The means over time, the error of a paired track, and the switches in all."""
    paired = (scores["targets"] - scores["missed"]).sum()
    return {
        "gospa_m": scores["gospa"].mean(),
        "localisation_m": scores["localisation"].mean(),
        "missed": scores["missed"].mean(),
        "false": scores["false"].mean(),
        "rmse_m": np.sqrt((scores["localisation"] ** 2).sum() / paired) if paired else np.nan,
        "switches": scores["switches"].sum(),
    }


def _columns(table: TableLike, what: str) -> Columns:
    if isinstance(table, pd.DataFrame):
        return Columns(Values(what, table), Sensor())
    return Columns(read_table(table, ["time"], ["track", "id", "x", "y", "lat", "lon"]), Sensor())


def _paths(columns: Columns, key: str, plane: Plane, in_metres: bool) -> pd.DataFrame:
    """A table as `time, name, x, y`, in time order."""
    heading = columns.heading("time")
    time, names = columns.table.times(heading), columns.text(key)
    time *= 1 if columns.table.is_dated(heading) else columns.factor("time")
    places = read_positions(columns, plane, "", in_metres)
    if places is None:
        raise InputError(columns.table.path, "needs x and y, or lat and lon, as in the other table")
    placed = ~np.isnan(places[:, 0])
    columns.refuse(placed & np.isnan(time), "time", "gives no time, and one is needed")
    columns.refuse(placed & (names == ""), key, "is empty")
    frame = pd.DataFrame({"time": time, "name": names, "x": places[:, 0], "y": places[:, 1]})
    frame = frame[placed].drop_duplicates(["time", "name"], keep="last")
    return frame.sort_values("time", kind="stable")


def _times(tracks: FloatArray, truth: FloatArray) -> FloatArray:
    """The tracks' times in the truth's span, with more in the gaps. With no track, the truth's."""
    if not len(tracks) or not len(truth):
        return np.unique(truth)
    times = np.unique(tracks)
    step = np.median(np.diff(times)) if len(times) > 1 else np.inf
    times = times[(times > truth[0] - SAME_TIME_S) & (times < truth[-1] + SAME_TIME_S)]
    if not len(times):
        return times
    # At most a hundred steps are filled in for each real one, whatever time is mistyped.
    step = max(step, (truth[-1] - truth[0]) / (100 * len(times)))
    ends = np.concatenate([truth[:1], times, truth[-1:]])
    gaps = np.flatnonzero(np.diff(ends) > 2.5 * step)
    filled = [np.arange(ends[at] + step, ends[at + 1] - step / 2, step) for at in gaps]
    return np.sort(np.concatenate([times, *filled]))


def _interpolated(truth: pd.DataFrame, times: FloatArray) -> list[tuple[IntArray, FloatArray]]:
    """At each time, a number for each target that exists, and its position."""
    parts, columns = [], truth[["time", "x", "y"]].to_numpy()
    for number, rows in enumerate(truth.groupby("name").indices.values()):
        known, x, y = columns[rows].T
        steps = np.arange(
            *np.searchsorted(times, [known[0] - SAME_TIME_S, known[-1] + SAME_TIME_S])
        )
        places = [np.interp(times[steps], known, axis) for axis in (x, y)]
        parts.append(np.column_stack([steps, np.full(len(steps), number), *places]))
    table = np.concatenate(parts)
    table = table[np.argsort(table[:, 0], kind="stable")]
    blocks = np.split(table, np.searchsorted(table[:, 0], np.arange(1, len(times))))
    return [(block[:, 1].astype(int), block[:, 2:]) for block in blocks]
