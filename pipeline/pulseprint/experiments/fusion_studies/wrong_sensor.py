"""A sensor that is sure of the wrong class, beside two honest ones."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import class_scores, scenes
from pulseprint.experiments.study_rows import bootstrap, table

WRONG_SHARES = (0.0, 0.5, 1.0)  # of the targets
METHODS = {  # the rule, and the reliability that the scenario grants the sensor
    "dempster": ("dempster", 1.0),
    "yager": ("yager", 1.0),
    "pcr6": ("pcr6", 1.0),
    "dempster, discounted by half": ("dempster", 0.5),
}


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """Accuracy and reported conflict under each rule, as the sensor is wrong about more targets."""
    decisions = defaultdict(list)
    for scene in scenes(settings, "wrong_sensor"):
        scene.listen("signal", 0, "signal")
        scene.listen("attribute", 1, "attribute")
        reports = scene.listen("sure", 2)
        honest = scene.decisions(scene.fuse("signal", "attribute"))
        for wrong in WRONG_SHARES:
            setting = f"{wrong:.0%} wrong"
            reports["class"] = scene.fleet.opinions(scene.rng, 1 - wrong)[reports["target"]]
            decisions[setting, "without the sensor"].append(honest)
            for method, (rule, reliability) in METHODS.items():
                scene.sensors["sure"]["reliability"] = reliability
                results = scene.fuse("signal", "attribute", "sure", rule=rule)
                decisions[setting, method].append(scene.decisions(results))
    rows = []
    for (setting, method), some in decisions.items():
        conflict = bootstrap(np.mean, pd.concat(some)["conflict"].to_numpy())
        rows += [*class_scores(setting, method, some), (setting, method, "conflict", *conflict)]
    return {"rows": table("wrong_sensor", rows)}
