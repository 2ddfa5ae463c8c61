"""The fusion centre's tracker against Stone Soup's global nearest neighbour, on the same plots."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from stonesoup.base import Property
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from benchmarks.harness import Case
from pulseprint.experiments.fusion_studies.scoring import gospa
from pulseprint.experiments.fusion_studies.waters import CUTOFF_M, RADAR, RADIUS_M, SHIPS, library
from pulseprint.fusion.batch import fuse
from pulseprint.simulation.randomness import generator
from pulseprint.simulation.scenes.fleet import draw_fleet
from pulseprint.simulation.scenes.paths import Paths
from pulseprint.simulation.scenes.sensors import radar_plots
from pulseprint.tracking.conversion import unbiased_conversion

EPOCH = datetime(2000, 1, 1)


@dataclass(frozen=True)
class Tuning:
    """Stone Soup's settings: the best GOSPA of a coordinate search on other seeds."""

    process_noise: float = 1.5
    gate: float = 3.5
    confirm_after: int = 3
    drop_after: int = 3
    drop_tentative_after: int = 2


class TreeGatedNeighbour(GNNWith2DAssignment):
    """Looks only at the plots that a k-d tree finds near each track.

    Stone Soup's own `DetectionKDTreeMixIn` does the same, but refuses plots whose covariances
    differ, as converted polar plots' do.
    """

    radius_m: float = Property(doc="Of the search around a predicted position")

    def generate_hypotheses(self, tracks: Any, detections: Any, timestamp: Any, **_: Any) -> Any:
        plots = list(detections)
        tree = KDTree(np.reshape([plot.state_vector for plot in plots], (-1, 2)))
        hypotheses = {}
        for track in tracks:
            ahead = self.hypothesiser.predictor.predict(track, timestamp=timestamp)
            near = tree.query_ball_point(ahead.state_vector[[0, 2], 0], self.radius_m)
            nearby = {plots[at] for at in near}
            hypotheses[track] = self.hypothesiser.hypothesise(track, nearby, timestamp)
        return hypotheses


def scene(targets: int, scans: int, seed: int = 0) -> tuple[Paths, pd.DataFrame]:
    """Manoeuvring ships, seen with 90% detection and 50 clutter plots a scan."""
    rng = generator(seed, "tracker", targets)
    paths = draw_fleet(rng, SHIPS, targets, RADIUS_M, scans * RADAR.period_s).paths
    return paths, radar_plots(rng, paths, RADAR).drop(columns="target")


def run_ours(plots: pd.DataFrame) -> pd.DataFrame:
    """The whole of `fuse` with its defaults, classification included."""
    scenario = {"classes": library(SHIPS), "sensors": {"radar": RADAR.entry()}}
    return fuse(scenario, {"radar": plots}).tracks


def run_peer(plots: pd.DataFrame, tuning: Tuning = Tuning()) -> pd.DataFrame:
    """One constant-velocity Kalman filter a track, on the same unbiased plots."""
    motion = CombinedLinearGaussianTransitionModel([ConstantVelocity(tuning.process_noise)] * 2)
    updater = KalmanUpdater(None)
    hypothesiser = DistanceHypothesiser(
        KalmanPredictor(motion), updater, Mahalanobis(), tuning.gate
    )
    associator = TreeGatedNeighbour(hypothesiser, radius_m=300.0)
    initiator = MultiMeasurementInitiator(
        prior_state=GaussianState(np.zeros(4), np.diag([0, 20.0, 0, 20.0]) ** 2),
        deleter=UpdateTimeStepsDeleter(tuning.drop_tentative_after),
        data_associator=associator,
        updater=updater,
        min_points=tuning.confirm_after,
    )
    deleter = UpdateTimeStepsDeleter(tuning.drop_after)
    rows = [
        ((moment - EPOCH).total_seconds(), *track.state_vector[[0, 2], 0])
        for moment, tracks in MultiTargetTracker(
            initiator, deleter, _scans(plots), associator, updater
        )
        for track in tracks
    ]
    return pd.DataFrame(rows, columns=["time", "x", "y"])


def _scans(plots: pd.DataFrame) -> Iterator[tuple[datetime, set[Detection]]]:
    noise = RADAR.range_noise_m, np.radians(RADAR.bearing_noise_deg)
    for time, scan in plots.groupby("time"):
        moment = EPOCH + timedelta(seconds=time)
        polar = scan["range"].to_numpy(), np.radians(scan["bearing_deg"].to_numpy())
        detections = {
            Detection(plot, moment, measurement_model=LinearGaussian(4, (0, 2), covariance))
            for plot, covariance in zip(*unbiased_conversion(*polar, *noise), strict=True)
        }
        yield moment, detections


def check(paths: Paths, plots: pd.DataFrame, ours: pd.DataFrame, peer: pd.DataFrame) -> None:
    """Both follow the targets, and our GOSPA is no worse."""
    times = np.unique(plots["time"])
    mine, theirs, nothing = (gospa(t, paths, times, CUTOFF_M) for t in (ours, peer, ours[:0]))
    assert mine <= theirs < nothing / 2, f"GOSPA of {mine:.0f} m against {theirs:.0f} m"


def cases() -> Iterator[Case]:
    """50 and 200 targets."""
    warm = scene(3, 5)[1]
    run_ours(warm), run_peer(warm)
    for targets, scans in ((50, 60), (200, 30)):
        paths, plots = scene(targets, scans)
        yield Case(
            "tracker",
            f"{targets} targets, {scans} scans",
            "Stone Soup GNN with a k-d tree",
            partial(run_ours, plots),
            partial(run_peer, plots),
            partial(check, paths, plots),
        )
