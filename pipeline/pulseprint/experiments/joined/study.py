"""From raw pulses to a named ship, through the real detector, identifiers and fusion centre."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.edge_net import EdgeRelationNet
from pulseprint.experiments.joined.centres import CENTRES, track
from pulseprint.experiments.joined.enrolment import enrolment
from pulseprint.experiments.joined.identifiers import FingerprintReporter, RelationReporter
from pulseprint.experiments.joined.outcomes import Outcome, judge, metrics, over_time
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.experiments.study_rows import table
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.joined.register import Register
from pulseprint.simulation.joined.scene import Scene, draw_scene
from pulseprint.simulation.randomness import generator

Reporters = Mapping[str, FingerprintReporter | RelationReporter]


def run(settings: JoinedSettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    register, labelled = Register.draw(settings.seed), enrolment(settings)
    net = EdgeRelationNet(**settings.relation_net)
    reporters: Reporters = {
        "fingerprint": FingerprintReporter(*labelled),
        "relation_net": RelationReporter(net, models["ship_radars"], *labelled),
    }
    outcomes: dict[str, list[Outcome]] = {method: [] for method in CENTRES}
    for number in range(settings.scenes):
        scene = draw_scene(register, settings.seed, number, Conditions())
        coin = generator(settings.seed, "coin", number).random() < 0.5
        for method, tracks in track(register, reports(scene, reporters, settings.seed)):
            outcomes[method].append(judge(tracks, scene, coin))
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


def reports(scene: Scene, reporters: Reporters, seed: int) -> dict[str, pd.DataFrame]:
    """The sensors' tables. An identifier gets a capture's samples, and nothing else."""
    heard: dict[str, list[pd.DataFrame]] = {name: [] for name in reporters}
    for take, bearing_deg in zip(scene.takes, scene.bearings_deg, strict=True):
        samples = take.capture(seed).samples()
        for name, reporter in reporters.items():
            heard[name].append(
                reporter.report(samples).assign(time=take.time_s, bearing_deg=bearing_deg)
            )
    tables = {name: pd.concat(parts, ignore_index=True) for name, parts in heard.items()}
    return {"plots": scene.plots, "attributes": scene.attributes, **tables}
