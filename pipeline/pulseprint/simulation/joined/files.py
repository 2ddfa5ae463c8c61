"""A joined scene as the files that a user would bring."""

from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.files.tables import write_table
from pulseprint.files.yaml_files import write_yaml
from pulseprint.simulation.field.data_set import (
    Advance,
    conditions_of,
    enrolment_takes,
    listing,
    write_takes,
)
from pulseprint.simulation.field.settings import DataSetSettings
from pulseprint.simulation.field.sigmf_files import staged, timestamp
from pulseprint.simulation.joined.register import Register
from pulseprint.simulation.joined.scene import DURATION_S, Scene, draw_scene, sensors

DIGITS = 7


def write_scene(folder: Path, settings: DataSetSettings, advance: Advance | None = None) -> None:
    """Write the listed ships' enrolment, one scene's captures and reports, and `scenario.yaml`.

    The scenario names `esm_signal.csv`, which `pulseprint identify` makes from `captures.csv`.
    """
    register = Register.draw(settings.seed)
    scene = draw_scene(register, settings.seed, 0, conditions_of(settings))
    enrolment = enrolment_takes(register.radars, settings)
    paths = [take.path for take in scene.takes]
    tables = {
        "manifest.csv": listing(enrolment),
        "captures.csv": pd.DataFrame({"path": paths, "bearing_deg": scene.bearings_deg}),
        "radar.csv": _dated(scene.plots),
        "esm_attributes.csv": _dated(scene.attributes),
        "truth.csv": _truth(scene),
    }
    described = {name: {"reports": f"{name}.csv", **each} for name, each in sensors().items()}
    scenario = {"classes": register.class_library(), "sensors": described}
    with staged(folder, ("enrol", "captures", "scenario.yaml", *tables)) as scratch:
        write_takes(enrolment + scene.takes, scratch, settings.seed, advance)
        for name, table in tables.items():
            write_table(table, scratch / name, DIGITS)
        write_yaml(scenario, scratch / "scenario.yaml")


def _dated(reports: pd.DataFrame) -> pd.DataFrame:
    """On the clock of the recordings."""
    return reports.assign(time=reports["time"].map(timestamp))


def _truth(scene: Scene) -> pd.DataFrame:
    """Each ship, and where it ends."""
    x, y = scene.paths.at(DURATION_S, np.arange(len(scene.ships))).round().T
    ships = [(ship.name, ship.kind, len(ship.radars)) for ship in scene.ships]
    return pd.DataFrame(ships, columns=["identity", "class", "emitter_count"]).assign(x=x, y=y)
