"""Two days of a harbour in which nothing is labelled: radar plots, AIS and ESM captures.

On Monday every ship sends its own MMSI. On Tuesday one is dark, one stays away, and one sends the
MMSI of that absent ship.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.files.arrays import TextArray
from pulseprint.files.tables import write_table
from pulseprint.files.yaml_files import write_yaml
from pulseprint.simulation.field.capture import Train
from pulseprint.simulation.field.data_set import Advance, Take, conditions_of, write_takes
from pulseprint.simulation.field.magnetrons import Magnetron, draw_magnetrons
from pulseprint.simulation.field.modes import MARINE_MODES
from pulseprint.simulation.field.settings import DataSetSettings
from pulseprint.simulation.field.sigmf_files import staged, timestamp
from pulseprint.simulation.joined.files import DIGITS
from pulseprint.simulation.randomness import generator
from pulseprint.simulation.scenes.paths import Paths, manoeuvring
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots

MMSIS = tuple(str(200_000_001 + number) for number in range(6))  # of no country
DARK = ""
CLAIMS = {"monday": MMSIS, "tuesday": (DARK, MMSIS[-1], *MMSIS[2:-1])}
DAY_S = 86_400.0
DURATION_S = 720.0
RANGES_M = (5_000.0, 8_000.0)
SPEEDS_M_PER_S = (3.0, 6.0)
TURN_RATE_DEG_S = 0.5
AIS_PERIOD_S, AIS_RECEIVED, AIS_NOISE_M = 10.0, 0.9, 5.0
PULSES = 8
RADAR = Radar(period_s=4.0, clutter=5.0, reach_m=14_000.0)
ESM = Esm((0.0, 0.0), period_s=80.0, bearing_noise_deg=1.0, detection=0.95)


def write_harbour(folder: Path, settings: DataSetSettings, advance: Advance | None = None) -> None:
    """Write a folder a day, and `truth.csv`. Both days' scenarios share one register of ships.

    Each names `heard.csv`, which `pulseprint discover` makes from that day's `captures.csv`.
    """
    radars = draw_magnetrons(settings.seed, len(MMSIS))
    with staged(folder, (*CLAIMS, "truth.csv")) as scratch:
        takes, truths = [], []
        for number, day in enumerate(CLAIMS):
            heard, truth = _write_day(scratch, day, number * DAY_S, radars, settings)
            takes += heard
            truths.append(truth)
        write_takes(takes, scratch, settings.seed, advance)
        write_table(pd.concat(truths), scratch / "truth.csv", DIGITS)


def _write_day(
    folder: Path, day: str, start_s: float, radars: list[Magnetron], settings: DataSetSettings
) -> tuple[list[Take], pd.DataFrame]:
    """Write one day's reports and scenario. Returns its captures, and its ships as they end."""
    rng, claims = generator(settings.seed, "harbour", day), np.array(CLAIMS[day])
    paths = _draw_paths(len(claims), rng)
    dwells = intercepts(rng, paths, ESM)
    names = [f"captures/{index + 1:03}.sigmf-meta" for index in range(len(dwells))]
    conditions = replace(conditions_of(settings), tuning_error_hz=0.0)
    takes = [
        Take(f"{day}/{name}", [Train(radars[ship], MARINE_MODES[1], PULSES)], conditions, time_s)
        for name, ship, time_s in zip(
            names, dwells["target"], start_s + dwells["time"], strict=True
        )
    ]
    plots = radar_plots(rng, paths, RADAR).drop(columns="target")
    for name, reports in (("radar", plots), ("ais", _ais(paths, claims, rng))):
        dated = reports.assign(time=(start_s + reports["time"]).map(timestamp))
        write_table(dated, folder / day / f"{name}.csv", DIGITS)
    captures = pd.DataFrame({"path": names, "bearing_deg": dwells["bearing_deg"]})
    write_table(captures, folder / day / "captures.csv", DIGITS)
    sensors = {
        "radar": {"reports": "radar.csv", **RADAR.entry()},
        "ais": {"reports": "ais.csv"},
        "esm": {"reports": "heard.csv", **ESM.entry()},
    }
    classes = {"ship": {"speed": {"normal": [5, 3]}}}
    scenario = {"classes": classes, "register": "../ships.yaml", "sensors": sensors}
    write_yaml(scenario, folder / day / "scenario.yaml")
    x, y = paths.positions[-1].round().T
    ships = {"day": day, "mmsi": MMSIS[: len(claims)], "sends": claims, "x": x, "y": y}
    return takes, pd.DataFrame(ships)


def _draw_paths(count: int, rng: np.random.Generator) -> Paths:
    """Ships that start at even bearings from the shore station, in any order."""
    turns = rng.random() + rng.permutation(count) / count
    places = rng.uniform(*RANGES_M, count) * np.exp(2j * np.pi * turns)
    courses, speeds = 2 * np.pi * rng.random(count), rng.uniform(*SPEEDS_M_PER_S, count)
    starts = np.column_stack([places.real, places.imag])
    return manoeuvring(rng, starts, courses, speeds, DURATION_S, TURN_RATE_DEG_S)


def _ais(paths: Paths, claims: TextArray, rng: np.random.Generator) -> pd.DataFrame:
    slots_s = np.arange(0, DURATION_S, AIS_PERIOD_S)
    slot, ship = np.nonzero(
        (rng.random((len(slots_s), len(claims))) < AIS_RECEIVED) & (claims != DARK)
    )
    time_s = slots_s[slot] + rng.uniform(0, AIS_PERIOD_S, len(claims))[ship]
    x, y = rng.normal(paths.at(time_s, ship), AIS_NOISE_M).T
    return pd.DataFrame({"time": time_s, "mmsi": claims[ship], "x": x, "y": y}).sort_values("time")
