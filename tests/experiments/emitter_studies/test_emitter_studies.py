from functools import cache
from importlib import import_module

import numpy as np
import pytest

from pulseprint.experiments.emitter_studies import contest, registry, scoring
from pulseprint.experiments.emitter_studies.edge_net import LEADING, edge_envelopes
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.metrics import STUDY_COLUMNS, wilson_interval
from pulseprint.experiments.study_rows import bootstrap, share
from pulseprint.pulses.batch import Pulses

TINY = EmitterStudySettings(
    seed=100,
    emitters=3,
    pulses=8,
    enrolment_recordings=2,
    test_recordings=1,
    snrs_db=(0, 25),
    further_populations=0,
    relation_net={"episodes": 2, "device": "cpu"},
)


@pytest.fixture(scope="module")
def run():
    """Runs a study on the first population alone."""
    name = registry.POPULATIONS[0]
    models = {name: import_module(registry.MODELS[name]).fit(TINY, name)}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(scoring, "POPULATIONS", (name,))
        yield cache(lambda study: import_module(registry.STUDIES[study]).run(TINY, models))


@pytest.mark.parametrize("study", registry.STUDIES)
def test_each_study_gives_one_row_a_figure_inside_its_interval(run, study):
    rows = run(study)["rows"]
    assert list(rows) == STUDY_COLUMNS and set(rows.study) == {study}
    assert {"fingerprint", "relation_net"} <= set(rows.method)
    assert not rows.duplicated(["setting", "method", "metric"]).any()
    assert rows.value.between(rows.ci_low - 1e-9, rows.ci_high + 1e-9).all()


def test_noise_costs_accuracy_and_an_untrained_net_is_reported_as_collapsed(run):
    value = run("snr")["rows"].set_index(["method", "metric", "setting"]).value
    for method in ("fingerprint", "ceiling"):
        assert value[method, "single_pulse_accuracy", "0 dB"] < 0.7
        assert value[method, "accuracy", "25 dB"] > 0.9
    assert run("field_30")["rows"].set_index("metric").value["collapsed"] == 1


def test_decisions_pool_within_recordings_and_drop_what_is_left_over():
    hearing = contest.Contest(Population("a", TINY), None).hear(1)
    truth = np.eye(3)[hearing.truth]
    hearing.scores["wrong in the last five"] = np.where(
        np.arange(72)[:, None] % 8 < 3, truth, -truth
    )
    assert hearing.correct(3)["wrong in the last five"].tolist() == [[True, False]] * 9


def test_the_roc_point_refuses_the_share_asked():
    known = np.arange(101.0)[None]
    assert scoring.refused_at(0.05, known, known).sum() == 5


def test_edge_envelopes_ignore_gain_phase_position_and_width():
    first, second = np.zeros(400, complex), np.zeros(700, complex)
    first[50:250], second[90:600] = 1, 7j
    envelopes = edge_envelopes(Pulses.from_cuts([first, second], 1e8))
    assert envelopes[0] == pytest.approx(envelopes[1])
    assert envelopes[0, : len(LEADING)] == pytest.approx((LEADING > 0).astype(float))


def test_copies_of_an_outcome_do_not_narrow_its_interval():
    outcomes = np.arange(40) < 30
    assert share(outcomes) == pytest.approx((0.75, *wilson_interval(0.75, 40)))
    assert share(np.tile(outcomes[:, None], 16)) == pytest.approx(share(outcomes))


def test_bootstrap_of_a_mean_matches_its_standard_error():
    value, low, high = bootstrap(np.mean, np.resize([-1.0, 1.0], 400))
    assert (value, high - low) == pytest.approx((0, 2 * 1.96 / 20), abs=0.03)
