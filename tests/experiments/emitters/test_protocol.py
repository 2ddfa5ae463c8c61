import numpy as np
import pytest
from scipy import stats

from benchmarks.lab import simulation
from pulseprint.experiments.emitters.ceiling import ceiling_scores
from pulseprint.experiments.emitters.evaluation import evaluate
from pulseprint.experiments.emitters.scoring import Votes
from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.files.plugins import load
from pulseprint.identification.registry import CONTROLS, METHODS
from pulseprint.simulation.lab.receiver import clean_pulse
from pulseprint.simulation.lab.settings import CASES, SimulationSettings
from tests.lab import small_cell

EPISODES = EvaluationSettings(episodes=20, shots=3)


def accuracy(method, known, test):
    votes = evaluate(method, method.train(*known), known, test, EPISODES, seed=0)
    return Votes(votes, known[1].names, test[1].emitter, test[1].mode).accuracy()


@pytest.mark.parametrize("name", [*METHODS, *CONTROLS])
def test_identical_emitters_score_chance(name):
    builtin = (METHODS | CONTROLS)[name]
    method = load(builtin.path)(**({"episodes": 60, "window": 128} if builtin.gpu else {}))
    measured = accuracy(method, *small_cell("f", pulses=20, identical=True))
    assert measured == pytest.approx(0.2, abs=3 * np.sqrt(0.16 / 300))


def test_mean_ceiling_at_10_db_is_in_its_range():
    settings, correct = simulation(40), []
    settings = settings.model_copy(
        update={"modes": settings.modes.model_copy(update={"train": (), "validation": (1,)})}
    )
    for case in CASES[1:]:
        pulses, truth = simulate_shard(settings, case, 10, seed=5)["test"]
        correct += [ceiling_scores(settings, case, pulses, truth.mode).argmax(1) == truth.codes]
    assert 0.975 <= np.mean(correct) <= 0.99


def test_ceiling_of_two_emitters_follows_detection_theory():
    modes = {"train": [1], "validation": [2], "test": [3]}
    settings = SimulationSettings(
        emitters=[{}, {"if_amplifier": {"ip2_dbm": 21}}], modes=modes, pulses_per_subset=1000
    )
    first, second = (clean_pulse(settings, e, settings.modes.mode("f", 3)) for e in (0, 1))
    distance = np.linalg.norm(first - second * np.sign(np.vdot(second, first)))
    pulses, truth = simulate_shard(settings, "f", 10, seed=0)["test"]
    measured = (ceiling_scores(settings, "f", pulses, truth.mode).argmax(1) == truth.codes).mean()
    assert 0.6 < measured == pytest.approx(stats.norm.cdf(distance * np.sqrt(10 / 2)), abs=0.03)


def test_a_subset_is_the_same_whatever_else_is_simulated():
    settings = simulation(3)
    modes = settings.modes.model_copy(update={"train": (9,), "test": (10, 4)})
    fewer = settings.model_copy(update={"modes": modes, "emitters": settings.emitters[:2]})
    subsets = []
    for each in (settings, fewer):
        pulses, labels = simulate_shard(each, "tau", 20, seed=0)["test"]
        subsets.append(pulses.take((labels.mode == "tau:4") & (labels.emitter == "radar2")).samples)
    assert len(subsets[0]) == 3 * 1024
    np.testing.assert_array_equal(*subsets)


class Cheat:
    """Guesses from position in the batch, or from pulses that share a recording id."""

    def __init__(self, episodic):
        self.episodic = episodic

    def train(self, pulses, labels):
        return {}

    def enroll(self, model, pulses, labels):
        return None

    def score(self, library, pulses):
        assert len(set(pulses.recording)) == len(pulses)
        return np.eye(5)[np.arange(len(pulses)) * 5 // len(pulses)]


@pytest.mark.parametrize("episodic", [False, True])
def test_order_and_recording_ids_give_nothing_away(episodic):
    assert accuracy(Cheat(episodic), *small_cell()) < 0.32


def test_scores_of_the_wrong_shape_are_refused():
    method = Cheat(False)
    method.score = lambda library, pulses: np.zeros(len(pulses))
    with pytest.raises(ValueError, match=r"shape \(150,\), but \(150, 5\) is expected"):
        accuracy(method, *small_cell())


@pytest.mark.parametrize("repeats", [1, 50])
def test_interval_counts_distinct_pulses_and_not_episodes(repeats):
    emitter, called = np.repeat(["a", "b"], 50), np.repeat([0, 1, 1], [40, 10, 50])
    mode = np.tile(np.repeat(["near", "far"], 25), 2)
    votes = Votes(np.eye(2, dtype=int)[called] * repeats, np.array(["a", "b"]), emitter, mode)
    low, high = stats.binomtest(90, 100).proportion_ci(method="wilson")
    expected = {"accuracy": 0.9, "ci_low": low, "ci_high": high, "pulses": 100}
    expected |= {"accuracy_inside": 1, "accuracy_outside": 0.8}
    assert votes.summary(["near"]) == pytest.approx(expected)
