"""All that is learned about a library's emitters together: their families, and their steadiness."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.family import Family, learn
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.fingerprint.parameters import STEPS, Steadiness, Values
from pulseprint.identification.fingerprint.profiles import edge_durations
from pulseprint.identification.fingerprint.scoring import Enrolled
from pulseprint.identification.fingerprint.terms import REACH, RIPPLE_DELAYS_S, Edge, Reference
from pulseprint.identification.method import Model

# Ratios of edges' durations.
SAME_EDGES = 4.0  # of one emitter's recordings: a receiver or a short pulse can do that much
SAME_FAMILY = 1.6  # of two emitters that are neighbours in a family
COVERED = 2.5  # of an emitter and a family whose splines still suit it
MOST_LEARNED = (40, 12)  # emitters of a family, and profiles of each, that it is learned from


@dataclass(frozen=True)
class Heard:
    """Recordings of emitters. `profiles` and `source` have a row a mode of a recording.

    `source` indexes the other arrays, which have a row an emitter in a recording.
    """

    profiles: Array
    source: IntArray
    emitter: IntArray
    parameters: Values

    @cached_property
    def transmitters(self) -> tuple[list[IntArray], FloatArray]:
        """Each emitter's profiles of like edges, with the log durations that the widest show."""
        durations = np.log(edge_durations(self.profiles))
        groups, typical = [], []
        for left in members(self.emitter[self.source]):
            while len(left):
                widths_s = self.profiles["width_s"][left]
                widest = durations[left[widths_s > widths_s.max() / 2]]
                centre = widest[np.argsort(widest.sum(axis=1))[len(widest) // 2]]
                same = np.abs(durations[left] - centre).max(axis=1) < np.log(SAME_EDGES)
                groups.append(left[same])
                typical.append(np.median(widest[np.abs(widest - centre).max(axis=1) < 1], axis=0))
                left = left[~same]
        return groups, np.reshape(typical, (-1, 2))


@dataclass(frozen=True)
class Population:
    families: tuple[Family, ...]
    steadiness: tuple[Steadiness, ...]  # of each family's settings

    @classmethod
    def learn(cls, heard: Heard) -> "Population":
        return cls((), ()).covering(heard)

    def covering(self, heard: Heard, teach: bool = True, within: float = COVERED) -> "Population":
        """With a new family for any emitters that suit none of these.

        Without `teach` the labels are not trusted, and a new family keeps its priors.
        """
        groups, durations = heard.transmitters
        left = np.flatnonzero(
            self._distances(heard, groups, durations).min(axis=1) > np.log(within)
        )
        linked = np.abs(durations[left, None] - durations[left]).max(axis=2) < np.log(SAME_FAMILY)
        cluster = np.arange(len(left))
        for _ in left:
            cluster, before = np.where(linked, cluster, len(left)).min(axis=1), cluster
            if np.array_equal(cluster, before):
                break
        families, steadiness = list(self.families), list(self.steadiness)
        for same in members(cluster):
            chosen = [groups[at] for at in left[same[evenly(len(same), MOST_LEARNED[0])]]]
            rows = np.concatenate([own[evenly(len(own), MOST_LEARNED[1])] for own in chosen])
            profiles, source = heard.profiles[rows], heard.source[rows]
            typical_s = np.exp(np.median(durations[left[same]], axis=0))
            widest_s = max(heard.profiles["width_s"][groups[at]].max() for at in left[same])
            family = learn(profiles, heard.emitter[source], typical_s, float(widest_s), teach)
            if teach:
                family = Enrolled(family, profiles, heard.emitter[source], source).calibrated()
            families.append(family)
            taught = np.unique(source) if teach else source[:0]
            steadiness.append(
                Steadiness.learn(
                    heard.parameters.take(taught),
                    np.unique(heard.emitter[taught], return_inverse=True)[1],
                )
            )
        return Population(tuple(families), tuple(steadiness))

    def enrol(self, heard: Heard) -> list[Enrolled]:
        """Each emitter in its nearest family. Families that get none are left out."""
        groups, durations = heard.transmitters
        nearest = self._distances(heard, groups, durations).argmin(axis=1)
        enrolled = []
        for same in members(nearest):
            rows = np.concatenate([groups[at] for at in same])
            family, source = self.families[nearest[same[0]]], heard.source[rows]
            enrolled.append(Enrolled(family, heard.profiles[rows], heard.emitter[source], source))
        return enrolled

    def _distances(self, heard: Heard, groups: list[IntArray], durations: FloatArray) -> FloatArray:
        """Shape (groups, families + 1): the larger log ratio of the edges, infinite at the last."""
        widths_s = np.array([heard.profiles["width_s"][rows].max() for rows in groups])
        distances = np.full((len(groups), len(self.families) + 1), np.inf)
        for column, family in zip(distances.T, self.families, strict=False):
            apart = np.abs(durations - np.log(family.reference.durations_s)).max(axis=1)
            column[:] = np.where(widths_s <= REACH * family.reference.width_s, apart, np.inf)
        return distances

    def arrays(self) -> Model:
        model: dict[str, Array] = {}
        for number, (family, ladders) in enumerate(
            zip(self.families, self.steadiness, strict=True)
        ):
            reference = family.reference
            scalars = [*reference.durations_s, reference.width_s, *reference.lag_s]
            arrays = {
                "reference": np.array([*scalars, reference.intermediate_hz, reference.beating]),
                "ripples": reference.ripples,
                "own_settings": ladders.own,
                "other_settings": ladders.others,
                "rise": np.array([reference.rise.amplitude, reference.rise.phase]),
                "fall": np.array([reference.fall.amplitude, reference.fall.phase]),
                **{field.name: getattr(family, field.name) for field in fields(Family)[1:]},
            }
            model |= {f"family{number}_{name}": array for name, array in arrays.items()}
        return model

    @classmethod
    def from_arrays(cls, model: Model) -> "Population":
        """Raises `ValueError` or `KeyError` for arrays that make no population."""
        families: list[Family] = []
        steadiness = []
        while (prefix := f"family{len(families)}_") + "reference" in model:
            rise_s, fall_s, width_s, lag_s, spread_s, hz, beating = model[
                prefix + "reference"
            ].tolist()
            edges = Edge(rise_s, *model[prefix + "rise"]), Edge(fall_s, *model[prefix + "fall"])
            rest = (model[prefix + field.name] for field in fields(Family)[1:])
            ripples = model[prefix + "ripples"].reshape(RIPPLE_DELAYS_S.shape)
            reference = Reference(*edges, width_s, (lag_s, spread_s), hz, bool(beating), ripples)
            families.append(Family(reference, *rest))
            families[-1].check()
            own = model[prefix + "own_settings"].reshape(2, 3, STEPS + 1)
            steadiness.append(Steadiness(own, model[prefix + "other_settings"].reshape(3, STEPS)))
        return cls(tuple(families), tuple(steadiness))
