"""Where each target truly is."""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray

STEP_S = 0.5
STRAIGHT_S, TURN_S = 40.0, 15.0  # mean durations of a leg and of a turn


@dataclass(frozen=True)
class Paths:
    """`positions` (times, targets, 2) at rising `times`, with NaN while a target is absent."""

    times: FloatArray
    positions: FloatArray

    def __len__(self) -> int:
        return self.positions.shape[1]

    def at(self, times: FloatArray | float, targets: IntArray) -> FloatArray:
        """Positions (..., 2) by linear interpolation; the arguments broadcast together."""
        after = np.clip(np.searchsorted(self.times, times), 1, len(self.times) - 1)
        part = (times - self.times[after - 1]) / (self.times[after] - self.times[after - 1])
        start, end = self.positions[after - 1, targets], self.positions[after, targets]
        return start + np.asarray(part)[..., None] * (end - start)


def manoeuvring(
    rng: np.random.Generator,
    starts: FloatArray,
    courses_rad: FloatArray,
    speeds: FloatArray,
    duration_s: float,
    turn_rate_deg_s: FloatArray | float = 3.0,
) -> Paths:
    """Targets that keep their speed, and alternate straight legs with turns to either side.

    Each turn has its own rate, between half and one and a half times `turn_rate_deg_s`.
    """
    times = np.arange(0, duration_s + STEP_S, STEP_S)
    rates = np.zeros((len(times), len(starts)))
    for step in range(1, len(times)):
        turning = rates[step - 1] != 0
        switch = rng.random(len(starts)) < STEP_S / np.where(turning, TURN_S, STRAIGHT_S)
        fresh = rng.choice([-1, 1], len(starts)) * rng.uniform(0.5, 1.5, len(starts))
        rates[step] = np.where(switch, np.where(turning, 0, fresh), rates[step - 1])
    courses = courses_rad + np.radians(turn_rate_deg_s) * STEP_S * rates.cumsum(axis=0)
    moves = STEP_S * speeds[:, None] * np.stack([np.sin(courses), np.cos(courses)], axis=-1)
    return Paths(times, starts + moves.cumsum(axis=0) - moves[0])
