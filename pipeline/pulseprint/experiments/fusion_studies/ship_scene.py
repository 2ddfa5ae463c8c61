"""The scene that the fusion studies share: ships, a radar, and ESM sensors at any level."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.metrics import log_loss
from pulseprint.experiments.study_rows import Row, bootstrap, share
from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.results import Results
from pulseprint.simulation.randomness import generator
from pulseprint.simulation.scenes.fleet import Fleet, Kind, draw_fleet
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots

SHIPS = {  # the fusion paper's Table III
    "tug": Kind(speed=(5, 3), length=(15, 2), amplitude=4, category="neutral"),
    "ferry": Kind(speed=(15, 3), length=(10, 2), amplitude=2, category="neutral"),
    "launch": Kind(speed=(30, 3), length=(5, 2), amplitude=0.5, category="suspect"),
}
LOOKALIKES = {  # classes that overlap in everything, so that no one sensor settles them
    "trawler": Kind(speed=(12, 3), length=(15, 2), amplitude=2.0, category="neutral"),
    "pilot": Kind(speed=(15, 3), length=(12, 2), amplitude=1.6, category="friendly"),
    "patrol": Kind(speed=(18, 3), length=(9, 2), amplitude=1.3, category="suspect"),
}
RADAR = Radar(clutter=50)
ESM_SITES = ((1500.0, -800.0), (-6000.0, 4000.0), (5000.0, 6000.0))
RADIUS_M = 10_000.0
CUTOFF_M = 200.0  # a track further than this from a target is not following it
LENGTH_NOISE_M = 5.0
DECLARED_RIGHT = 0.7  # the share of targets that a declaring sensor gets right


def library(kinds: dict[str, Kind]) -> dict[str, dict[str, object]]:
    """The classes of a scenario."""
    return {name: kind.entry() for name, kind in kinds.items()}


@dataclass
class Scene:
    """A fleet and the reports of it so far."""

    rng: np.random.Generator
    fleet: Fleet
    sensors: dict[str, dict[str, Any]] = field(default_factory=dict)
    reports: dict[str, pd.DataFrame] = field(default_factory=dict)

    def listen(self, name: str, site: int, *levels: str, bias_deg: float = 0.0) -> pd.DataFrame:
        """Add an ESM sensor that reports at some of "signal", "attribute" and "declaration"."""
        esm = Esm(ESM_SITES[site], bearing_bias_deg=bias_deg)
        frame = self.reports[name] = intercepts(self.rng, self.fleet.paths, esm)
        entry = self.sensors[name] = esm.entry()
        targets = frame["target"].to_numpy()
        if "signal" in levels:
            frame["amplitude"] = self.fleet.amplitudes(self.rng, targets)
        if "attribute" in levels:
            frame["length"] = self.fleet.lengths(self.rng, targets, LENGTH_NOISE_M)
            entry["noise"]["length"] = LENGTH_NOISE_M
        if "declaration" in levels:
            frame["class"] = self.fleet.opinions(self.rng, DECLARED_RIGHT)[targets]
            by_luck = 1 / len(self.fleet.kinds)  # an unreliable answer is right this often
            entry["reliability"] = (DECLARED_RIGHT - by_luck) / (1 - by_luck)
        return frame

    def fuse(self, *listeners: str, **scenario: Any) -> Results:
        """Run the fusion centre on the radar and the named sensors."""
        names = ["radar", *listeners]
        sensors = {name: self.sensors[name] for name in names}
        scenario = {"classes": library(self.fleet.kinds), "sensors": sensors, **scenario}
        return fuse(scenario, {name: self.reports[name] for name in names})

    def decisions(self, results: Results) -> pd.DataFrame:
        """The declarations of the tracks that follow a target at the end, with its `truth`."""
        last = results.tracks[results.tracks["time"] == results.tracks["time"].max()]
        targets = match(last, self.fleet.paths, CUTOFF_M)
        truth = pd.DataFrame({"track": last["track"], "truth": self.fleet.kind[targets]})
        return results.declarations.merge(truth[targets >= 0], on="track")


def scenes(
    settings: FusionStudySettings, study: str, kinds: dict[str, Kind] = LOOKALIKES
) -> Iterator[Scene]:
    """A study's scenes, each with its radar's plots."""
    for index in range(settings.scenes):
        rng = generator(settings.seed, study, settings.targets, index)
        fleet = draw_fleet(rng, kinds, settings.targets, RADIUS_M, settings.duration_s)
        plots = radar_plots(rng, fleet.paths, RADAR)
        yield Scene(rng, fleet, {"radar": RADAR.entry()}, {"radar": plots})


def answers(decisions: list[pd.DataFrame]) -> tuple[FloatArray, IntArray]:
    """The class probabilities and the true class of every decision."""
    joined = pd.concat(decisions)
    return joined.filter(regex="^p_").to_numpy(), joined["truth"].to_numpy()


def class_scores(setting: str, method: str, decisions: list[pd.DataFrame]) -> list[Row]:
    """The accuracy of the most probable class, and the log loss."""
    probabilities, truth = answers(decisions)
    return [
        (setting, method, "accuracy", *share(probabilities.argmax(axis=1) == truth)),
        (setting, method, "log_loss", *bootstrap(log_loss, probabilities, truth)),
    ]
