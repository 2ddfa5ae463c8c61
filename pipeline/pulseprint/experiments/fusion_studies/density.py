"""More and more targets in the same waters, so that more of them share each bearing."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pulseprint.experiments.fusion_studies.scoring import gospa, match
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import CUTOFF_M, Scene, class_scores, scenes
from pulseprint.experiments.study_rows import bootstrap, table
from pulseprint.fusion.results import Results


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """Tracking, association and classification at each number of targets."""
    rows = []
    for count in settings.densities:
        setting, decisions, measures = f"{count} targets", defaultdict(list), []
        for scene in scenes(settings.model_copy(update={"targets": count}), "density"):
            scene.listen("esm", 0, "signal", "attribute")
            results = scene.fuse("esm")
            decisions["fused"].append(scene.decisions(results))
            decisions["radar alone"].append(scene.decisions(scene.fuse()))
            measures.append(_measure(scene, results))
        rows += [row for name, d in decisions.items() for row in class_scores(setting, name, d)]
        for metric, values in pd.DataFrame(measures).items():
            rows.append((setting, "fused", str(metric), *bootstrap(np.mean, values.to_numpy())))
    return {"rows": table("density", rows)}


def _measure(scene: Scene, results: Results) -> dict[str, float]:
    paths, tracks = scene.fleet.paths, results.tracks
    followed = dict(zip(tracks["track"], match(tracks, paths, CUTOFF_M), strict=True))
    bearings = results.associations[results.associations["sensor"] == "esm"]
    truth = scene.reports["esm"]["target"].to_numpy()[bearings["row"] - 1]
    error = gospa(tracks, paths, np.unique(scene.reports["radar"]["time"]), CUTOFF_M)
    return {
        "gospa_per_target_m": error / np.sqrt(len(paths)),
        "tracks_per_target": len(results.declarations) / len(paths),
        "bearings_to_own_track": float(np.mean(bearings["track"].map(followed) == truth)),
    }
