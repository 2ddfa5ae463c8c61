"""From raw pulses to a named ship, through the real detector, identifiers and fusion centre."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.joined.centres import CENTRES, track
from pulseprint.experiments.joined.enrolment import enrolment
from pulseprint.experiments.joined.identifiers import FingerprintReporter, RelationReporter
from pulseprint.experiments.joined.outcomes import Outcome, judge, metrics, over_time
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.experiments.study_rows import table
from pulseprint.files.arrays import Array
from pulseprint.identification.fingerprint.decisions import UNKNOWN
from pulseprint.identification.method import Model
from pulseprint.pulses.dwells import dwell
from pulseprint.pulses.recording import Recording
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.joined.register import Register
from pulseprint.simulation.joined.scene import Scene, draw_scene

Reporters = Mapping[str, FingerprintReporter | RelationReporter]


def part(
    settings: JoinedSettings, models: Mapping[str, Model], index: int, count: int
) -> dict[str, Array]:
    """The outcomes of share `index` of `count`, named `<centre>/<field>`, with a row a scene."""
    numbers = np.array_split(np.arange(settings.scenes), count)[index].tolist()
    if not numbers:
        return {}
    register, (pulses, labels) = Register.draw(settings.seed), enrolment(settings)
    net = EdgeRelationNet(**settings.relation_net)
    reporters: Reporters = {
        "fingerprint": FingerprintReporter(pulses, labels),
        "relation_net": RelationReporter(net, models["ship_radars"], pulses, labels),
    }
    outcomes: dict[str, list[Outcome]] = {method: [] for method in CENTRES}
    for number in numbers:
        scene = draw_scene(register, settings.seed, number, Conditions())
        tables = reports(scene, reporters, labels.names.tolist(), settings.seed)
        for method, tracks in track(register, tables):
            outcomes[method].append(judge(tracks, scene))
    return {
        f"{method}/{field}": np.array(values)
        for method, each in outcomes.items()
        for field, values in zip(Outcome._fields, zip(*each, strict=True), strict=True)
    }


def run(settings: JoinedSettings, parts: Sequence[Mapping[str, Array]]) -> dict[str, pd.DataFrame]:
    """The tables, which do not depend on how the scenes were shared out."""
    outcomes = {
        method: [
            Outcome(*values)
            for each in filter(None, parts)
            for values in zip(
                *(each[f"{method}/{field}"] for field in Outcome._fields), strict=True
            )
        ]
        for method in CENTRES
    }
    rows = [
        (f"{settings.scenes} scenes", method, metric, *estimate)
        for method, each in outcomes.items()
        for metric, estimate in metrics(each)
    ]
    curves = [
        pd.DataFrame({"method": method, **over_time(outcomes[method])})
        for method, centre in CENTRES.items()
        if "esm_signal" in centre.sources
    ]
    return {"rows": table("joined", rows), "identity": pd.concat(curves, ignore_index=True)}


def reports(
    scene: Scene, reporters: Reporters, emitters: list[str], seed: int
) -> dict[str, pd.DataFrame]:
    """The sensors' tables. An identifier gets what the detector finds in a capture, and no more."""
    rows: dict[str, list[list[float]]] = {name: [] for name in reporters}
    for take, bearing_deg in zip(scene.takes, scene.bearings_deg, strict=True):
        capture = take.capture(seed)
        heard = dwell(Recording.from_samples(capture.samples(), capture.sample_rate_hz))
        for name, reporter in reporters.items():
            answers = reporter.likelihoods(heard) if len(heard.pulses) else ()
            rows[name] += [[take.time_s, bearing_deg, *answer] for answer in answers]
    columns = ["time", "bearing_deg", *(f"likelihood_{name}" for name in (*emitters, UNKNOWN))]
    tables = {name: pd.DataFrame(each, columns=columns) for name, each in rows.items()}
    return {"plots": scene.plots, "attributes": scene.attributes, **tables}
