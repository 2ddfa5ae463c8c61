import numpy as np
import pytest
from scipy.stats import lognorm, norm, rayleigh, uniform

from pulseprint.evidence.bayes import normalised
from pulseprint.files.errors import InputError
from pulseprint.fusion.attributes import respelled
from pulseprint.fusion.grouped import class_log_likelihood
from pulseprint.fusion.library import ClassLibrary, load_library


def posterior(distributions, values, noise=0.0):
    classes = {f"c{at}": each and {"a": each} for at, each in enumerate(distributions)}
    library, track = ClassLibrary.model_validate(classes), np.zeros(len(values), dtype=int)
    return normalised(class_log_likelihood(library, "a", np.array(values), track, 1, noise))[0]


@pytest.mark.parametrize("count", [1, 10, 1000])
def test_repeated_readings_score_as_their_mean(count):
    values = np.random.default_rng(count).normal(8, 5, count)
    exact = norm.pdf(values.mean(), [15, 10, 5], np.sqrt(4 + 25 / count))
    found = posterior([{"normal": [mean, 2]} for mean in (15, 10, 5)], values, 5)
    assert found == pytest.approx(exact / exact.sum(), abs=0.02 if count > 100 else 0.003)


def test_amplitudes_are_independent_given_the_class():
    values = [2.5, 4.0, 1.0]
    exact = np.array([rayleigh.pdf(values, scale=scale).prod() for scale in (4, 2, 0.5)])
    found = posterior([{"rayleigh": scale} for scale in (4, 2, 0.5)], values)
    assert found == pytest.approx(exact / exact.sum(), abs=0.002)


@pytest.mark.parametrize("value", [9.0, 12.3, 30.0])
def test_every_kind_of_distribution_has_its_density(value):
    mixture = {"weights": [1, 3], "means": [10, 30], "spreads": [2, 5]}
    kinds = [{"uniform": [5, 20]}, {"lognormal": [15, 0.5]}, {"mixture": mixture}]
    exact = np.array(
        [
            uniform.pdf(value, 5, 15),
            lognorm.pdf(value, 0.5, scale=15),
            norm.pdf(value, [10, 30], [2, 5]) @ [0.25, 0.75],
        ]
    )
    assert posterior(kinds, [value]) == pytest.approx(exact / exact.sum(), abs=0.02)


def test_narrow_and_wide_classes_are_both_resolved():
    kinds = [{"normal": [5, 0.1]}, {"normal": [5.3, 0.1]}, {"normal": [300, 80]}]
    assert posterior(kinds, [5.1], 0.1)[0] == pytest.approx(1 / (1 + np.exp(-0.75)), abs=0.01)
    assert posterior(kinds, [222.0], 0.1)[2] > 0.999


def test_labels_are_whole_words_and_count_once():
    kinds = ["tug", {"probabilities": {"Tug": 0.5, "t": 0.5}}, ["u", "g"]]
    assert posterior(kinds, ["TUG"] * 9) == pytest.approx(posterior(kinds, ["tug", ""]))
    assert posterior(kinds, ["tug"]) == pytest.approx(np.array([1, 0.51, 0.02]) / 1.53, abs=1e-4)


def test_a_gap_or_a_wild_value_favours_no_class():
    kinds = [{"normal": [5, 1]}, {"normal": [9, 1]}, None]
    assert posterior(kinds, [np.nan]) == pytest.approx([1 / 3] * 3)
    assert posterior(kinds[:2], [1e14], 1) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 9\nclasses: {a: {}}\nfuture: 1", "version 9 library"),
        ("a: {speed: {normal: [5, 0]}}", "a.speed.normal.1"),
        ("a: {speed: {gauss: [5, 1]}}", "gauss: unknown key"),
        ("a: {speed: 5}", "a.speed: needs a distribution"),
        ("a: {shape: {probabilities: {x: 0.5}}}", "sum to 0.5"),
        ("a: {size: big}\nb: {size: {normal: [1, 1]}}", "a number in one class"),
        ("a: {platforms: {X: [e]}}\nb: {platforms: {X: [f]}}", "two classes list 'X'"),
        ("", "classes"),
    ],
)
def test_a_faulty_library_is_named(tmp_path, text, message):
    (tmp_path / "classes.yaml").write_text(text)
    with pytest.raises(InputError, match=f"classes.yaml.*{message}"):
        load_library(tmp_path / "classes.yaml")


def test_labels_that_differ_only_in_typing_are_one():
    assert respelled(["Neutral", "neutral.", "\uff4eeutral", "foe"]) == [*["Neutral"] * 3, "foe"]
