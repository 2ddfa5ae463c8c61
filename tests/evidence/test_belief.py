import numpy as np
import pytest

from pulseprint.evidence.bayes import TotalConflictError
from pulseprint.evidence.masses import Frame, MassFunction
from pulseprint.evidence.rules import RULES, dempster, pcr6, yager

AB = Frame(["A", "B"])
ABC = Frame(["A", "B", "C"])
ZADEH = [MassFunction.from_labels(ABC, {name: 0.9, "C": 0.1}) for name in "AB"]


def over_ab(a, b, either):
    return MassFunction.from_labels(AB, {"A": a, "B": b, ("A", "B"): either})


def random_mass(frame, rng, sets=5):
    members = rng.random((sets, len(frame))) < 0.5
    members[np.arange(sets), rng.integers(len(frame), size=sets)] = True
    members[0] = True
    return MassFunction.from_members(frame, members, rng.dirichlet(np.ones(sets)))


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        (dempster, {("C",): 1}),
        (yager, {("C",): 0.01, ("A", "B", "C"): 0.99}),
        (pcr6, {("A",): 0.486, ("B",): 0.486, ("C",): 0.028}),
    ],
)
def test_zadehs_example(rule, expected):
    result = rule(*ZADEH)
    assert result.mass.focal_sets() == pytest.approx(expected)
    assert result.conflict == pytest.approx(0.99)


def test_published_values_for_two_and_three_sources():
    def check(result, *masses):
        assert result.mass.focal_sets() == pytest.approx(over_ab(*masses).focal_sets(), abs=1e-6)

    pair = over_ab(0.6, 0.3, 0.1), over_ab(0.2, 0.3, 0.5)
    check(dempster(*pair), 0.578947, 0.355263, 0.06579)
    assert dempster(*pair).mass.pignistic()[0] == pytest.approx(0.611842, abs=1e-6)
    check(pcr6(*pair), 0.584, 0.366, 0.05)
    three = pcr6(over_ab(0.6, 0.1, 0.3), over_ab(0.5, 0.3, 0.2), over_ab(0.4, 0.1, 0.5))
    check(three, 0.743496, 0.162245, 0.094259)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("seed", range(8))
def test_rules_match_evidencelib(rule, seed):
    evidencelib = pytest.importorskip("evidencelib")
    rng = np.random.default_rng(seed)
    frame = Frame(list("ABCDE")[: 2 + seed % 4])
    peer_frame = evidencelib.Frame.dst(frame.labels)
    sources = [random_mass(frame, rng) for _ in range(2 + seed % 3)]
    peers = [
        peer_frame.mass({"|".join(labels): mass for labels, mass in each.focal_sets().items()})
        for each in sources
    ]
    result = RULES[rule](sources[0].discounted(0.8), *sources[1:])
    peers[0] = peers[0].discount(0.8)
    ours, theirs = result.mass, getattr(peers[0], rule)(*peers[1:])
    assert result.conflict == pytest.approx(peers[0].smets(*peers[1:]).conflict)
    assert ours.masses.sum() == pytest.approx(1)
    for labels, mass in ours.focal_sets().items():
        assert mass == pytest.approx(theirs["|".join(labels)])
        assert ours.belief(labels) == pytest.approx(theirs.belief("|".join(labels)))
        assert ours.plausibility(labels) == pytest.approx(theirs.plausibility("|".join(labels)))
    assert ours.pignistic() == pytest.approx([theirs.pignistic()[name] for name in frame.labels])
    assert ours.beliefs() == pytest.approx([theirs.belief(name) for name in frame.labels])


def test_total_conflict_is_an_error_under_dempster_alone():
    sources = over_ab(1, 0, 0), over_ab(0, 1, 0)
    with pytest.raises(TotalConflictError, match="total conflict"):
        dempster(*sources)
    assert yager(*sources).mass.focal_sets() == {("A", "B"): 1}
    assert pcr6(*sources).mass.focal_sets() == {("A",): 0.5, ("B",): 0.5}


def test_almost_total_conflict_keeps_its_precision():
    sources = [MassFunction.from_labels(ABC, {name: 1, "C": 1e-20}) for name in "AB"]
    assert dempster(*sources).mass.focal_sets() == {("C",): 1}


def test_a_label_is_not_split_into_letters():
    frame = Frame(["t", "u", "g", "tug"])
    mass = MassFunction.from_labels(frame, {"tug": 1})
    assert mass.focal_sets() == {("tug",): 1}
    assert (mass.belief("tug"), mass.plausibility(["t", "u", "g"])) == (1, 0)
    assert Frame("tug").labels == ("tug",)


@pytest.mark.parametrize("hypotheses", [3, 64, 65, 200])
def test_dempster_with_probabilities_is_bayes_rule_on_any_frame(hypotheses):
    rng = np.random.default_rng(hypotheses)
    frame = Frame(map(str, range(hypotheses)))
    prior, likelihood = rng.dirichlet(np.ones(hypotheses)), rng.random(hypotheses)
    evidence = MassFunction.from_possibility(frame, likelihood)
    assert evidence.plausibilities() == pytest.approx(likelihood / likelihood.max())
    posterior = dempster(MassFunction.from_probabilities(frame, prior), evidence).mass
    assert posterior.beliefs() == pytest.approx(prior * likelihood / (prior @ likelihood))


@pytest.mark.parametrize(
    ("masses", "message"),
    [
        ({"A": 0.5, "B": 0.4}, "sum to 0.9"),
        ({"A": 1.5, "B": -0.5}, "negative"),
        ({"A": np.nan}, "not a number"),
        ({(): 1}, "empty set"),
        ({"a": 1}, "did you mean 'A'"),
    ],
)
def test_faulty_masses_are_refused(masses, message):
    with pytest.raises(ValueError, match=message):
        MassFunction.from_labels(AB, masses)


@pytest.mark.parametrize("rule", RULES.values())
def test_frames_must_match(rule):
    with pytest.raises(ValueError, match="different frames"):
        rule(MassFunction.vacuous(AB), MassFunction.vacuous(ABC))


def test_pcr6_refuses_a_runaway_product():
    with pytest.raises(ValueError, match="too many"):
        pcr6(*[over_ab(0.3, 0.3, 0.4)] * 30)
