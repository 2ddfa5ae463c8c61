"""Each drawn population by itself: the three of the other studies, and more."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.contest import Contest
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.registry import POPULATIONS
from pulseprint.experiments.emitter_studies.scoring import accuracy_rows
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.study_rows import Row, table
from pulseprint.identification.method import Model


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    further = [f"further_{number + 1}" for number in range(settings.further_populations)]
    rows: list[Row] = []
    for name in (*POPULATIONS, *further):
        contest = Contest(Population(name, settings), models.get(name))
        rows += accuracy_rows(name, [contest.hear(2 * settings.sweep_recordings)])
    return {"rows": table("populations", rows)}
