"""The fusion centre's tracker against Stone Soup's nearest neighbour and JPDA, on the same plots.

`python -m benchmarks.tracker` prints their accuracy, also on real plots from `PULSEPRINT_DATA`.
"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree
from stonesoup.base import Property
from stonesoup.dataassociator.neighbour import GNNWith2DAssignment
from stonesoup.dataassociator.probability import JPDAwithEHM2
from stonesoup.deleter.time import UpdateTimeStepsDeleter
from stonesoup.gater.base import Gater
from stonesoup.hypothesiser.distance import DistanceHypothesiser
from stonesoup.hypothesiser.probability import PDAHypothesiser
from stonesoup.initiator.simple import MultiMeasurementInitiator
from stonesoup.measures import Mahalanobis
from stonesoup.models.measurement.linear import LinearGaussian
from stonesoup.models.transition.linear import (
    CombinedLinearGaussianTransitionModel,
    ConstantVelocity,
)
from stonesoup.predictor.kalman import KalmanPredictor
from stonesoup.tracker.simple import MultiTargetMixtureTracker, MultiTargetTracker
from stonesoup.types.detection import Detection
from stonesoup.types.state import GaussianState
from stonesoup.updater.kalman import KalmanUpdater

from benchmarks.harness import Case
from pulseprint.experiments.fusion_studies.scoring import gospa
from pulseprint.experiments.fusion_studies.ship_scene import (
    CUTOFF_M,
    RADAR,
    RADIUS_M,
    SHIPS,
    library,
)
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
    jpda: bool = False
    clutter_m2: float = 1e-7
    noise: tuple[float, float] = (RADAR.range_noise_m, RADAR.bearing_noise_deg)
    speed: float = 20.0  # the spread of a new track's


PEERS = {
    "Stone Soup GNN with a k-d tree": Tuning(),
    "Stone Soup JPDA (EHM2) with a k-d tree": Tuning(jpda=True),
}
# Recordings, their boats' speed, the cut-off, and the best of a few settings of the peer on them.
REAL = {
    "Autoferry": (
        [f"autoferry{n}" for n in (2, 4, 6, 16, 22)],
        4,
        40,
        Tuning(0.1, confirm_after=4, noise=(5, 1.5), speed=4),
    ),
    "joyride": (["joyride"], 10, 100, Tuning(5, noise=(10, 2), speed=10)),
}


class TreeGater(Gater):
    """Looks only at the plots that a k-d tree finds near each track.

    Stone Soup's own `DetectionKDTreeMixIn` does the same, but refuses plots whose covariances
    differ, as converted polar plots' do.
    """

    radius_m: float = Property(doc="Of the search around a predicted position")
    _scan: Any = None

    def hypothesise(self, track: Any, detections: Any, timestamp: Any, **_: Any) -> Any:
        if detections is not self._scan:
            self._scan, self._plots = detections, list(detections)
            self._tree = KDTree(np.reshape([plot.state_vector for plot in self._plots], (-1, 2)))
        ahead = self.hypothesiser.predictor.predict(track, timestamp=timestamp)
        near = self._tree.query_ball_point(ahead.state_vector[[0, 2], 0], self.radius_m)
        return self.hypothesiser.hypothesise(track, {self._plots[at] for at in near}, timestamp)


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
    predictor, updater = KalmanPredictor(motion), KalmanUpdater(None)
    distance = DistanceHypothesiser(predictor, updater, Mahalanobis(), tuning.gate)
    kind, associator = MultiTargetTracker, GNNWith2DAssignment(TreeGater(distance, 300.0))
    initiator = MultiMeasurementInitiator(
        prior_state=GaussianState(np.zeros(4), np.diag([0, tuning.speed] * 2) ** 2),
        deleter=UpdateTimeStepsDeleter(tuning.drop_tentative_after),
        data_associator=associator,
        updater=updater,
        min_points=tuning.confirm_after,
    )
    if tuning.jpda:
        odds = PDAHypothesiser(predictor, updater, tuning.clutter_m2, RADAR.detection, 0.9999)
        kind, associator = MultiTargetMixtureTracker, JPDAwithEHM2(TreeGater(odds, 300.0))
    deleter, scans = UpdateTimeStepsDeleter(tuning.drop_after), _scans(plots, *tuning.noise)
    rows = [
        ((moment - EPOCH).total_seconds(), track.id, *track.state_vector[[0, 2], 0])
        for moment, tracks in kind(initiator, deleter, scans, associator, updater)
        for track in tracks
    ]
    return pd.DataFrame(rows, columns=["time", "track", "x", "y"])


def _scans(
    plots: pd.DataFrame, range_m: float, bearing_deg: float
) -> Iterator[tuple[datetime, set[Detection]]]:
    for _, scan in plots.groupby("time"):
        moment = EPOCH + timedelta(seconds=scan["time"].iloc[0])
        polar = scan["range"].to_numpy(), np.radians(scan["bearing_deg"].to_numpy())
        places, noises = unbiased_conversion(*polar, range_m, np.radians(bearing_deg))
        places += scan[["sensor_x", "sensor_y"]].to_numpy() if "sensor_x" in scan else 0
        detections = {
            Detection(place, moment, measurement_model=LinearGaussian(4, (0, 2), noise))
            for place, noise in zip(places, noises, strict=True)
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
        for peer, tuning in PEERS.items():
            yield Case(
                "tracker",
                f"{targets} targets, {scans} scans",
                peer,
                partial(run_ours, plots),
                partial(run_peer, plots, tuning),
                partial(check, paths, plots),
            )


def real_gospa(folder: Path, name: str, tuning: Tuning | None = None) -> float:
    """Ours with no noise stated, or the peer's with `tuning`, as a mean over recordings.

    Tracks more than 2.5 cut-offs from every boat are left out: much else is afloat, with no truth.
    """
    recordings, speed, cutoff_m, _ = REAL[name]
    boats = {
        "classes": {"boat": {"speed": {"normal": [speed, speed / 2]}}},
        "sensors": {"radar": {}},
    }
    means = []
    for recording in recordings:
        plots, truth = (
            pd.read_csv(folder / f"{recording}_{part}.csv") for part in ("radar", "truth")
        )
        tracks = run_peer(plots, tuning) if tuning else fuse(boats, {"radar": plots}).tracks
        times = np.unique(plots["time"])
        places = [
            [np.interp(times, boat["time"], boat[axis], np.nan, np.nan) for axis in "xy"]
            for _, boat in truth.groupby("id")
        ]
        paths = Paths(times, np.transpose(places, (2, 0, 1)))
        afloat = paths.at(tracks["time"].to_numpy()[:, None], np.arange(len(paths)))
        apart = np.linalg.norm(afloat - tracks[["x", "y"]].to_numpy()[:, None], axis=2)
        means.append(gospa(tracks[(apart < 2.5 * cutoff_m).any(axis=1)], paths, times, cutoff_m))
    return float(np.mean(means))


def main() -> None:
    """Print each tracker's GOSPA in metres: ours, and then the peers'."""
    paths, plots = scene(50, 60)
    answers = [run_ours(plots), *(run_peer(plots, tuning) for tuning in PEERS.values())]
    print(
        "simulated", *(round(gospa(a, paths, np.unique(plots["time"]), CUTOFF_M)) for a in answers)
    )
    for name, (*_, best) in REAL.items() if "PULSEPRINT_DATA" in os.environ else ():
        folder = Path(os.environ["PULSEPRINT_DATA"], "plots")
        tunings = None, best, replace(best, jpda=True, clutter_m2=1e-5)
        print(name, *(round(real_gospa(folder, name, each), 1) for each in tunings))


if __name__ == "__main__":
    main()
