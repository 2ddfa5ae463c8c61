"""A surveillance radar with clutter, a direction-finding ESM sensor, and AIS.

All give report tables as a user would bring them, with the truth in extra columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.simulation.scenes.paths import Paths
from pulseprint.tracking.conversion import bearing_of


@dataclass(frozen=True)
class Radar:
    """`clutter` is the mean number of false plots a scan, spread evenly within `reach_m`."""

    position: tuple[float, float] = (0.0, 0.0)
    period_s: float = 2.0
    range_noise_m: float = 15.0
    bearing_noise_deg: float = 0.2
    detection: float = 0.9
    clutter: float = 20.0
    reach_m: float = 15_000.0
    rotating: bool = False  # whether a plot has the time at which the beam passed, or its scan's
    bearing_bias_deg: float = 0.0  # a bias is the reading less the truth, and no scenario states it
    range_bias_m: float = 0.0
    clock_offset_s: float = 0.0

    def entry(self) -> dict[str, Any]:
        """The sensor as a scenario describes it."""
        noise = {"range": self.range_noise_m, "bearing_deg": self.bearing_noise_deg}
        return {"position": list(self.position), "noise": noise}


@dataclass(frozen=True)
class Esm:
    """Hears each target once in each period, with the probability `detection`."""

    position: tuple[float, float] = (1500.0, -800.0)
    period_s: float = 4.0
    bearing_noise_deg: float = 1.0
    detection: float = 0.8
    bearing_bias_deg: float = 0.0

    def entry(self, **noise: float) -> dict[str, Any]:
        """The sensor as a scenario describes it, with the `noise` of what else it measures."""
        noise = {"bearing_deg": self.bearing_noise_deg, **noise}
        return {"position": list(self.position), "noise": noise}


def radar_plots(
    rng: np.random.Generator, paths: Paths, radar: Radar, heights_m: FloatArray | None = None
) -> pd.DataFrame:
    """Columns `time, range, bearing_deg`, and the true `target`, which is -1 for clutter.

    The range is a slant one, to targets at `heights_m`.
    """
    scans, times, target = _looks(rng, paths, radar.period_s, radar.detection)
    sweep_s = radar.period_s * radar.rotating
    times = times + sweep_s * (bearing_of(paths.at(times, target) - radar.position) / np.pi / 2 % 1)
    offset = paths.at(times, target) - radar.position
    false_times = np.repeat(scans, rng.poisson(radar.clutter, len(scans)))
    false_turns, false_areas = rng.random((2, len(false_times)))
    slant = np.hypot(np.hypot(*offset.T), 0 if heights_m is None else heights_m[target])
    distance = np.abs(rng.normal(slant + radar.range_bias_m, radar.range_noise_m))
    bearing = _read(rng, offset, radar)
    return _in_order(
        time=np.concatenate([times, false_times + sweep_s * false_turns]) + radar.clock_offset_s,
        range=np.concatenate([distance, radar.reach_m * np.sqrt(false_areas)]),
        bearing_deg=np.concatenate([bearing, 360 * false_turns]),
        target=np.concatenate([target, np.full(len(false_times), -1)]),
    )


def intercepts(rng: np.random.Generator, paths: Paths, esm: Esm) -> pd.DataFrame:
    """Columns `time, bearing_deg`, and the true `target` and its `distance`."""
    _, times, target = _looks(rng, paths, esm.period_s, esm.detection)
    times = times + rng.uniform(0, esm.period_s, len(times))
    offset = paths.at(times, target) - esm.position
    bearing = _read(rng, offset, esm)
    return _in_order(time=times, bearing_deg=bearing, target=target, distance=np.hypot(*offset.T))


def transponders(
    rng: np.random.Generator, paths: Paths, periods_s: FloatArray, noise_m: float = 5.0
) -> pd.DataFrame:
    """Columns `time, x, y, speed, course_deg` and `target`, of AIS sent at each one's period."""
    sent = [np.arange(paths.times[0] + rng.uniform(0, p), paths.times[-1], p) for p in periods_s]
    times, target = np.concatenate(sent), np.repeat(np.arange(len(sent)), list(map(len, sent)))
    x, y = rng.normal(paths.at(times, target), noise_m).T
    velocity = paths.at(times + 0.5, target) - paths.at(times - 0.5, target)
    speed, course = np.hypot(*velocity.T), np.degrees(bearing_of(velocity)) % 360
    columns = {"time": times, "x": x, "y": y, "speed": speed, "course_deg": course}
    return (
        pd.DataFrame(columns | {"target": target}).dropna().sort_values("time", ignore_index=True)
    )


def _read(rng: np.random.Generator, offset: FloatArray, sensor: Radar | Esm) -> FloatArray:
    bearing = np.degrees(bearing_of(offset)) + sensor.bearing_bias_deg
    return rng.normal(bearing, sensor.bearing_noise_deg) % 360


def _looks(
    rng: np.random.Generator, paths: Paths, period_s: float, detection: float
) -> tuple[FloatArray, FloatArray, IntArray]:
    """The start of each whole period, and the start and target of each detection."""
    starts = paths.times[0] + period_s * np.arange(np.ptp(paths.times) // period_s)
    period, target = np.nonzero(rng.random((len(starts), len(paths))) < detection)
    return starts, starts[period], target


def _in_order(**columns: FloatArray | IntArray) -> pd.DataFrame:
    """Without the rows of absent targets, and in an order that gives no target away."""
    return pd.DataFrame(columns).dropna().sort_values(["time", "bearing_deg"], ignore_index=True)
