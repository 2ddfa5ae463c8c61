"""What the fusion centre tells its operator about each track."""

import numpy as np

from pulseprint.evidence.bayes import normalised, relative
from pulseprint.evidence.masses import Frame, MassFunction
from pulseprint.evidence.rules import RULES
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.fusion.dossiers import Dossiers, Key
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.scenario import Scenario
from pulseprint.tracking.tracks import Tracks

DECLARED = ("class", "category")  # the quantities whose masses are on sets of classes
MOST_LEVELS = 6  # of one source's possibility, which keeps combinations small
LEAST_HEARD = 0.5  # reports
LEAST_CAPTURES, LEAST_SHARE = 3, 0.25  # of an unexpected emitter on a track, for it to count


def verdicts(dossiers: Dossiers, scenario: Scenario) -> dict[str, Array]:
    """The class, category and identity of every track, as columns."""
    posterior = dossiers.posterior(dossiers.values())
    by_class = posterior @ dossiers.hypotheses.membership
    known = by_class[:, :-1] / by_class[:, :-1].sum(axis=1, keepdims=True)
    return {
        **_decided(dossiers, scenario, known, by_class[:, -1]),
        **_identity(dossiers, scenario, posterior),
        "emitter_count": _emitter_count(dossiers, posterior),
    }


def declarations(
    dossiers: Dossiers, scenario: Scenario, tracks: Tracks, rows: IntArray
) -> dict[str, Array]:
    """The full declaration of the tracks at `rows`, as columns.

    Under Dempster's rule the probabilities are Bayes', which is that rule with the prior as one
    more source. Under the other rules they are pignistic, weighted by the prior.
    """
    hypotheses, priors = dossiers.hypotheses, scenario.classes.priors
    said = {name: column[rows] for name, column in verdicts(dossiers, scenario).items()}
    known = np.column_stack([said[f"p_{name}"] for name in scenario.classes.names])
    try:
        combined = [RULES[scenario.rule](*sources) for sources in _sources(dossiers, rows)]
    except ValueError as error:
        raise InputError(
            "rule", f"{scenario.rule} cannot combine these sensors: {error}"
        ) from error
    if scenario.rule != "dempster":
        pignistic = np.reshape([each.mass.pignistic() for each in combined], known.shape)
        known = normalised(np.log(pignistic * priors + 1e-300))
        said |= _decided(dossiers, scenario, known, np.zeros(len(rows)))

    support = {}
    groupings = {"": np.eye(len(priors), dtype=bool), "category_": hypotheses.in_category}
    for prefix, grouping in groupings.items():
        by_group = known @ grouping
        probability = by_group.max(axis=1)
        bounds = np.zeros((len(rows), 2))
        for at, (each, group) in enumerate(zip(combined, by_group.argmax(axis=1), strict=True)):
            subset = np.array(each.mass.frame.labels)[grouping[:, group]].tolist()
            bounds[at] = each.mass.belief(subset), each.mass.plausibility(subset)
        support[f"{prefix}probability"] = probability
        support[f"{prefix}belief"] = np.minimum(bounds[:, 0], probability)
        support[f"{prefix}plausibility"] = np.clip(bounds[:, 1], probability, 1)
    shares = _shares(dossiers, tracks.hits)[rows]
    return {
        "track": tracks.number[rows],
        "first_time": dossiers.first_time[rows],
        "time": tracks.time[rows],
        "class": said.pop("class"),
        **{name: support.pop(name) for name in ("probability", "belief", "plausibility")},
        "conflict": np.array([each.conflict for each in combined], dtype=float),
        "category": said.pop("category"),
        **support,
        **said,
        **{f"share_{name}": shares[:, at] for at, name in enumerate(scenario.sensors)},
    }


def _decided(
    dossiers: Dossiers, scenario: Scenario, known: FloatArray, misfit: FloatArray
) -> dict[str, Array]:
    """Answers from the probabilities of the known classes, and that of none of them."""
    names, hypotheses = scenario.classes.names, dossiers.hypotheses
    answers = [
        np.where(misfit > 0.5, UNKNOWN, _answer(labels, probabilities, scenario.declare_at))
        for labels, probabilities in (
            (names, known),
            (hypotheses.categories, known @ hypotheses.in_category),
        )
    ]
    return {
        "class": answers[0],
        **{f"p_{name}": known[:, at] for at, name in enumerate(names)},
        "unknown_probability": misfit,
        "category": answers[1],
    }


def _answer(labels: list[str], probabilities: FloatArray, least: float) -> Array:
    best = np.where(probabilities.max(axis=1) >= least, probabilities.argmax(axis=1), -1)
    return np.array([*labels, UNDECIDED], dtype=object)[best]


def _identity(dossiers: Dossiers, scenario: Scenario, posterior: FloatArray) -> dict[str, Array]:
    """Which platform each track is, once something has been heard from it."""
    platforms = dossiers.hypotheses.platforms
    unlisted, named = np.split(posterior, [posterior.shape[1] - len(platforms)], axis=1)
    probabilities = np.column_stack([named, unlisted.sum(axis=1)])
    weights = [each.weight for key, each in dossiers.channels.items() if key[1] == "emitter"]
    heard = np.sum(weights, axis=0) > LEAST_HEARD
    answer = _answer([*platforms, UNKNOWN], probabilities, scenario.name_at)
    return {
        "identity": np.where(heard, answer, UNDECIDED),
        "identity_probability": probabilities.max(axis=1) * heard,
    }


def _emitter_count(dossiers: Dossiers, posterior: FloatArray) -> IntArray:
    """The emitters heard from each track.

    One that the track is not thought to carry may be a neighbour's, or mistaken for another, so it
    counts only if it is heard often.
    """
    captures, heard = dossiers.captures, dossiers.hypotheses.heard
    expected = posterior @ (heard >= heard.max(axis=1, keepdims=True) / 2) > 0.5
    often = np.maximum(LEAST_CAPTURES, LEAST_SHARE * captures.sum(axis=1, keepdims=True))
    counted = (captures >= np.where(expected, LEAST_HEARD, often)).sum(axis=1)
    return np.maximum(counted, captures.any(axis=1))


def _class_scores(dossiers: Dossiers, sensor: int | None, declared: bool = True) -> FloatArray:
    """The classes' log-likelihoods by one sensor's reports alone, or by the tracker's for None."""

    def wanted(key: Key) -> bool:
        return key[0] == sensor and (declared or key[1] not in DECLARED)

    hypotheses, kinematics = dossiers.hypotheses, sensor is None
    scores = dossiers.log_likelihood(dossiers.values(wanted, kinematics), kinematics)
    within = hypotheses.membership * hypotheses.prior[:, None]
    return np.log(relative(scores) @ (within / within.sum(axis=0)))[:, :-1]


def _sources(dossiers: Dossiers, rows: IntArray) -> list[list[MassFunction]]:
    """For each track: what the tracker and each sensor measured, and what each last declared."""
    hypotheses = dossiers.hypotheses
    frame = Frame(hypotheses.library.names)
    sources: list[list[MassFunction]] = [[] for _ in rows]
    for sensor in [None, *sorted({key[0] for key in dossiers.channels})]:
        possible = relative(_class_scores(dossiers, sensor, declared=False)[rows])
        floor = np.sort(possible, axis=1)[:, -min(MOST_LEVELS, len(frame)), None]
        for own, degrees in zip(sources, np.maximum(possible, floor + 1e-12), strict=True):
            if degrees.min() < 1 - 1e-9:
                own.append(MassFunction.from_possibility(frame, degrees))
    for (_, name, _), channel in dossiers.channels.items():
        if name in DECLARED:
            trust = np.minimum(channel.trust(), 1 - 1e-12)  # so that conflict is never total
            for own, latest, weight in zip(sources, channel.latest[rows], trust[rows], strict=True):
                if latest is not None:
                    sets = (
                        latest.sets @ hypotheses.in_category.T if name != "class" else latest.sets
                    )
                    own.append(
                        MassFunction.from_members(frame, sets, latest.masses).discounted(weight)
                    )
    return [own or [MassFunction.vacuous(frame)] for own in sources]


def _shares(dossiers: Dossiers, hits: IntArray) -> FloatArray:
    """Each sensor's share of the evidence: how far it alone would move the prior, in nats.

    The tracker's part goes to the sensors that gave it plots.
    """
    prior = dossiers.hypotheses.library.priors

    def information(sensor: int | None) -> FloatArray:
        alone = normalised(np.log(prior) + _class_scores(dossiers, sensor))
        return np.maximum((alone * np.log(alone / prior)).sum(axis=1), 0)

    nats = (information(None)[:, None] + 1e-9) * hits / hits.sum(axis=1, keepdims=True)
    for sensor in {key[0] for key in dossiers.channels}:
        nats[:, sensor] += information(sensor)
    return nats / nats.sum(axis=1, keepdims=True)
