"""Enrolled emitters, and the evidence that profiles give for each of them and for a stranger."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import log_softmax

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from pulseprint.identification.fingerprint.decisions import Decisions, Evidence, Rules, decide
from pulseprint.identification.fingerprint.demodulation import profiles_of
from pulseprint.identification.fingerprint.fit import ANY_RECEIVER, fit
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.fingerprint.parameters import (
    Values,
    WorkingParameters,
)
from pulseprint.identification.fingerprint.population import Heard, Population
from pulseprint.identification.fingerprint.profiles import PROFILE, pool_groups
from pulseprint.identification.fingerprint.scoring import PAIR
from pulseprint.pulses.batch import Pulses

NOTHING = np.zeros(1, PROFILE)
STRETCHED = 10.0  # the ratio of edges to which a family serves, sooner than be learned anew


class Gallery:
    """The emitters of `heard`, whose codes index `names`."""

    def __init__(self, names: TextArray, population: Population, heard: Heard) -> None:
        self.names, self.heard = names, heard
        self.population = population.covering(heard, within=STRETCHED)
        self.families = self.population.enrol(heard)

    def log_probabilities(self, pulses: Pulses) -> FloatArray:
        """Shape (pulses, emitters), on hardware alone, each pulse standing alone."""
        return log_softmax(self._weigh(profiles_of(pulses)).ranking, axis=1)

    def decide(
        self,
        pulses: Pulses,
        groups: IntArray | None,
        rules: Rules,
        parameters: Sequence[WorkingParameters] | None = None,
    ) -> Decisions:
        """A decision for each distinct value of `groups`, or for each pulse."""
        rows = members(np.arange(len(pulses)) if groups is None else np.asarray(groups))
        if sum(map(len, rows)) != len(pulses):
            raise ValueError(f"expected a group for each of {len(pulses)} pulses")
        if parameters is not None and len(parameters) != len(rows):
            raise ValueError(f"expected parameters for each of {len(rows)} groups")
        profiles, owner = pool_groups(profiles_of(pulses), rows, rules.pulses_per_recording)
        counts = np.array(list(map(len, rows)), int)
        return decide(self.names, self.evidence(profiles, owner, counts, parameters), rules)

    def evidence(
        self,
        profiles: Array,
        owner: IntArray,
        counts: IntArray,
        parameters: Sequence[WorkingParameters] | None,
        hardware: bool = True,
        hidden: BoolArray | None = None,
        pairs: bool = False,
    ) -> Evidence:
        """A row for each of `counts`, from the most telling of the profiles that it owns.

        `hidden` marks the recordings to do without. With `pairs`, an emitter's settings are weighed
        against its own sisters', whatever else is enrolled.
        """
        each = self._weigh(np.concatenate([profiles, NOTHING]), hidden, hardware)
        order = np.lexsort((each.information[:-1], ~each.poor[:-1]))
        best = np.full(len(counts), -1)
        best[owner[order]] = order
        evidence = replace(each.take(best), pulses=counts)
        heard, asked = self.heard, Values.of(parameters or [])
        kept = np.ones(len(heard.emitter), bool) if hidden is None else ~hidden
        for enrolled in self.families if parameters else ():
            steadiness = self.population.steadiness[self.population.families.index(enrolled.family)]
            own = heard.parameters.take(enrolled.source), enrolled.column, kept[enrolled.source]
            for row, settings in enumerate(evidence.settings):
                settings[enrolled.emitters] = steadiness.log_ratios(asked, row, *own, pairs)
        return evidence

    def _weigh(
        self, profiles: Array, hidden: BoolArray | None = None, hardware: bool = True
    ) -> Evidence:
        """An emitter is judged in the family, and through the receiver, that suit it best.

        Without `hardware` all fit alike, and as well as a stranger.
        """
        hidden = np.zeros(len(self.heard.emitter), bool) if hidden is None else hidden
        shape = len(profiles), len(self.names)
        pairs = np.full(shape, np.array((-np.inf, -np.inf, -np.inf, 1e9, 0, 0), PAIR))
        any_design, information = np.full(shape[0], -np.inf), np.zeros(shape[0])
        poor = np.zeros(shape[0], bool)
        for enrolled in self.families if hardware else ():
            left = np.unique(enrolled.column[~hidden[enrolled.source]])
            for fits in fit(enrolled.family, profiles, ANY_RECEIVER):
                scores = enrolled.score(fits, profiles, hidden)
                at, found = np.ix_(fits.rows, enrolled.emitters[left]), scores.pairs[:, left]
                sister = np.logaddexp(found["sister"], pairs["sister"][at])
                pairs[at] = np.where(found["own"] > pairs["own"][at], found, pairs[at])
                pairs["sister"][at] = sister
                nearer = fits.evidence > any_design[fits.rows]
                rows = fits.rows[nearer]
                any_design[rows], poor[rows] = fits.evidence[nearer], fits.poor[nearer]
                information[rows] = scores.information
        present = np.broadcast_to(np.isin(np.arange(shape[1]), self.heard.emitter[~hidden]), shape)
        if not hardware:
            pairs[present], any_design[profiles["pulses"] > 0] = (0, 0, 0, 1, 1, 1), 0
        brief = profiles[["pulses", "rate_hz", "width_s", "clipped"]]
        parts = any_design, poor, information, pairs, np.zeros(shape), present
        return Evidence(np.ones(shape[0], int), brief, *parts)
