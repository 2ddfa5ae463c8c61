"""The fusion centres that the study compares: which reports each one gets."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import pandas as pd

from pulseprint.fusion.batch import fuse
from pulseprint.fusion.scenario import Scenario, scenario_from
from pulseprint.simulation.joined.register import Register
from pulseprint.simulation.joined.scene import sensors

ANY_SPEED = {"normal": [9.0, 4.0]}


@dataclass(frozen=True)
class Centre:
    """`sources` names the table that each ESM sensor delivers.

    An ESM sensor "alone" keeps the radar's tracks, under a library in which speed says nothing of
    the class.
    """

    sources: Mapping[str, str]
    uses_speed: bool = True

    def scenario(self, register: Register) -> Scenario:
        classes = register.class_library()
        if not self.uses_speed:
            classes = {name: {**each, "speed": ANY_SPEED} for name, each in classes.items()}
        used = {name: each for name, each in sensors().items() if name in ("radar", *self.sources)}
        return scenario_from({"classes": classes, "sensors": used})


CENTRES = {
    "fused": Centre({"esm_signal": "fingerprint", "esm_attributes": "attributes"}),
    "fused_relation_net": Centre({"esm_signal": "relation_net", "esm_attributes": "attributes"}),
    "kinematics_and_length": Centre({"esm_attributes": "attributes"}),
    "radar": Centre({}),
    "esm_signal": Centre({"esm_signal": "fingerprint"}, uses_speed=False),
    "esm_attributes": Centre({"esm_attributes": "attributes"}, uses_speed=False),
}


def track(
    register: Register, tables: Mapping[str, pd.DataFrame]
) -> Iterator[tuple[str, pd.DataFrame]]:
    """Each centre's tracks, from the tables `plots`, `attributes` and one for each identifier."""
    for name, centre in CENTRES.items():
        reports = {sensor: tables[source] for sensor, source in centre.sources.items()}
        yield name, fuse(centre.scenario(register), {"radar": tables["plots"], **reports}).tracks
