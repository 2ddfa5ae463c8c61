"""Strangers refused against known emitters refused, at several thresholds."""

from collections.abc import Mapping

import pandas as pd

from pulseprint.experiments.emitter_studies.evaluation import identifiers
from pulseprint.experiments.emitter_studies.scoring import (
    Tables,
    refusals,
    refused_at,
    rows,
    strangeness,
)
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings, MethodChoice
from pulseprint.identification.method import Model

ASKED = (0.01, 0.05, 0.1)
CURVE = (0, 0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 0.75, 1)


def run(
    settings: EmitterStudySettings, models: Mapping[str, Model], method: MethodChoice
) -> Tables:
    enrolled, recordings = (
        list(identifiers(settings, models, method)),
        2 * settings.sweep_recordings,
    )
    if enrolled[0].sees_truth:
        return rows("strangers", method, [])
    known = [each.test(recordings) for each in enrolled]
    strangers = [each.test(recordings, strangers=True) for each in enrolled]
    points = [(f"{rate:.0%} false rejection", refusals(known, strangers, rate)) for rate in ASKED]
    of_known, of_strangers = strangeness(known, ASKED[0]), strangeness(strangers, ASKED[0])
    refused = [refused_at(rate, of_known, of_strangers).mean() for rate in CURVE]
    curve = {"method": method["name"], "false_rejection": CURVE, "strangers_refused": refused}
    return rows("strangers", method, points) | {"roc": pd.DataFrame(curve)}
