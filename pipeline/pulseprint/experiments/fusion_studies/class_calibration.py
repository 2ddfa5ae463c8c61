"""Whether a class that is declared with the probability p is right that often, over many scenes."""

import pandas as pd

from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import (
    LOOKALIKES,
    SHIPS,
    answers,
    class_scores,
    scenes,
)
from pulseprint.experiments.metrics import calibration_error, reliability
from pulseprint.experiments.study_rows import bootstrap, table


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """One decision for each target, at the end of its scene."""
    sizes = {"scenes": settings.calibration_scenes, "targets": settings.calibration_targets}
    rows, curves = [], []
    for setting, kinds in (("the paper's classes", SHIPS), ("overlapping classes", LOOKALIKES)):
        decisions = []
        for scene in scenes(settings.model_copy(update=sizes), "class_calibration", kinds):
            scene.listen("esm", 0, "signal", "attribute")
            decisions.append(scene.decisions(scene.fuse("esm")))
        probabilities, truth = answers(decisions)
        outcomes = probabilities.max(axis=1), probabilities.argmax(axis=1) == truth
        rows += class_scores(setting, "fused", decisions)
        rows.append(
            (setting, "fused", "calibration_error", *bootstrap(calibration_error, *outcomes))
        )
        count, claimed, achieved = reliability(*outcomes)
        curve = {"setting": setting, "confidence": claimed, "accuracy": achieved, "count": count}
        curves.append(pd.DataFrame(curve))
    return {"rows": table("class_calibration", rows), "calibration": pd.concat(curves)}
