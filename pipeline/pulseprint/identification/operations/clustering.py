"""Which unlabelled recordings share an emitter, by the same-emitter likelihood ratio.

Ratios need a prior, and here nobody knows how many emitters there are. The chance of a new one is
Good and Turing's (1953): the share of recordings whose emitter was heard only once.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.gaussians import mixture_weights
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.fingerprint.profiles import PROFILE, modes_of, same_mode

NEW_ODDS = (0.1, 1.0)
"""The least, since ships arrive in company. And the most, or recordings that were wrongly set apart
would be a reason to set the next apart too."""
APART = -50.0  # the log ratio of two emitters that one recording holds
SAME_RECORDING_S = 60.0


def new_weight(sizes: Sequence[int]) -> float:
    """How much likelier a new emitter is than any one of those that were heard `sizes` times."""
    once = sum(size == 1 for size in sizes)
    odds = np.clip((once + 1) / (sum(sizes) - once + 1), *NEW_ODDS)
    return max(len(sizes) * float(odds), 1.0)


def prior_weights(library: EmitterLibrary, entries: Sequence[Entry]) -> FloatArray:
    """A row an entry: a weight for each emitter, and a last for a new one.

    An emitter that was heard in the entry's mode has 1. The others share what Good and Turing's
    rule, counting modes, leaves to known emitters in new modes.
    """
    heard = library.gallery.heard
    owner, count = heard.emitter[heard.source], len(library.names)
    new = new_weight(np.bincount(heard.emitter).tolist())
    modes = np.bincount([owner[rows[0]] for rows in modes_of(heard.profiles, owner)]).tolist()
    weights = np.full((len(entries), count + 1), new)
    for row, entry in zip(weights, entries, strict=True):
        same = [same_mode(profile, heard.profiles) for profile in entry.profiles[:1]]
        known = np.isin(np.arange(count), owner[same[0]] if same else owner)
        crowd = new_weight(modes) * np.sum(~known) / max(count, 1)
        row[:-1] = np.where(known, 1, new / max(crowd, new))
    return weights


def borne_out(weights: FloatArray, log_ratios: FloatArray, unheard: BoolArray) -> FloatArray:
    """The `weights`, once the clusters of a mode have shown how many are known emitters new to it.

    Rows of `log_ratios` are clusters. This is empirical Bayes, with a prior worth two of them.
    """
    if not unheard.any():
        return weights
    known = logsumexp(log_ratios[:, unheard], axis=1) - np.log(unheard.sum())
    prior = np.array([weights[:-1][unheard].sum(), weights[-1]])
    found = mixture_weights(np.column_stack([known, np.zeros_like(known)]), 2 * prior / prior.sum())
    return weights * np.append(np.where(unheard, np.divide(*(found / prior)), 1), 1)


def posterior(log_ratios: FloatArray, weights: FloatArray) -> FloatArray:
    """A column for each emitter and a last for a new one, from log ratios to a stranger."""
    return softmax(np.pad(log_ratios, ((0, 0), (0, 1))) + np.log(weights), axis=1)


def together(entries: Sequence[Entry], others: Sequence[Entry]) -> BoolArray:
    """Which pairs were heard in one recording. A path may be used again on another day."""
    (paths, times_s), (other_paths, other_s) = (
        (np.array([e.recording for e in side], str), np.array([e.time_s for e in side]))
        for side in (entries, others)
    )
    later = np.abs(times_s[:, None] - other_s) > SAME_RECORDING_S
    return (paths[:, None] == other_paths) & ~later


def likeness(library: EmitterLibrary, entries: Sequence[Entry], clues: str) -> FloatArray:
    """For each pair of entries, the log ratio of one emitter to two."""
    ratios = np.maximum(library.likeness(entries, clues=clues), APART)
    return np.where(together(entries, entries), APART, (ratios + ratios.T) / 2)


def cluster(ratios: FloatArray, least: float | None = None) -> list[IntArray]:
    """Groups of rows, by average linkage while their mean log ratio is `least` or more.

    By default it must outweigh the prior. That depends on the groups, so joining goes on to the
    last step that is consistent with its own outcome.
    """
    if len(ratios) < 2:
        return members(np.arange(len(ratios)))
    from scipy.cluster.hierarchy import cut_tree, linkage  # slow to import

    tree = linkage((ratios.max() - ratios)[np.triu_indices(len(ratios), 1)], "average")
    steps = cut_tree(tree).T
    needed = [np.log(new_weight(np.bincount(step).tolist())) for step in steps[1:]]
    consistent = ratios.max() - tree[:, 2] >= (needed if least is None else least)
    return members(steps[1 + np.flatnonzero(consistent).max(initial=-1)])


def by_mode(entries: Sequence[Entry]) -> list[list[Entry]]:
    """By their main waveform. The longest pulses come first, since they tell the most."""
    profiles = np.concatenate([np.zeros(0, PROFILE), *(entry.profiles[:1] for entry in entries)])
    modes = modes_of(profiles, np.zeros(len(entries), int))
    modes.sort(key=lambda rows: -profiles["width_s"][rows[0]])
    return [[entries[at] for at in rows] for rows in modes]


def in_mode(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """Those of `others` that have the entry's main waveform."""
    return [other for other in others if same_mode(entry.profiles[0], other.profiles).any()]
