"""What the fusion centre tells its operator about each track."""

import numpy as np

from pulseprint.evidence.bayes import normalised, relative
from pulseprint.evidence.masses import Frame, MassFunction
from pulseprint.evidence.rules import RULES, Combination
from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.scenario import Scenario
from pulseprint.fusion.track_evidence import Key, Posterior, TrackEvidence

DECLARED = ("class", "category")  # the quantities whose masses are on sets of classes
MOST_LEVELS = 6  # of one source's possibility, which keeps combinations small
LEAST_HEARD = 0.5  # reports
LEAST_CAPTURES, LEAST_SHARE = 3, 0.25  # of an unexpected emitter on a track, for it to count


def verdicts(evidence: TrackEvidence, scenario: Scenario) -> dict[str, Array]:
    """The class, category and identity of every track, as columns.

    Under Dempster's rule the probabilities are Bayes', which is that rule with the prior as one
    more source. Under the other rules they are pignistic, weighted by the prior.
    """
    posterior = evidence.posterior()
    by_class = posterior.hypotheses @ evidence.hypotheses.membership + 1e-300
    known = by_class[:, :-1] / by_class[:, :-1].sum(axis=1, keepdims=True)
    misfit = by_class[:, -1]
    if scenario.rule != "dempster":
        combined = _combined(evidence, scenario, np.arange(len(evidence)))
        pignistic = np.reshape([each.mass.pignistic() for each in combined], known.shape)
        known, misfit = normalised(np.log(pignistic * scenario.classes.priors + 1e-300)), 0 * misfit
    names, hypotheses = scenario.classes.names, evidence.hypotheses
    classes = _answer(names, known, misfit, scenario.declare_at)
    categories = _answer(
        hypotheses.categories, known @ hypotheses.in_category, misfit, scenario.declare_at
    )
    return {
        "class": classes,
        **{f"p_{name}": known[:, at] for at, name in enumerate(names)},
        "unknown_probability": misfit,
        "category": categories,
        **_identity(evidence, scenario, posterior),
        "emitter_count": _emitter_count(evidence, posterior),
    }


def declarations(
    evidence: TrackEvidence,
    scenario: Scenario,
    numbers: IntArray,
    last_times: FloatArray,
    hits: IntArray,
    rows: IntArray,
) -> dict[str, Array]:
    """The full declaration of the tracks at `rows`, as columns.

    `hits` counts each sensor's plots on each track. Belief and plausibility are over the known
    classes, so for a track that fits none they are 0 and 1.
    """
    hypotheses, names = evidence.hypotheses, scenario.classes.names
    said = {name: column[rows] for name, column in verdicts(evidence, scenario).items()}
    known, misfit = np.column_stack([said[f"p_{n}"] for n in names]), said["unknown_probability"]
    combined = _combined(evidence, scenario, rows)
    support = {}
    groupings = {"": np.eye(len(names), dtype=bool), "category_": hypotheses.in_category}
    for prefix, grouping in groupings.items():
        by_group = known @ grouping
        probability = np.where(misfit > 0.5, misfit, by_group.max(axis=1))
        bounds = np.tile([0.0, 1.0], (len(rows), 1))
        for at in np.flatnonzero(misfit <= 0.5):
            bounds[at] = combined[at].mass.interval(grouping[:, by_group[at].argmax()])
        support[f"{prefix}probability"] = probability
        support[f"{prefix}belief"] = np.minimum(bounds[:, 0], probability)
        support[f"{prefix}plausibility"] = np.clip(bounds[:, 1], probability, 1)
    answers = np.where(misfit > 0.5, len(names), known.argmax(axis=1))
    shares = _shares(evidence, hits[rows], rows, answers)
    return {
        "track": numbers[rows],
        "first_time": evidence.first_time[rows],
        "time": last_times[rows],
        "class": said.pop("class"),
        **{name: support.pop(name) for name in ("probability", "belief", "plausibility")},
        "conflict": np.array([each.conflict for each in combined], dtype=float),
        **{f"share_{name}": shares[:, at] for at, name in enumerate(scenario.sensors)},
        "category": said.pop("category"),
        **support,
        **said,
    }


def _answer(
    labels: list[str], probabilities: FloatArray, misfit: FloatArray, least: float
) -> Array:
    best = probabilities.argmax(axis=1)
    best[probabilities[np.arange(len(best)), best] < least] = -1
    best[misfit > 0.5] = -2
    return np.array([*labels, UNKNOWN, UNDECIDED], dtype=object)[best]


def _identity(
    evidence: TrackEvidence, scenario: Scenario, posterior: Posterior
) -> dict[str, Array]:
    """Which platform each track is, once something has been heard from it."""
    hypotheses, named = evidence.hypotheses, posterior.named
    weights = [each.weight for key, each in evidence.channels.items() if key[1] == "emitter"]
    if not weights:
        nobody = np.array([UNDECIDED] * len(evidence), dtype=object)
        return {"identity": nobody, "identity_probability": np.zeros(len(evidence))}
    best = named.row_maxima(posterior.hypotheses[:, ~hypotheses.is_pool].sum(axis=1))
    answer = np.full(len(best), UNKNOWN, dtype=object)
    leading = named.where(named.values == best[named.rows])
    answer[leading.rows] = [hypotheses.platforms[at] for at in leading.columns]
    heard = np.sum(weights, axis=0) > LEAST_HEARD
    return {
        "identity": np.where(heard & (best >= scenario.name_at), answer, UNDECIDED),
        "identity_probability": np.minimum(best, 1) * heard,
    }


def _emitter_count(evidence: TrackEvidence, posterior: Posterior) -> IntArray:
    """The emitters heard from each track.

    One that the track is not thought to carry may be a neighbour's, or mistaken for another, so it
    counts only if it is heard often.
    """
    captures, hypotheses = evidence.captures, evidence.hypotheses
    if not len(captures):
        return np.zeros(len(evidence), dtype=int)
    tracks, total = captures.rows, captures.row_sums(len(evidence))
    own = hypotheses.own.take(captures.columns)
    carriers = posterior.named.at(tracks[own.rows], own.columns, np.zeros(len(own)))
    expected = (posterior.hypotheses[tracks] * hypotheses.usual.T[captures.columns]).sum(axis=1)
    expected += own.holding(carriers).row_sums(len(captures))
    often = np.maximum(LEAST_CAPTURES, LEAST_SHARE * total[tracks])
    counted = captures.values >= np.where(expected > 0.5, LEAST_HEARD, often)
    return np.maximum(np.bincount(tracks[counted], minlength=len(evidence)), total > 0)


def _class_likelihood(
    evidence: TrackEvidence, sensor: int | None, declared: bool = True
) -> FloatArray:
    """Of each class and of none, by one sensor's reports alone, or by the tracker's for None."""

    def wanted(key: Key) -> bool:
        return key[0] == sensor and (declared or key[1] not in DECLARED)

    hypotheses, said = evidence.hypotheses, evidence.likelihood(wanted, sensor is None)
    scores, own = said.scores.copy(), said.platforms
    pools = hypotheses.pool[own.columns]
    gains = np.expm1(np.minimum(own.values, 600)) / hypotheses.size[pools]
    scores += np.log1p(own.holding(gains).grouped(hypotheses.pool, scores.shape))
    within = hypotheses.membership * hypotheses.prior[:, None]
    return relative(scores) @ (within / within.sum(axis=0))


def _combined(evidence: TrackEvidence, scenario: Scenario, rows: IntArray) -> list[Combination]:
    """The scenario's rule, over each track's sources."""
    try:
        return [RULES[scenario.rule](*sources) for sources in _sources(evidence, rows)]
    except ValueError as error:
        cause = f"{scenario.rule} cannot combine these sensors: {error}"
        raise InputError("rule", cause) from error


def _sources(evidence: TrackEvidence, rows: IntArray) -> list[list[MassFunction]]:
    """For each track: what the tracker and each sensor measured, and what each last declared."""
    hypotheses = evidence.hypotheses
    frame = Frame(hypotheses.library.names)
    sources: list[list[MassFunction]] = [[] for _ in rows]
    for sensor in [None, *sorted({key[0] for key in evidence.channels})]:
        possible = _class_likelihood(evidence, sensor, declared=False)[rows, :-1]
        possible /= possible.max(axis=1, keepdims=True)
        floor = np.sort(possible, axis=1)[:, -min(MOST_LEVELS, len(frame)), None]
        for own, degrees in zip(sources, np.maximum(possible, floor + 1e-12), strict=True):
            if degrees.min() < 1 - 1e-9:
                own.append(MassFunction.from_possibility(frame, degrees))
    for (_, name, _), channel in evidence.channels.items():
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


def _shares(
    evidence: TrackEvidence, hits: IntArray, rows: IntArray, answers: IntArray
) -> FloatArray:
    """Each sensor's share of the evidence on class: how far it alone would move the prior, in nats.

    A share is negative if the sensor alone makes the answer less probable, and their sizes sum to
    1. The tracker's part goes to the sensors that gave it plots.
    """
    prior = evidence.hypotheses.prior @ evidence.hypotheses.membership

    def information(sensor: int | None) -> FloatArray:
        likelihood = _class_likelihood(evidence, sensor)[rows]
        gain = likelihood / (likelihood @ prior)[:, None]
        nats = np.maximum((prior * gain * np.log(gain)).sum(axis=1), 0)
        return np.where(gain[np.arange(len(rows)), answers] < 1, -nats, nats)

    nats = (information(None)[:, None] + 1e-9) * hits / np.maximum(hits.sum(axis=1), 1)[:, None]
    for sensor in {key[0] for key in evidence.channels}:
        nats[:, sensor] += information(sensor)
    return nats / (np.abs(nats).sum(axis=1, keepdims=True) + 1e-300)
