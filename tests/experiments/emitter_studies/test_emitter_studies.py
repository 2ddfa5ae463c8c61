from functools import cache
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from pulseprint.experiments.emitter_studies import registry, scoring, training
from pulseprint.experiments.emitter_studies.edges import LEADING, around_edges
from pulseprint.experiments.emitter_studies.evaluation import Identifier
from pulseprint.experiments.emitter_studies.population import Population
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.emitter_studies.shrinkage_lda import ledoit_wolf
from pulseprint.experiments.metrics import STUDY_COLUMNS, wilson_interval
from pulseprint.experiments.study_rows import bootstrap, share
from pulseprint.identification.registry import METHODS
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


CLASSES = registry.own_methods(TINY) | {
    name: (METHODS[name].path, {}) for name in ("fingerprint", "envelope_front")
}


def choice(name):
    return {"name": name, "class": CLASSES[name][0], "settings": CLASSES[name][1]}


@cache
def model(population, name):
    return training.fit(TINY, population, choice(name))


@cache
def run(study, name):
    """A study's rows, on its first population alone."""
    population = registry.NEEDS[study][0]
    models = {population: model(population, name)}
    return import_module(registry.STUDIES[study]).run(TINY, models, choice(name))["rows"]


@pytest.mark.parametrize("name", ["fingerprint", "shrinkage_lda", "envelope_front"])
@pytest.mark.parametrize("study", registry.STUDIES)
def test_each_study_gives_one_row_a_figure_inside_its_interval(study, name):
    rows = run(study, name)
    assert list(rows) == STUDY_COLUMNS and set(rows.study) == {study} and set(rows.method) == {name}
    assert not rows.duplicated(["setting", "metric"]).any()
    assert rows.value.between(rows.ci_low - 1e-9, rows.ci_high + 1e-9).all()


@pytest.mark.parametrize("name", ["fingerprint", "shrinkage_lda", "matched_filter"])
def test_noise_costs_accuracy(name):
    value = run("snr", name).set_index(["metric", "setting"]).value
    assert value["single_pulse_accuracy", "0 dB"] < 0.7
    assert value["accuracy", "25 dB"] > 0.85


def test_an_untrained_net_is_reported_as_collapsed():
    assert run("field_30", "relation_net").set_index("metric").value["collapsed"] == 1


def test_only_a_method_that_can_refuse_is_scored_on_the_names_that_it_gives():
    with_threshold, without = (
        set(run("transfer", name).metric) for name in ("shrinkage_lda", "envelope_front")
    )
    assert without == {"accuracy", "single_pulse_accuracy", "strangers_refused_roc"}
    assert with_threshold > without | {"known_named", "strangers_not_named", "false_rejection"}


def test_names_are_counted_against_the_truth():
    def answered(truth, answers, probability):
        verdicts = SimpleNamespace(emitter=np.array(answers), probability=probability)
        identifier = SimpleNamespace(emitters=[SimpleNamespace(name=name) for name in "ab"])
        return [SimpleNamespace(truth=truth, identifier=identifier, decide=lambda _: verdicts)]

    known = answered(list("aabb"), ["a", "undecided", "b", "a"], [1, 0.5, 1, 0.95])
    strangers = answered(list("xyzw"), ["unknown", "undecided", "unknown", "b"], [1, 0.5, 1, 1])
    assert {metric: value for metric, (value, *_) in scoring.names_given(known, strangers)} == {
        "known_named": 0.5,
        "strangers_not_named": 0.75,
        "wrong_names": 0.25,
        "wrong_at_99": 1 / 3,
    }


def test_decisions_pool_within_recordings_and_drop_what_is_left_over():
    test = Identifier(Population("field_a", TINY), choice("matched_filter"), {}).test(1)
    truth = np.eye(3)[test.cuts.labels.codes]
    vars(test)["scores"] = np.where(np.arange(72)[:, None] % 8 < 3, truth, -truth)
    assert test.correct(3).tolist() == [[True, False]] * 9


def test_the_shrinkage_is_scikit_learns():
    peer = pytest.importorskip("sklearn.covariance")
    rows = np.random.default_rng(0).normal(size=(30, 12)) * np.arange(1, 13)
    assert ledoit_wolf(rows) == pytest.approx(peer.ledoit_wolf(rows, assume_centered=True)[0])


def test_the_roc_point_refuses_the_share_asked():
    known = np.arange(101.0)[None]
    assert scoring.refused_at(0.05, known, known).sum() == 5


def test_edge_envelopes_ignore_gain_phase_position_and_width():
    first, second = np.zeros(400, complex), np.zeros(700, complex)
    first[50:250], second[90:600] = 1, 7j
    envelopes = np.abs(around_edges(Pulses.from_cuts([first, second], 1e8)))
    assert envelopes[0] == pytest.approx(envelopes[1])
    assert envelopes[0, : len(LEADING)] == pytest.approx(np.heaviside(LEADING, 0.5))


def test_copies_of_an_outcome_do_not_narrow_its_interval():
    outcomes = np.arange(40) < 30
    assert share(outcomes) == pytest.approx((0.75, *wilson_interval(0.75, 40)))
    assert share(np.tile(outcomes[:, None], 16)) == pytest.approx(share(outcomes))


def test_bootstrap_of_a_mean_matches_its_standard_error():
    value, low, high = bootstrap(np.mean, np.resize([-1.0, 1.0], 400))
    assert (value, high - low) == pytest.approx((0, 2 * 1.96 / 20), abs=0.03)
