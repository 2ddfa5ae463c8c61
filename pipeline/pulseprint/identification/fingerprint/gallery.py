"""Enrolled emitters, and the evidence that profiles give for each of them and for a stranger."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy.special import log_softmax

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from pulseprint.identification.fingerprint.decisions import Decisions, Evidence, Rules, decide
from pulseprint.identification.fingerprint.demodulation import profiles_of
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.fingerprint.parameters import Values, WorkingParameters
from pulseprint.identification.fingerprint.population import Heard, Population
from pulseprint.identification.fingerprint.profiles import PROFILE, pool
from pulseprint.pulses.batch import Pulses

OTHER_DESIGN = 0.2  # the share of strangers that are of no enrolled family
STRETCHED = 10.0  # the ratio of edges to which a family serves, sooner than be learned anew
RULED_OUT = -50.0  # the least log ratio of an emitter to a stranger


def pooled(profiles: Array, groups: list[IntArray], most: int) -> tuple[Array, IntArray]:
    """The mean profiles of up to `most` pulses of each group, and the group that each is of."""
    means = [pool(profiles[rows[evenly(len(rows), most)]]) for rows in groups]
    owner = np.repeat(np.arange(len(groups)), list(map(len, means)))
    return np.concatenate([np.zeros(0, PROFILE), *means]), owner


class Gallery:
    """The emitters of `heard`, whose codes index `names`."""

    def __init__(self, names: TextArray, population: Population, heard: Heard) -> None:
        self.names, self.heard = names, heard
        self.population = population.covering(heard, within=STRETCHED)
        self.families = self.population.enrol(heard)

    def log_probabilities(self, pulses: Pulses) -> FloatArray:
        """Shape (pulses, emitters), on hardware alone, each pulse standing alone."""
        return log_softmax(self._weigh(profiles_of(pulses)).closed, axis=1)

    def decide(
        self,
        pulses: Pulses,
        groups: IntArray | None,
        rules: Rules,
        parameters: Sequence[WorkingParameters] | None = None,
    ) -> Decisions:
        """A decision for each distinct value of `groups`, or for each pulse."""
        profiles = profiles_of(pulses)
        if groups is None:
            owner, counts = np.arange(len(pulses)), np.ones(len(pulses), int)
        elif len(groups) == len(pulses):
            rows = members(np.asarray(groups))
            profiles, owner = pooled(profiles, rows, rules.most_pulses)
            counts = np.array(list(map(len, rows)), int)
        else:
            raise ValueError(f"expected a group for each of {len(pulses)} pulses: {len(groups)}")
        if parameters is not None and len(parameters) != len(counts):
            raise ValueError(f"expected parameters for each of {len(counts)} groups")
        return decide(self.names, self.evidence(profiles, owner, counts, parameters), rules)

    def evidence(
        self,
        profiles: Array,
        owner: IntArray,
        counts: IntArray,
        parameters: Sequence[WorkingParameters] | None,
        hidden: BoolArray | None = None,
        pairs: bool = False,
    ) -> Evidence:
        """A row for each of `counts`, from the most telling of the profiles that it owns.

        `hidden` marks the recordings to do without. With `pairs`, each emitter is weighed against
        its own sisters, whatever else is enrolled.
        """
        profiles = np.concatenate([profiles, np.zeros(1, PROFILE)])
        weighed = self._weigh(profiles, hidden)
        best = np.full(len(counts), len(profiles) - 1)
        order = np.lexsort((weighed.information[:-1], ~weighed.poor[:-1]))
        best[owner[order]] = order
        weighed = _Weighed(*(getattr(weighed, field.name)[best] for field in fields(_Weighed)))

        kept = np.ones(len(self.heard.emitter), bool) if hidden is None else ~hidden
        recordings = np.bincount(self.heard.emitter[kept], minlength=len(self.names))
        sisters = weighed.sisters
        if not pairs:
            sisters = np.logaddexp.reduce(sisters, axis=1, keepdims=True, initial=-np.inf)
            sisters -= np.log(max(np.count_nonzero(recordings), 1))
        stranger = np.logaddexp(sisters + np.log1p(-OTHER_DESIGN), weighed.other[:, None])
        compared = np.isfinite(weighed.other)
        ratios = np.maximum(weighed.own - np.where(compared[:, None], stranger, 0), RULED_OUT)
        settings = np.zeros_like(ratios)
        if parameters is not None:
            asked, heard = Values.of(parameters), self.heard
            for row in range(len(counts)):
                settings[row] = self.population.steadiness.log_ratios(
                    asked, row, heard.parameters, heard.emitter, kept, pairs
                )
        return Evidence(
            pulses=counts,
            profile=profiles[best][["pulses", "rate_hz", "width_s", "clipped", "scatter"]],
            compared=compared,
            poor=weighed.poor,
            foreign=weighed.other - np.log(OTHER_DESIGN)
            > np.max(weighed.sisters, axis=1, initial=-np.inf),
            information=weighed.information,
            hardware=np.where(np.isfinite(weighed.own) if pairs else compared[:, None], ratios, 0),
            closed=weighed.closed,
            settings=settings,
            misfit=weighed.misfit,
            chance=weighed.chance,
            mode_heard=weighed.mode_heard,
            recordings=np.tile(recordings, (len(counts), 1)),
        )

    def _weigh(self, profiles: Array, hidden: BoolArray | None = None) -> "_Weighed":
        rows, shape = len(profiles), (len(profiles), len(self.names))
        own, sisters, other = (
            np.full(shape, -np.inf),
            np.full(shape, -np.inf),
            np.full(rows, -np.inf),
        )
        misfit, chance, mode_heard = np.full(shape, np.inf), np.zeros(shape), np.zeros(shape, bool)
        information, poor, best = np.zeros(rows), np.zeros(rows, bool), np.full(rows, -np.inf)
        for enrolled in self.families:
            gone = None if hidden is None else hidden[enrolled.source]
            present = np.unique(enrolled.column if gone is None else enrolled.column[~gone])
            weights = enrolled.family.own, enrolled.family.strangers
            for scores in enrolled.score(profiles, gone):
                at, rungs = (
                    np.ix_(scores.rows, enrolled.emitters[present]),
                    scores.rungs[:, present],
                )
                top = rungs.max(axis=2)
                rungs = np.exp(rungs - top[..., None])
                itself, sister = (
                    top + np.log(rungs @ weights[0]),
                    top + np.log(rungs @ weights[1][:-1]),
                )
                sister = np.logaddexp(sister, scores.any_unit[:, None] + np.log(weights[1][-1]))
                better = itself > own[at]
                own[at], sisters[at] = np.maximum(own[at], itself), np.maximum(sisters[at], sister)
                for total, part in ((misfit, scores.misfit), (chance, scores.chance)):
                    total[at] = np.where(better, part[:, present], total[at])
                mode_heard[at] |= scores.mode_heard[present]
                nearer = scores.any_design > best[scores.rows]
                rows_nearer = scores.rows[nearer]
                best[rows_nearer], poor[rows_nearer] = (
                    scores.any_design[nearer],
                    scores.poor[nearer],
                )
                information[rows_nearer] = scores.information
        other = best + np.log(OTHER_DESIGN)
        return _Weighed(own, sisters, other, misfit, chance, mode_heard, information, poor)


@dataclass(frozen=True)
class _Weighed:
    """Log likelihoods under each emitter, under a sister of each, and under another design."""

    own: FloatArray
    sisters: FloatArray
    other: FloatArray
    misfit: FloatArray
    chance: FloatArray
    mode_heard: BoolArray
    information: FloatArray
    poor: BoolArray

    @property
    def closed(self) -> FloatArray:
        """`own` less the best, and level where nothing could be compared."""
        own = np.maximum(self.own, -1e30)
        return np.maximum(own - own.max(axis=1, keepdims=True, initial=-1e30), 10 * RULED_OUT)
