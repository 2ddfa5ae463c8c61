import numpy as np
import pandas as pd
import pytest

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.experiments.fusion_studies.ship_scene import SHIPS, library
from pulseprint.fusion.batch import fuse
from pulseprint.simulation.scenes.paths import Paths
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots


class Harbour:
    """Ships on straight courses, each given as (x, y, vx, vy), with a radar and an ESM sensor."""

    def __init__(self, *ships, seed=0, duration_s=80.0, classes=None, **radar):
        self.rng, states = np.random.default_rng(seed), np.array(ships, dtype=float)
        times = np.array([0, duration_s])
        self.paths = Paths(times, states[:, :2] + times[:, None, None] * states[:, 2:])
        radar = Radar(**{"clutter": 3} | radar)
        self.plots = radar_plots(self.rng, self.paths, radar)
        self.heard = intercepts(self.rng, self.paths, Esm())
        self.sensors = {"radar": radar.entry(), "esm": Esm().entry()}
        self.classes = classes or library(SHIPS)

    def say(self, column, *values):
        """Have the ESM sensor report one value for each ship, every time."""
        self.heard[column] = np.array(values, dtype=object)[self.heard["target"]]
        return self

    def scenario(self, **more):
        return {"classes": self.classes, "sensors": self.sensors, **more}

    def fuse(self, reports=None, **more):
        tables = {"radar": self.plots, "esm": self.heard} | (reports or {})
        return fuse(self.scenario(**more), tables)

    def declared(self, reports=None, **more):
        """The final declarations, indexed by the ship that each track ends on."""
        results = self.fuse(reports, **more)
        last = results.tracks.groupby("track").tail(1)
        ships = pd.Series(match(last, self.paths, 150), last["track"])
        return results.declarations.set_index(results.declarations["track"].map(ships)).sort_index()


@pytest.fixture
def harbour():
    return Harbour
