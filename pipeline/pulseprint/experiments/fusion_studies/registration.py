"""Sensors that are out of true, with and without the tracker's calibration."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from pulseprint.experiments.fusion_studies.scoring import gospa
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import CUTOFF_M, RADAR, class_scores, scenes
from pulseprint.experiments.study_rows import bootstrap, table
from pulseprint.simulation.scenes.sensors import radar_plots

SECOND_RADAR = replace(RADAR, position=(8000.0, -6000.0), period_s=3.0, reach_m=25_000.0)
METHODS = {"calibrated": True, "taken as stated": False}


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """Tracking and classification, when a second radar and an ESM sensor have each bias."""
    rows = []
    for bias in settings.biases_deg:
        setting, decisions, measures = f"{bias:g}°", defaultdict(list), defaultdict(list)
        for scene in scenes(settings, "registration"):
            paths, second = scene.fleet.paths, replace(SECOND_RADAR, bearing_bias_deg=bias)
            scene.sensors["second"] = second.entry()
            scene.reports["second"] = radar_plots(scene.rng, paths, second)
            scene.listen("esm", 0, "signal", "attribute", bias_deg=-bias)
            for method, calibrate in METHODS.items():
                results = scene.fuse("second", "esm", tracker={"calibrate": calibrate})
                decisions[method].append(scene.decisions(results))
                times = np.unique(scene.reports["radar"]["time"])
                error = gospa(results.tracks, paths, times, CUTOFF_M) / np.sqrt(len(paths))
                measures[method, "gospa_per_target_m"].append(error)
                measures[method, "tracks_per_target"].append(len(results.declarations) / len(paths))
                if calibrate:
                    found = results.sensors.set_index("sensor")["bearing_bias_deg"]
                    measures[method, "radar_bias_error_deg"].append(abs(found["second"] - bias))
                    measures[method, "esm_bias_error_deg"].append(abs(found["esm"] + bias))
        rows += [row for name, d in decisions.items() for row in class_scores(setting, name, d)]
        rows += [(setting, *key, *bootstrap(np.mean, np.array(v))) for key, v in measures.items()]
    return {"rows": table("registration", rows)}
