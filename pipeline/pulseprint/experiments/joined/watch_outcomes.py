"""What a watch made of each ship, and the rates that the study reports."""

from collections.abc import Collection, Iterator

import numpy as np
import pandas as pd

from pulseprint.experiments.metrics import wilson_interval
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.results import Results
from pulseprint.fusion.scoring import assign
from pulseprint.simulation.joined.coast import WATCH_S, Day

CUTOFF_M = 200.0
LOOKS = 30  # times at which tracks are paired with ships


def judge(results: Results, day: Day, honest_before: Collection[str]) -> pd.DataFrame:
    """A row a ship. A track is the ship's that it most often follows, and names it if it is the
    longest such. An alert on a track of no ship is laid to an honest one."""
    tracks, ships = results.tracks, np.arange(len(day.paths))
    times = tracks["time"].unique()
    pairs: list[tuple[int, int]] = []
    for time_s in times[:: max(len(times) // LOOKS, 1)]:
        now = tracks[tracks["time"] == time_s]
        mine, theirs, _ = assign(now[["x", "y"]].to_numpy(), day.paths.at(time_s, ships), CUTOFF_M)
        pairs += zip(now["track"].to_numpy()[mine], theirs, strict=True)
    counted = pd.DataFrame(pairs, columns=["track", "ship"]).value_counts().reset_index()
    followed = counted.drop_duplicates("track").set_index("track")["ship"]
    identity = results.declarations.set_index("track")["identity"].reindex(followed.index)
    own = identity.to_numpy() == day.mmsis[followed]
    wrong = ~own & ~identity.isin([UNDECIDED, UNKNOWN]).to_numpy()

    honest, alerts = day.claims == day.mmsis, results.alerts
    alerted = alerts["track"].map(followed)
    flagged = np.isin(ships, alerted)
    flagged[np.flatnonzero(honest & ~flagged)[: alerts["track"][alerted.isna()].nunique()]] = True
    return pd.DataFrame(
        {
            "honest": honest,
            "dark": day.claims == "",
            "known": np.isin(day.mmsis, list(honest_before)),
            "named": np.isin(ships, followed[own & ~followed.duplicated()]),
            "misnamed": np.isin(ships, followed[wrong]),
            "flagged": flagged,
            "contradicted": np.isin(ships, alerted[alerts["kind"] == "contradicted"]),
        }
    )


def metrics(ships: pd.DataFrame) -> Iterator[tuple[str, float, float, float]]:
    """Each rate and its interval. `known` ships sent their own MMSI on an earlier day.

    An error is a known dark ship without its name, a known liar who is not contradicted, an honest
    ship with an alert, or any ship under another's name.
    """
    honest, dark = ships["honest"], ships["dark"]
    known_dark, known_liar = dark & ships["known"], ~honest & ~dark & ships["known"]
    missed = (known_dark & ~ships["named"]) | (known_liar & ~ships["contradicted"])
    outcomes = {
        "dark_flagged": ships["flagged"][dark],
        "dark_named": ships["named"][known_dark],
        "dark_misnamed": ships["misnamed"][dark],
        "false_id_flagged": ships["contradicted"][known_liar],
        "honest_alerts_per_hour": ships["flagged"][honest],
        "error": missed | (honest & ships["flagged"]) | ships["misnamed"],
    }
    for name, each in outcomes.items():
        if len(each):
            scale = 3600 / WATCH_S if name.endswith("hour") else 1
            low, high = wilson_interval(each.mean(), len(each))
            yield name, scale * each.mean(), scale * low, scale * high
