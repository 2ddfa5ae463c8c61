"""Several days off one coast, where ships come back, and some go dark or send another's MMSI.

Nothing is labelled. A shore station has a radar, an AIS receiver and an ESM receiver, and the
first and last are out of true.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from pulseprint.files.arrays import TextArray
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.magnetrons import draw_magnetrons
from pulseprint.simulation.field.modes import ENROLMENT_MODES, MARINE_MODES, Mode
from pulseprint.simulation.field.transmitters import Transmitter, perturb
from pulseprint.simulation.randomness import generator
from pulseprint.simulation.scenes.paths import STEP_S, Paths, manoeuvring
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots, transponders

DAY_S, WATCH_S = 86_400.0, 900.0
PRESENT, DARK, LYING = 0.85, 0.15, 0.075  # shares of the ships; on the first day all are honest
DAILY_DRIFT = 0.1  # of the spread between units, on top of that between recordings
RANGES_M, SPEEDS_M_PER_S, TURN_RATE_DEG_S = (3e3, 11e3), (2.0, 8.0), 0.7
AIS_PERIODS_S, AIS_RECEIVED = (10.0, 10.0, 30.0), 0.9  # class A and class B, under way
SNR_AT_5_KM_DB, HIGHEST_SNR_DB = 30.0, 40.0
PULSES = 10
RADAR = Radar(period_s=3.0, clutter=10.0, reach_m=20_000.0, rotating=True, bearing_bias_deg=0.5)
ESM = Esm((0.0, 0.0), period_s=75.0, detection=0.9, bearing_bias_deg=-2.0)
UNDER_WAY_M = 500.0  # a real vessel's path is used if it goes so far during the watch


class Ship(NamedTuple):
    mmsi: str
    radar: Transmitter
    modes: tuple[Mode, ...]


@dataclass(frozen=True)
class Day:
    """`mmsis` and `claims` have an item for each of the `paths`. A dark ship claims "".

    Times in `plots`, `ais` and `dwells` count from the first day, as those of `paths` do.
    """

    paths: Paths
    mmsis: TextArray
    claims: TextArray
    plots: pd.DataFrame
    ais: pd.DataFrame
    dwells: pd.DataFrame
    captures: Iterator[Capture]


def draw_ships(seed: int, count: int) -> list[Ship]:
    """Sisters of three designs: two of magnetrons, and a solid-state one."""
    solid = count // 4
    first, second = (count - solid) // 2, (count - solid + 1) // 2
    radars: list[tuple[Transmitter, tuple[Mode, ...]]] = [
        *((unit, MARINE_MODES) for unit in draw_magnetrons(seed, first, "a", "first")),
        *((unit, MARINE_MODES) for unit in draw_magnetrons(seed, second, "b", "second")),
        *((unit, ENROLMENT_MODES[:3]) for unit in draw_emitters(seed, solid)),
    ]
    return [Ship(str(200_000_001 + number), *each) for number, each in enumerate(radars)]


def draw_days(seed: int, ships: int, days: int, traffic: pd.DataFrame | None) -> Iterator[Day]:
    """With `traffic`, of `time, id, x, y` about the station, ships follow real vessels' paths."""
    fleet = draw_ships(seed, ships)
    fleet = [fleet[at] for at in generator(seed, "fleet").permutation(ships)]
    for number in range(days):
        rng = generator(seed, "coast", number)
        fleet = [ship._replace(radar=perturb(ship.radar, DAILY_DRIFT, rng)) for ship in fleet]
        count = round(PRESENT * ships)
        paths = _wandering(count, rng) if traffic is None else _following(traffic, count, rng)
        paths = Paths(paths.times + number * DAY_S, paths.positions)
        about = min(round(len(paths) / PRESENT), ships)  # fewer, where real traffic is thin
        order = [fleet[at] for at in rng.permutation(about)]
        present, absent = order[: len(paths)], order[len(paths) :]
        mmsis = np.array([ship.mmsi for ship in present])
        claims = mmsis.copy()
        if number:
            dark, lying = round(DARK * about), min(round(LYING * about), len(absent))
            claims[:dark] = ""
            claims[dark : dark + lying] = [ship.mmsi for ship in absent[:lying]]

        ais = transponders(rng, paths, rng.choice(AIS_PERIODS_S, len(paths)))
        ais = ais.assign(mmsi=claims[ais.pop("target")])
        ais = ais[(ais["mmsi"] != "") & (rng.random(len(ais)) < AIS_RECEIVED)]
        plots = radar_plots(rng, paths, RADAR).drop(columns="target")
        dwells = intercepts(rng, paths, ESM)
        captures = _captures(present, dwells, paths.times[0], generator(seed, "captures", number))
        yield Day(paths, mmsis, claims, plots, ais, dwells[["time", "bearing_deg"]], captures)


def _captures(
    ships: list[Ship], dwells: pd.DataFrame, start_s: float, rng: np.random.Generator
) -> Iterator[Capture]:
    """Each ship's operator picks a mode, and picks again at some time of the watch."""
    picks = rng.random((len(ships), 2))
    changes_s = start_s + rng.uniform(0, WATCH_S, len(ships))
    for time_s, at, metres in dwells[["time", "target", "distance"]].itertuples(index=False):
        _, radar, modes = ships[at]
        mode = modes[int(picks[at, int(time_s > changes_s[at])] * len(modes))]
        snr_db = min(SNR_AT_5_KM_DB - 20 * np.log10(metres / 5e3), HIGHEST_SNR_DB)
        yield Capture([Train(radar, mode, PULSES)], Conditions(snr_db, tuning_error_hz=0.0), rng)


def _wandering(count: int, rng: np.random.Generator) -> Paths:
    places = rng.uniform(*RANGES_M, count) * np.exp(2j * np.pi * rng.random(count))
    courses, speeds = 2 * np.pi * rng.random(count), rng.uniform(*SPEEDS_M_PER_S, count)
    starts = np.column_stack([places.real, places.imag])
    return manoeuvring(rng, starts, courses, speeds, WATCH_S, TURN_RATE_DEG_S)


def _following(traffic: pd.DataFrame, most: int, rng: np.random.Generator) -> Paths:
    """The vessels under way, in range, throughout a stretch of the traffic drawn at random."""
    times = np.arange(0, WATCH_S + STEP_S, STEP_S)
    start_s = rng.uniform(traffic["time"].min(), traffic["time"].max() - WATCH_S)
    paths = []
    for _, rows in traffic.sort_values("time").groupby("id"):
        own_s = rows["time"] - start_s
        path = np.column_stack(
            [np.interp(times, own_s, rows[axis], np.nan, np.nan) for axis in "xy"]
        )
        in_range = np.hypot(*path.T).max() < RADAR.reach_m
        if in_range and np.hypot(*np.ptp(path, axis=0)) > UNDER_WAY_M:
            paths.append(path)
    return Paths(times, np.stack(paths[:most], axis=1))
