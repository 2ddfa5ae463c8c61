"""The conditions that each emitter was enrolled in, and the allowance made outside them.

Held-out recordings show how features vary inside those conditions. Outside them features stray
further, in ways that no enrolment can show, and an emitter should not be refused for it.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.identification.fingerprint.front_end.conditions import Conditions
from pulseprint.identification.fingerprint.front_end.edges import EDGES
from pulseprint.identification.fingerprint.front_end.features import CLUES
from pulseprint.identification.fingerprint.measurements import Measurements, members

# The steps past the enrolled range that earn half as much as a distant one.
MODE_STEP = 0.05
CARRIER_STEP = 0.1
LOG_SNR_STEP = 2.0
LEAST_ALLOWANCE = 0.5  # for an emitter heard in several modes, whose variation is partly learned

# The standard deviations of the allowance.
DROOP_CHANGE = 0.01
LEVEL_CHANGE = 0.002
EDGE_CHANGE = 0.015  # mostly ripple, which meets an edge at another phase in each mode

ROUGHNESS_BY_CHANCE = 0.7  # over the root of the width
LEAST_EXPOSURE = 0.3

DROOP = CLUES.index("droop")
_BINS = np.hstack([np.tile(np.interp(e.middles, (-14, -4, 0), (0.2, 0.5, 1)), 2) for e in EDGES])
EXPOSURE = np.pad(_BINS, (len(CLUES) - len(_BINS), 0))
"""How much of a disturbance of the envelope reaches each feature: less outside the pulse."""


def typical(conditions: Measurements, groups: IntArray | None) -> FloatArray:
    """The median conditions of each group, or those of each pulse."""
    if groups is None:
        return conditions.values
    medians = [np.median(conditions.values[rows], axis=0) for rows in members(groups)]
    return np.reshape(medians, (-1, len(Conditions._fields)))


@dataclass(frozen=True)
class Coverage:
    """Shape (emitters, conditions): the range of each emitter's recordings."""

    low: FloatArray
    high: FloatArray

    @classmethod
    def of(cls, conditions: FloatArray, emitter: IntArray) -> "Coverage":
        own = [conditions[rows] for rows in members(emitter)]
        return cls(*(np.array([end(each, axis=0) for each in own]) for end in (np.min, np.max)))

    def allow(
        self, pooled: Measurements, conditions: FloatArray, emitter: IntArray
    ) -> tuple[Measurements, Measurements]:
        """Each row with an allowance for a mode that is new to its `emitter`, and for echoes too.

        Echoes are too unlike independent errors for theirs to help in choosing between emitters.
        """
        low, high = self.low[emitter], self.high[emitter]
        heard, reach = Conditions(*conditions.T), Conditions(*(high - low).T / 2)
        past = Conditions(*(conditions - np.clip(conditions, low, high)).T)

        changes = np.where(EXPOSURE > 0, EDGE_CHANGE * EXPOSURE, LEVEL_CHANGE)
        changes[DROOP] = DROOP_CHANGE
        new_mode = np.outer(_novelty(past, reach), changes**2)
        # Droop may follow the share of the pulse that has passed, rather than the time.
        new_mode[:, DROOP] += (pooled.values[:, DROOP] * past.log_width) ** 2

        roughness = past.roughness - ROUGHNESS_BY_CHANCE * np.exp(-heard.log_width / 2)
        echo_power = np.maximum(roughness, 0) * np.exp(-heard.log_snr)
        echoes = np.outer(echo_power, np.maximum(EXPOSURE, LEAST_EXPOSURE) ** 2)
        return pooled.biased(new_mode), pooled.biased(new_mode + echoes)


def _novelty(past: Conditions, reach: Conditions) -> FloatArray:
    """The multiple of the allowance: zero inside the range, and most far from a single mode."""
    steps = (  # a wide range vouches for some way past its ends
        past.log_width / np.hypot(MODE_STEP, reach.log_width),
        past.sweep / np.hypot(MODE_STEP, reach.sweep),
        past.carrier / np.hypot(CARRIER_STEP, reach.carrier),
        past.law / MODE_STEP,
        np.maximum(past.log_snr, 0) / LOG_SNR_STEP,
    )
    single_mode = 1 / (1 + (np.hypot(reach.log_width, reach.sweep) / MODE_STEP) ** 2)
    return (LEAST_ALLOWANCE + single_mode) * (1 - 1 / (1 + np.sum(np.square(steps), axis=0)))
