"""One scene: five ships, their radar plots, and what two ESM sensors hear of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import FloatArray
from pulseprint.simulation.field.capture import Train
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.data_set import Take
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import draw_mode
from pulseprint.simulation.joined.register import CLASSES, Register, Ship
from pulseprint.simulation.randomness import generator
from pulseprint.simulation.scenes.paths import Paths, manoeuvring
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots
from pulseprint.tracking.conversion import bearing_of, wrap

DURATION_S = 240.0
RANGES_M = (4_000.0, 10_000.0)
TURN_RATE_DEG_S = 1.0
CROSSING_ANGLES_DEG = (45.0, 135.0)
MISS_M = 30.0

RADAR = Radar(period_s=4.0, clutter=10.0, reach_m=14_000.0)
SIGNAL_ESM = Esm((1500.0, -800.0), period_s=24.0, bearing_noise_deg=1.0, detection=0.9)
ATTRIBUTE_ESM = Esm((-2000.0, 500.0), period_s=12.0, bearing_noise_deg=1.0, detection=0.8)
LENGTH_NOISE_M = 10.0
DWELL_S = 3e-3
HALF_BEAM_DEG = 1.0
REFERENCE_RANGE_M = 7_000.0  # where the SNR is the enrolment's
NEAREST_M = 500.0
MODE_HELD_S = 60.0

SISTERS, LISTED, STRANGER = (0, 1), (0, 1, 2, 3), 4  # positions among a scene's ships


@dataclass(frozen=True)
class Scene:
    """`ships`, `paths` and `crossing` are the truth. The rest is what the sensors deliver.

    `takes` are the signal-level sensor's recordings, and `bearings_deg` its bearing for each.
    """

    ships: list[Ship]
    paths: Paths
    crossing: tuple[int, int]
    plots: pd.DataFrame
    attributes: pd.DataFrame
    takes: list[Take]
    bearings_deg: FloatArray


def sensors() -> dict[str, dict[str, Any]]:
    """The three sensors as a scenario describes them."""
    return {
        "radar": RADAR.entry(),
        "esm_signal": SIGNAL_ESM.entry(),
        "esm_attributes": ATTRIBUTE_ESM.entry(length=LENGTH_NOISE_M),
    }


def draw_scene(register: Register, seed: int, number: int, conditions: Conditions) -> Scene:
    """Two sisters, two more listed ships, and a ship whose radars are in no library.

    The sisters have one length and one speed. Halfway through, two ships pass each other within
    some tens of metres: the sisters in even scenes, and a sister and another ship in odd ones.
    """
    rng = generator(seed, "scene", number)
    ships = _draw_ships(register, seed, number, rng)
    speeds, lengths = (
        np.abs([rng.normal(*CLASSES[ship.kind][name]) for ship in ships])
        for name in ("speed", "length")
    )
    speeds[1], lengths[1] = speeds[0], lengths[0]
    crossing = (0, 1 + number % 2)
    paths = _draw_paths(speeds, crossing, rng)

    seen = intercepts(rng, paths, ATTRIBUTE_ESM)
    attributes = seen[["time", "bearing_deg"]].assign(
        length=rng.normal(lengths[seen["target"]], LENGTH_NOISE_M)
    )
    dwells = intercepts(rng, paths, SIGNAL_ESM)
    takes = [
        Take(
            f"captures/scene{number}-{index + 1:03}.sigmf-meta",
            _trains(ships, paths, time_s, target, (seed, number)),
            conditions,
            time_s,
        )
        for index, (time_s, target) in enumerate(zip(dwells["time"], dwells["target"], strict=True))
    ]
    plots = radar_plots(rng, paths, RADAR).drop(columns="target")
    return Scene(ships, paths, crossing, plots, attributes, takes, dwells["bearing_deg"].to_numpy())


def _draw_ships(register: Register, seed: int, number: int, rng: np.random.Generator) -> list[Ship]:
    first, *rest = (register.ships[index] for index in rng.permutation(len(register.ships)))
    sister = rng.choice([index for index, ship in enumerate(rest) if ship.kind == first.kind])
    radars = draw_emitters(seed, int(rng.integers(1, 3)), f"unlisted{number}-")
    stranger = Ship("unlisted", str(rng.choice(list(CLASSES))), tuple(radars))
    return [first, rest.pop(sister), *rest[:2], stranger]


def _draw_paths(speeds: FloatArray, crossing: tuple[int, int], rng: np.random.Generator) -> Paths:
    """Manoeuvring ships, each placed and turned by its position and course at half time."""
    count, (first, second) = len(speeds), crossing
    courses = np.exp(2j * np.pi * rng.random(count))  # positions and courses are x + jy here
    angle = rng.choice([-1, 1]) * np.radians(rng.uniform(*CROSSING_ANGLES_DEG))
    courses[second] = courses[first] * np.exp(1j * angle)
    places = rng.uniform(*RANGES_M, count) * np.exp(2j * np.pi * rng.random(count))
    places[second] = places[first] + complex(*rng.normal(0, MISS_M, 2))
    starts = np.zeros((count, 2))
    free = manoeuvring(rng, starts, np.zeros(count), speeds, DURATION_S, TURN_RATE_DEG_S)
    wakes, half = free.positions @ [1, 1j], len(free.times) // 2
    wakes = wakes - wakes[half]
    placed = places + wakes * courses * np.exp(-1j * np.angle(wakes[half + 1]))
    return Paths(free.times, np.stack([placed.real, placed.imag], axis=-1))


def _trains(
    ships: list[Ship], paths: Paths, time_s: float, target: int, scene: tuple[int, int]
) -> list[Train]:
    """Every radar in the beam while it dwells on one ship. Power falls as the square of range."""
    offsets = paths.at(time_s, np.arange(len(ships))) - SIGNAL_ESM.position
    bearings = bearing_of(offsets)
    gains_db = 20 * np.log10(REFERENCE_RANGE_M / np.maximum(np.hypot(*offsets.T), NEAREST_M))
    trains = []
    for index in np.flatnonzero(abs(wrap(bearings - bearings[target])) < np.radians(HALF_BEAM_DEG)):
        for radar in ships[index].radars:
            mode = draw_mode(generator(*scene, "mode", radar.name, time_s // MODE_HELD_S))
            pulses = int(DWELL_S / np.mean(mode.intervals_s))
            trains.append(Train(radar, mode, pulses, gain_db=float(gains_db[index])))
    return trains
