"""Random episodes, as tables of indices into a batch of pulses."""

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, IntArray
from pulseprint.pulses.batch import Labels

MODELESS_GROUPS = 4  # stands in for V1 where the pulses have no modes to draw from
MOST_GROUPS = 8


def _draw(rng: np.random.Generator, members: IntArray, keys: Array, turn: IntArray) -> IntArray:
    """For each entry of `turn`, a random member from that group, counting round the groups."""
    _, group, sizes = np.unique(keys[members], return_inverse=True, return_counts=True)
    chosen = turn % len(sizes)
    starts = np.cumsum(sizes) - sizes
    return members[np.argsort(group, kind="stable")][starts[chosen] + rng.integers(sizes[chosen])]


def changed_or_all(labels: Labels, among: BoolArray) -> BoolArray:
    """The pulses outside the reference mode, or all of `among` if there are none."""
    changed = among & ~labels.reference
    return changed if changed.any() else among


def shots(labels: Labels, queries_per_mode: int) -> int:
    """The paper's K1 = K2 × V1."""
    modes = np.unique(labels.mode[~labels.validation & ~labels.reference])
    return queries_per_mode * min(len(modes) or MODELESS_GROUPS, MOST_GROUPS)


def relation_episodes(
    rng: np.random.Generator,
    labels: Labels,
    recording: IntArray,
    queried: BoolArray,
    shape: tuple[int, int, int],
) -> IntArray:
    """Shape (episodes, 2, ways, shots): each episode's support pulses, then its queries.

    Support comes from the reference mode, and queries evenly from the other modes in `queried`.
    An emitter with no other mode gives support from one recording and queries from the rest.
    """
    episodes, ways, count = shape
    names = labels.names
    table = np.empty((episodes, len(names), 2, count), np.int32)
    for code, name in enumerate(names):
        own = labels.emitter == name
        support = np.flatnonzero(own & labels.reference & ~labels.validation)
        if not len(support):
            raise ValueError(f"emitter '{name}' has no training pulse in the reference mode")
        asked = own & queried if (own & queried).any() else own & ~labels.validation
        queries = np.flatnonzero(changed_or_all(labels, asked))
        turn = rng.integers(2**16, size=(episodes, 1))
        if labels.reference[queries].all():
            others = max(len(np.unique(recording[queries])) - 1, 1)
            first, second = turn.repeat(count, 1), turn + 1 + np.arange(count) % others
            keys: Array = recording
        else:
            first = second = turn + np.arange(count)
            keys = labels.mode
        table[:, code, 0] = _draw(rng, support, recording, first)
        table[:, code, 1] = _draw(rng, queries, keys, second)
    chosen = np.argsort(rng.random((episodes, len(names))), axis=1)[:, :ways]
    return table[np.arange(episodes)[:, None], chosen].transpose(0, 2, 1, 3)


def balanced_batches(
    rng: np.random.Generator, labels: Labels, among: BoolArray, episodes: int, count: int
) -> IntArray:
    """Shape (episodes, emitters, count): each emitter's pulses from `among`, in shuffled rounds.

    Every pulse is drawn once before any is drawn again. An emitter with none there draws on all
    of its pulses.
    """
    table = np.empty((episodes, len(labels.names), count), np.int32)
    for code, name in enumerate(labels.names):
        own = labels.emitter == name
        members = np.flatnonzero(own & among if (own & among).any() else own)
        rounds = np.tile(members, (-(-episodes * count // len(members)), 1))
        order = rng.permuted(rounds, axis=1).reshape(-1)
        table[:, code] = order[: episodes * count].reshape(episodes, count)
    return table
