"""One small scene, for the map in the report."""

import pandas as pd

from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.fusion_studies.ship_scene import SHIPS, scenes
from pulseprint.fusion.results import for_writing

TARGETS = 8


def run(settings: FusionStudySettings) -> dict[str, pd.DataFrame]:
    """The "tracks" and "declarations" of the paper's classes, heard at all three levels."""
    small = settings.model_copy(update={"targets": TARGETS, "duration_s": 2 * settings.duration_s})
    scene = next(scenes(small, "example", SHIPS))
    scene.listen("esm", 0, "signal", "attribute")
    scene.listen("lookout", 1, "declaration")
    results = scene.fuse("esm", "lookout")
    tables = {"tracks": results.tracks, "declarations": results.declarations}
    return {name: for_writing(table, dated=False) for name, table in tables.items()}
