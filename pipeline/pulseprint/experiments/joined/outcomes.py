"""What the fusion centre said of each ship, set against the truth."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.experiments.study_rows import Estimate, bootstrap, share
from pulseprint.files.arrays import BoolArray, FloatArray
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.simulation.joined.register import CLASSES
from pulseprint.simulation.joined.scene import DURATION_S, LISTED, RADAR, SISTERS, STRANGER, Scene

CUTOFF_M = 300.0
SCANS_S = np.arange(0, DURATION_S, RADAR.period_s)
NO_TRACK = ""


class Outcome(NamedTuple):
    """One scene. `right` and `wrong` have shape (scans, ships), and say how a ship was named."""

    right: BoolArray
    wrong: BoolArray
    class_right: BoolArray
    sisters_right: FloatArray
    crossed_right: BoolArray


def judge(tracks: pd.DataFrame, scene: Scene) -> Outcome:
    """Score the track nearest each ship at each scan. A ship with no track counts as an error.

    A sister whose track ends undecided scores one half, as a guess between the two names would.
    """
    ship = match(tracks, scene.paths, CUTOFF_M)
    tracks, ship = tracks[ship >= 0], ship[ship >= 0]
    cells = np.searchsorted(SCANS_S, tracks["time"]), ship
    identity, kind = np.full((2, len(SCANS_S), len(scene.ships)), NO_TRACK, dtype=object)
    identity[cells] = tracks["identity"]
    kind[cells] = np.take(list(CLASSES), tracks[[f"p_{c}" for c in CLASSES]].to_numpy().argmax(1))
    right = identity == [each.name for each in scene.ships]
    return Outcome(
        right=right,
        wrong=~right & ~np.isin(identity, [NO_TRACK, UNDECIDED, UNKNOWN]),
        class_right=kind[-1] == [each.kind for each in scene.ships],
        sisters_right=(right[-1] + (identity[-1] == UNDECIDED) / 2).take(SISTERS),
        crossed_right=right[-1].take(scene.crossing),
    )


def metrics(outcomes: Sequence[Outcome]) -> Iterator[tuple[str, Estimate]]:
    """The study's figures, with scenes as the independent trials."""
    wrong = np.array([each.wrong[-1] for each in outcomes])
    right = np.array([each.right[:, LISTED] for each in outcomes])
    yield "sister_accuracy", share(np.array([each.sisters_right for each in outcomes]))
    yield "class_error", share(~np.array([each.class_right for each in outcomes]))
    yield "stranger_named", share(wrong[:, STRANGER])
    yield "identity_after_crossing", share(np.array([each.crossed_right for each in outcomes]))
    yield "named_right", share(right[:, -1])
    yield "named_wrong", share(wrong[:, LISTED])
    first_s = np.where(right.any(axis=1), SCANS_S[right.argmax(axis=1)], DURATION_S)
    if _median(first_s) < DURATION_S:
        yield "time_to_declare_s", bootstrap(_median, first_s)


def over_time(outcomes: Sequence[Outcome]) -> dict[str, FloatArray]:
    """At each scan, the shares of listed ships that bear their own name, and another's."""
    return {
        "time_s": SCANS_S,
        "named_right": np.mean([each.right[:, LISTED] for each in outcomes], axis=(0, 2)),
        "named_wrong": np.mean([each.wrong[:, LISTED] for each in outcomes], axis=(0, 2)),
    }


def _median(times_s: FloatArray) -> float:
    return float(np.median(times_s))
