"""Mass functions on a finite frame, and the belief, plausibility and probability they imply."""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pulseprint.files.arrays import Array, BoolArray, FloatArray
from pulseprint.files.reading import did_you_mean, quoted

SUM_TOLERANCE = 1e-6

Subset = str | Iterable[str]  # a lone string is one label, never its letters


class Frame:
    """The hypotheses, exactly one of which is true."""

    def __init__(self, labels: Iterable[str]) -> None:
        self.labels = _as_labels(labels)
        self._positions = {label: at for at, label in enumerate(self.labels)}
        if not self.labels or len(self._positions) < len(self.labels):
            raise ValueError("a frame needs at least one label, and none of them twice")

    def __len__(self) -> int:
        return len(self.labels)

    def members(self, subset: Subset) -> BoolArray:
        """Which hypotheses are in `subset`."""
        members = np.zeros(len(self), dtype=bool)
        for label in _as_labels(subset):
            if label not in self._positions:
                raise ValueError(f"{quoted(label)} is unknown{did_you_mean(label, self.labels)}")
            members[self._positions[label]] = True
        return members


class MassFunction:
    """Positive masses, summing to one, on distinct non-empty subsets of a frame.

    `bits` is (focal sets, words) of uint64, a bit a hypothesis. The constructor trusts its
    arguments; the class methods check theirs.
    """

    __slots__ = ("bits", "frame", "masses")

    def __init__(self, frame: Frame, bits: Array, masses: FloatArray) -> None:
        self.frame = frame
        self.bits = bits
        self.masses = masses

    @classmethod
    def from_members(cls, frame: Frame, members: ArrayLike, masses: ArrayLike) -> Self:
        """From truth values of shape (sets, hypotheses) and a mass a set. Repeated sets add up."""
        members, masses = np.asarray(members, dtype=bool), np.asarray(masses, dtype=float)
        if masses.ndim != 1 or members.shape != (len(masses), len(frame)):
            raise ValueError(f"expected members of shape ({masses.size}, {len(frame)})")
        if not (masses >= 0).all():
            raise ValueError("a mass is negative or not a number")
        if abs(masses.sum() - 1) > SUM_TOLERANCE:
            raise ValueError(f"masses sum to {masses.sum():.7g}, not to 1")
        members, masses = members[masses > 0], masses[masses > 0]
        if not members.any(axis=1).all():
            raise ValueError("the empty set cannot have mass")
        bits = _packed(members)
        distinct, which = np.unique(bits.view(f"V{bits.shape[1]}").ravel(), return_inverse=True)
        words = distinct.view(np.uint64).reshape(len(distinct), -1)
        return cls(frame, words, np.bincount(which, masses) / masses.sum())

    @classmethod
    def from_labels(cls, frame: Frame, masses: Mapping[Subset, float]) -> Self:
        """From a mapping such as `{"tug": 0.6, ("tug", "ferry"): 0.4}`."""
        members = np.array([frame.members(subset) for subset in masses]).reshape(-1, len(frame))
        return cls.from_members(frame, members, list(masses.values()))

    @classmethod
    def from_probabilities(cls, frame: Frame, probabilities: ArrayLike) -> Self:
        """A Bayesian mass function: all mass is on single hypotheses."""
        return cls.from_members(frame, np.eye(len(frame), dtype=bool), probabilities)

    @classmethod
    def from_possibility(cls, frame: Frame, possibility: ArrayLike) -> Self:
        """Nested sets that make each hypothesis as plausible as it is possible, the best fully.

        Given likelihoods, this is Shafer's belief function for statistical evidence.
        """
        degrees = np.asarray(possibility, dtype=float)
        if not (degrees >= 0).all() or not 0 < degrees.max() < np.inf:
            raise ValueError("possibilities must be finite, not negative, and not all zero")
        if degrees.shape != (len(frame),):
            raise ValueError(f"expected {len(frame)} possibilities")
        levels = np.array(sorted({0.0, *degrees.tolist()}))
        bits = _packed(degrees >= levels[1:, None]).view(np.uint64)
        return cls(frame, bits, (levels[1:] - levels[:-1]) / levels[-1])

    @classmethod
    def vacuous(cls, frame: Frame) -> Self:
        """Total ignorance: all mass is on the whole frame."""
        return cls.from_members(frame, np.ones((1, len(frame))), [1.0])

    def __repr__(self) -> str:
        return f"MassFunction({self.focal_sets()})"

    @property
    def members(self) -> BoolArray:
        """Which hypotheses each focal set holds, as (focal sets, hypotheses)."""
        octets = self.bits.view(np.uint8)
        return np.unpackbits(octets, axis=1, count=len(self.frame), bitorder="little").view(bool)

    def focal_sets(self) -> dict[tuple[str, ...], float]:
        """Each focal set, as labels in the frame's order, with its mass."""
        labels = np.array(self.frame.labels, dtype=object)
        sets = [tuple(labels[row]) for row in self.members]
        return dict(zip(sets, self.masses.tolist(), strict=True))

    def interval(self, inside: BoolArray) -> tuple[float, float]:
        """The belief in the hypotheses that are marked `inside`, and their plausibility."""
        members = self.members
        return float(self.masses @ ~(members @ ~inside)), float(self.masses @ (members @ inside))

    def belief(self, subset: Subset) -> float:
        """The mass that implies `subset`."""
        return self.interval(self.frame.members(subset))[0]

    def plausibility(self, subset: Subset) -> float:
        """The mass that does not rule `subset` out."""
        return self.interval(self.frame.members(subset))[1]

    def beliefs(self) -> FloatArray:
        """The belief in each single hypothesis."""
        members = self.members
        return (self.masses * (members.sum(axis=1) == 1)) @ members

    def plausibilities(self) -> FloatArray:
        """The plausibility of each single hypothesis: this evidence as a Bayesian likelihood."""
        return self.masses @ self.members

    def pignistic(self) -> FloatArray:
        """Probabilities to decide by: each set's mass is shared equally among its members."""
        members = self.members
        return (self.masses / members.sum(axis=1)) @ members

    def discounted(self, reliability: float) -> Self:
        """Keep a share `reliability` of each mass, and move the rest to the whole frame."""
        if not 0 <= reliability <= 1:
            raise ValueError(f"a reliability is from 0 to 1, not {reliability}")
        members = np.vstack([self.members, np.ones(len(self.frame), dtype=bool)])
        masses = np.append(reliability * self.masses, 1 - reliability)
        return self.from_members(self.frame, members, masses)


def _packed(members: BoolArray) -> Array:
    """Each row as bytes, padded to whole words."""
    padded = np.zeros((len(members), -(-members.shape[1] // 64) * 64), dtype=bool)
    padded[:, : members.shape[1]] = members
    return np.packbits(padded, axis=1, bitorder="little")


def _as_labels(subset: Subset) -> tuple[str, ...]:
    return (subset,) if isinstance(subset, str) else tuple(subset)
