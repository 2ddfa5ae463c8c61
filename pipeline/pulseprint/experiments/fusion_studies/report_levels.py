"""Every pairing of report levels: two ESM sensors beside the radar, on overlapping classes."""

from collections import defaultdict
from itertools import combinations_with_replacement

import pandas as pd

from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import class_scores, scenes
from pulseprint.experiments.study_rows import table

LEVELS = ("signal", "attribute", "declaration")


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """Class accuracy with no ESM sensor, with one at each level, and with each pair of levels."""
    choices = [c for count in range(3) for c in combinations_with_replacement(LEVELS, count)]
    decisions = defaultdict(list)
    for scene in scenes(settings, "report_levels"):
        for site in range(2):
            for level in LEVELS:
                scene.listen(f"{level} {site}", site, level)
        for levels in choices:
            results = scene.fuse(*(f"{level} {site}" for site, level in enumerate(levels)))
            decisions[" + ".join(levels) or "radar alone"].append(scene.decisions(results))
    rows = [row for name, some in decisions.items() for row in class_scores(name, "fused", some)]
    return {"rows": table("report_levels", rows)}
