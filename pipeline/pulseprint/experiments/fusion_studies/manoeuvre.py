"""Classes of equal speed, told apart by manoeuvre alone: the fusion paper's equations 23 to 26."""

from collections import defaultdict

import pandas as pd

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import CUTOFF_M, class_scores, library, scenes
from pulseprint.experiments.study_rows import table
from pulseprint.simulation.scenes.fleet import Kind
from pulseprint.simulation.scenes.paths import STRAIGHT_S, TURN_S
from pulseprint.tracking.settings import Mode, Motion

KINDS = {
    name: Kind(speed=(20, 2), length=(10, 2), amplitude=1, category=name, turn_rate_deg_s=rate)
    for name, rate in (("steady", 0.3), ("weaving", 2.0), ("agile", 8.0))
}


def motion_of(kind: Kind) -> Motion:
    """Straight legs, and turns to either side at about the class's own rate."""
    rate, begin, end = kind.turn_rate_deg_s, 0.5 / STRAIGHT_S, 1 / TURN_S
    turns = [Mode(model="turn", noise=0.2 * rate, rate_deg_s=side * rate) for side in (1, -1)]
    return Motion(
        models=(Mode(model="cv", noise=0.02), *turns),
        transitions=((1 - 2 * begin, begin, begin), (end, 1 - end, 0), (end, 0, 1 - end)),
    )


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """An IMM for each class against one for all, from radar plots alone, for twice as long."""
    shared = library(KINDS)
    own = {name: shared[name] | {"motion": motion_of(kind)} for name, kind in KINDS.items()}
    longer = settings.model_copy(update={"duration_s": 2 * settings.duration_s})
    decisions, moments = defaultdict(list), []
    for scene in scenes(longer, "manoeuvre", KINDS):
        for method, classes in (("an IMM for each class", own), ("one IMM for all", shared)):
            results = scene.fuse(classes=classes)
            decisions[method].append(scene.decisions(results))
            targets = match(results.tracks, scene.fleet.paths, CUTOFF_M)
            chosen = results.tracks.filter(regex="^p_").to_numpy().argmax(axis=1)
            right = chosen == scene.fleet.kind[targets]
            moment = {"method": method, "time_s": results.tracks["time"], "accuracy": right}
            moments.append(pd.DataFrame(moment)[targets >= 0])
    setting = "equal speeds"
    rows = [row for name, some in decisions.items() for row in class_scores(setting, name, some)]
    curve = pd.concat(moments).groupby(["method", "time_s"], as_index=False).mean()
    return {"rows": table("manoeuvre", rows), "over_time": curve}
