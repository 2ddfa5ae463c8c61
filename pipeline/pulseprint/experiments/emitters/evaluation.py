"""The one evaluator: any method, on simulated or recorded pulses."""

from typing import Any

import numpy as np

from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.episodes import balanced_batches
from pulseprint.identification.method import Method, Model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.shards import described, standing_alone

SUPPORT_POOL = 100  # reference pulses of each emitter that test episodes draw on


def one_vote_each(scores: FloatArray) -> IntArray:
    """Shape (pulses, emitters): a one at each pulse's highest score."""
    return np.eye(scores.shape[1], dtype=np.int32)[scores.argmax(1)]


def _scores(method: Method, library: Any, pulses: Pulses, emitters: int) -> FloatArray:
    scores = np.asarray(method.score(library, standing_alone(pulses)), float)
    name = type(method).__name__
    if scores.shape != (len(pulses), emitters):
        raise ValueError(
            f"{name}.score gave shape {scores.shape}, but ({len(pulses)}, {emitters}) is expected: "
            "a row for each pulse and a column for each emitter"
        )
    if np.isnan(scores).any():
        raise ValueError(f"{name}.score gave NaN")
    return scores


def draw_episodes(
    known: Labels, test: Labels, settings: EvaluationSettings, seed: int
) -> tuple[IntArray, IntArray, IntArray]:
    """A pool of reference pulses, each episode's support from that pool, and its queries."""
    rng, size = np.random.default_rng(seed), (settings.episodes, settings.shots)
    pool = np.unique(balanced_batches(rng, known, known.reference, 1, SUPPORT_POOL))
    supports, queries = (
        balanced_batches(rng, labels, np.ones(len(labels), bool), *size).reshape(size[0], -1)
        for labels in (known.take(pool), test)
    )
    return pool, supports, rng.permuted(queries, axis=1)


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
    votes = np.zeros((len(pulses), emitters), np.int32)
    if not getattr(method, "episodic", False):
        order = np.random.default_rng(seed).permutation(len(pulses))
        library = method.enroll(model, heard, labels)
        votes[order] = one_vote_each(_scores(method, library, pulses.take(order), emitters))
        return votes

    pool, supports, queries = draw_episodes(labels, truth, settings, seed)
    heard, labels = heard.take(pool), labels.take(pool)
    if embed := getattr(method, "embed", None):
        heard = described(heard, embed(model, heard))
        pulses = described(pulses, embed(model, standing_alone(pulses)))
    for support, asked in zip(supports, queries, strict=True):
        library = method.enroll(model, heard.take(support), labels.take(support))
        scores = _scores(method, library, pulses.take(asked), emitters)
        np.add.at(votes, (asked, scores.argmax(1)), 1)
    return votes
