"""Which unlabelled recordings share an emitter, by the same-emitter likelihood ratio.

Ratios need a prior, and here nobody knows how many emitters there are. The chance of a new one is
Good and Turing's (1953): the share of recordings whose emitter was heard only once.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.fingerprint.profiles import same_mode

LEAST_NEW_ODDS = 0.1  # however long no new emitter has come, since ships arrive in company
APART = -50.0  # the log ratio of two emitters that one recording holds
KINDRED = -1.0  # the log ratio above which two modes may be one emitter's
SAME_RECORDING_S = 60.0


def new_weight(sizes: Sequence[int]) -> float:
    """How much likelier a new emitter is than any one of those with `sizes` recordings."""
    once = sum(size == 1 for size in sizes)
    odds = max((once + 1) / (sum(sizes) - once + 1), LEAST_NEW_ODDS)
    return max(len(sizes) * odds, 1.0)


def new_weight_in(library: EmitterLibrary) -> float:
    return new_weight(list(Counter(entry.emitter for entry in library.entries).values()))


def posterior(library: EmitterLibrary, log_ratios: FloatArray) -> FloatArray:
    """A column for each emitter and a last for a new one, from log ratios to a stranger."""
    new = np.log(new_weight_in(library))
    return softmax(np.pad(log_ratios, ((0, 0), (0, 1)), constant_values=new), axis=1)


def together(entries: Sequence[Entry], others: Sequence[Entry]) -> BoolArray:
    """Which pairs were heard in one recording. A path may be used again on another day."""
    (paths, times_s), (other_paths, other_s) = (
        (np.array([e.recording for e in side], str), np.array([e.time_s for e in side]))
        for side in (entries, others)
    )
    later = np.abs(times_s[:, None] - other_s) > SAME_RECORDING_S
    return (paths[:, None] == other_paths) & ~later


def likeness(library: EmitterLibrary, entries: Sequence[Entry], hardware_only: bool) -> FloatArray:
    """For each pair of entries, the log ratio of one emitter to two."""
    ratios = np.maximum(library.likeness(entries, hardware_only=hardware_only), APART)
    return np.where(together(entries, entries), APART, (ratios + ratios.T) / 2)


def cluster(ratios: FloatArray, least: float = 0.0) -> list[IntArray]:
    """Groups of rows, by average linkage while their mean log ratio outweighs the prior.

    The prior depends on the groups, so joining goes on to the last step that is consistent with
    its own outcome, and has a log ratio of `least` or more.
    """
    if len(ratios) < 2:
        return members(np.arange(len(ratios)))
    from scipy.cluster.hierarchy import cut_tree, linkage  # slow to import

    tree = linkage((ratios.max() - ratios)[np.triu_indices(len(ratios), 1)], "average")
    steps = cut_tree(tree).T
    needed = [np.log(new_weight(np.bincount(step).tolist())) for step in steps[1:]]
    consistent = ratios.max() - tree[:, 2] >= np.maximum(needed, least)
    return members(steps[1 + np.flatnonzero(consistent).max(initial=-1)])


def in_mode(entry: Entry, others: Sequence[Entry]) -> list[Entry]:
    """Those of `others` that have the entry's main waveform."""
    return [other for other in others if same_mode(entry.profiles[0], other.profiles).any()]


def kindred(groups: Sequence[Sequence[Entry]], ratios: FloatArray) -> list[int]:
    """A number for each group, shared by groups in different modes that may be one emitter.

    It is for learning how units vary, and errs towards joining. One emitter that is taken for two
    teaches that sisters are identical, and then nothing can be named; the reverse does little harm.
    """
    number, held = list(range(len(groups))), [list(group) for group in groups]
    pairs = np.argwhere(np.triu(ratios > KINDRED, 1))
    for pair in pairs[np.argsort(-ratios[tuple(pairs.T)], kind="stable")].tolist():
        first, second = (number[at] for at in pair)
        if not any(in_mode(entry, held[first]) for entry in held[second]):
            held[first] += held[second]
            number = [first if each == second else each for each in number]
    return number
