"""Knowing ships by their radars with no labels: `discover` and `fuse`, day after day.

The same captures go to three systems, which differ in the clues that `discover` may use.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from pulseprint.experiments.joined.settings import WatchSettings
from pulseprint.experiments.joined.watch_outcomes import judge, metrics
from pulseprint.experiments.study_rows import table
from pulseprint.files.arrays import Array
from pulseprint.files.tables import read_table
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.reports.plane import Plane
from pulseprint.fusion.scenario import Scenario, Sensor
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.discover import BATCH
from pulseprint.identification.operations.discovery import learn
from pulseprint.identification.operations.grouping import Naming, group
from pulseprint.identification.operations.verdicts import columns
from pulseprint.pulses.dwells import dwell
from pulseprint.pulses.recording import Recording
from pulseprint.simulation.joined.coast import ESM, RADAR, Day, draw_days

SYSTEMS = {"all_clues": "all", "hardware_alone": "hardware", "settings_alone": "settings"}
BAND_CENTRE_HZ = 9410e6


def part(settings: WatchSettings, coast: int, traffic: str = "") -> dict[str, Array]:
    """One coast's outcomes, named `<system>/<field>`, with a row for each ship on each day.

    `traffic` is a table of AIS reports whose paths the ships follow.
    """
    seed = 1000 * settings.seed + coast
    libraries = dict.fromkeys(SYSTEMS, EmitterLibrary.fit([]))
    outcomes: dict[str, list[pd.DataFrame]] = {system: [] for system in SYSTEMS}
    honest_before: set[str] = set()
    with TemporaryDirectory() as folder:
        for day in draw_days(seed, settings.ships, settings.days, _paths_in(traffic)):
            rows, heard = _measure(day)
            for system, clues in SYSTEMS.items():
                library = libraries[system]
                if clues == "settings" and not library.entries:
                    # Settings alone are too weak to start from nothing, so they are told how steady
                    # they are, as an analyst would set a library's gates.
                    library = replace(library, population=libraries["all_clues"].population)
                libraries[system], said = _discover(library, heard, Naming(clues=clues))
                reports = day.dwells.iloc[rows].reset_index(drop=True).join(said)
                sensors = {"radar": RADAR.entry(), "ais": {}, "esm": ESM.entry()}
                scenario = {"sensors": sensors, "register": f"{folder}/{system}.yaml"}
                results = fuse(scenario, {"radar": day.plots, "ais": day.ais, "esm": reports})
                outcomes[system].append(judge(results, day, honest_before))
            honest_before |= set(day.mmsis[day.claims == day.mmsis])
    return {"real": np.array(bool(traffic))} | {
        f"{system}/{field}": column.to_numpy()
        for system, days in outcomes.items()
        for field, column in pd.concat(days).items()
    }


def run(settings: WatchSettings, parts: Sequence[Mapping[str, Array]]) -> dict[str, pd.DataFrame]:
    """Each system's rates, on simulated traffic and on real."""
    rows = []
    for real, setting in ((False, "simulated traffic"), (True, "real traffic")):
        coasts = [each for each in parts if each["real"] == real]
        for system in SYSTEMS if coasts else ():
            fields = [name for name in coasts[0] if name.startswith(f"{system}/")]
            joined = {n.partition("/")[2]: np.concatenate([c[n] for c in coasts]) for n in fields}
            rows += [(setting, system, *each) for each in metrics(pd.DataFrame(joined))]
    return {"rows": table("watch", rows)}


def _paths_in(traffic: str) -> pd.DataFrame | None:
    """The station stands at the middle of the reports."""
    if not traffic:
        return None
    reports = read_table(Path(traffic), ["time", "mmsi", "lat", "lon"])
    degrees = np.column_stack([reports.numbers("lat"), reports.numbers("lon")])
    metres = Plane(Scenario(sensors={"ais": Sensor()})).to_metres(degrees, traffic)
    x, y = (metres - np.median(metres, axis=0)).T
    return pd.DataFrame({"time": reports.times("time"), "id": reports.text("mmsi"), "x": x, "y": y})


def _measure(day: Day) -> tuple[list[int], list[Entry]]:
    """What the detector finds in each capture, and the row of `day.dwells` that it came from."""
    rows, heard, nothing = [], [], EmitterLibrary.fit([])
    for row, (capture, time_s) in enumerate(zip(day.captures, day.dwells["time"], strict=True)):
        samples, rate_hz = capture.samples(), capture.sample_rate_hz
        recording = Recording.from_samples(samples, rate_hz, center_frequency_hz=BAND_CENTRE_HZ)
        for entry in group(nothing, dwell(recording), Naming())[1]:
            rows.append(row)
            heard.append(replace(entry, recording=f"{time_s:.3f}", time_s=time_s))
    return rows, heard


def _discover(
    library: EmitterLibrary, heard: list[Entry], naming: Naming
) -> tuple[EmitterLibrary, pd.DataFrame]:
    """The grown library, and `discover`'s verdicts."""
    verdicts = []
    for start in range(0, len(heard), BATCH):
        library, more = learn(library, heard[start : start + BATCH], naming)
        verdicts += more
    return library, pd.DataFrame(columns(verdicts, library))
