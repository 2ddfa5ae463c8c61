"""The one evaluator: any method, on simulated or recorded pulses."""

from typing import Any

import numpy as np

from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.files.arrays import Array, FloatArray, IntArray, TextArray
from pulseprint.identification.episodes import balanced_batches
from pulseprint.identification.method import Method, Model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.shards import standing_alone

SUPPORT_POOL = 100  # reference pulses of each emitter that test episodes draw on


def one_vote_each(scores: FloatArray) -> IntArray:
    """Shape (pulses, emitters): a one at each pulse's highest score."""
    return np.eye(scores.shape[1], dtype=np.int32)[scores.argmax(1)]


def votes_record(votes: IntArray, names: TextArray, truth: Labels) -> dict[str, Array]:
    """The fields of `scoring.Votes`, as a job stores them."""
    return {"votes": votes, "names": names, "emitter": truth.emitter, "mode": truth.mode}


def _checked(method: Method, scores: Any, shape: tuple[int, ...]) -> FloatArray:
    scores, name = np.asarray(scores, float), type(method).__name__
    if scores.shape != shape:
        raise ValueError(
            f"{name} gave scores of shape {scores.shape}, but {shape} is expected: "
            "a row for each pulse and a column for each emitter"
        )
    if np.isnan(scores).any():
        raise ValueError(f"{name} gave scores that are NaN")
    return scores


def draw_episodes(
    known: Labels, test: Labels, settings: EvaluationSettings, seed: int
) -> tuple[IntArray, IntArray, IntArray]:
    """A pool of reference pulses, each episode's support from that pool, and its queries."""
    rng, size = np.random.default_rng(seed), (settings.episodes, settings.shots)
    pool = np.unique(balanced_batches(rng, known, known.reference, 1, SUPPORT_POOL))
    supports, queries = (
        balanced_batches(rng, labels, np.ones(len(labels), bool), *size)
        for labels in (known.take(pool), test)
    )
    return pool, supports, rng.permuted(queries.reshape(size[0], -1), axis=1)


def evaluate(
    method: Method,
    model: Model,
    known: tuple[Pulses, Labels],
    test: tuple[Pulses, Labels],
    settings: EvaluationSettings,
    seed: int,
) -> IntArray:
    """Shape (test pulses, emitters): how often each pulse was given each name.

    A method that is not `episodic` answers the same in every episode, so each pulse is scored
    once. The method sees no test label, and gets the pulses in random order.
    """
    (heard, labels), (pulses, truth) = known, test
    emitters = len(labels.names)
    order = np.random.default_rng(seed).permutation(len(pulses))
    place = np.argsort(order)
    pulses = standing_alone(pulses.take(order))
    asks = getattr(method, "episodic", False)
    if not (asks if settings.episodic is None else settings.episodic):
        scores = method.score(method.enroll(model, heard, labels), pulses)
        return one_vote_each(_checked(method, scores, (len(pulses), emitters)))[place]

    pool, supports, queries = draw_episodes(labels, truth, settings, seed)
    heard, labels = heard.take(pool), labels.take(pool)
    if at_once := getattr(method, "score_episodes", None):
        scores = at_once(model, heard, supports, pulses, place[queries])
    else:
        libraries = (
            method.enroll(model, heard.take(support), labels.take(support))
            for support in supports.reshape(len(supports), -1)
        )
        episodes = zip(libraries, place[queries], strict=True)
        scores = np.array([method.score(library, pulses.take(few)) for library, few in episodes])
    votes = np.zeros((len(pulses), emitters), np.int32)
    np.add.at(votes, (queries, _checked(method, scores, (*queries.shape, emitters)).argmax(2)), 1)
    return votes
