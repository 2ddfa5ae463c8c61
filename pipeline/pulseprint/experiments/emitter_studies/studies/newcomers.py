"""Emitters that no training saw, enrolled from the constant mode alone."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from pulseprint.experiments.emitter_studies.scoring import accuracy_rows, contests
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.study_rows import Row, table
from pulseprint.identification.method import Model
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import CONSTANT

FEW = 5


def run(settings: EmitterStudySettings, models: Mapping[str, Model]) -> dict[str, pd.DataFrame]:
    trained = contests(settings, models)
    rows: list[Row] = []
    for recordings, pulses in (
        (1, min(FEW, settings.pulses)),
        (settings.enrolment_recordings, settings.pulses),
    ):
        for contest in trained:
            newcomers = contest.population.strangers
            cuts = contest.population.record(
                newcomers, [CONSTANT], Conditions(), recordings, "enrolment"
            )
            kept = np.arange(len(cuts.pulses)) % settings.pulses < pulses
            contest.enrol(newcomers, cuts.pulses.take(kept), cuts.labels.take(kept))
        hearings = [contest.hear(settings.sweep_recordings) for contest in trained]
        rows += accuracy_rows(f"{recordings * pulses} pulses enrolled", hearings)
    return {"rows": table("newcomers", rows)}
