"""The bias and noise of a sensor that gives bearings alone.

The pattern of its bearings is slid over the pattern of the tracks, which needs no association. The
posterior is kept on a grid, so it may be broad or have several peaks, and its spread says so.
"""

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.tracking.measurements import normal

BINS = 256
STEPS_RAD = np.radians([0.08, 0.7])  # the finest and coarsest grid
NOISE_SCALES = 1.25 ** np.array([-6, -4, -2, -1, 0, 1, 2, 3.5, 5, 7])
SCALE_PRIOR = -6 * np.abs(np.log(NOISE_SCALES))
ALIGNED = 0.8  # the prior probability that a sensor is true to about `ALIGNED_RAD`
ALIGNED_RAD, MISALIGNED_RAD = np.radians([0.25, 5.0])  # a survey's error; a compass's variation
STRAYS = np.array([0.05, 0.5, 0.85, 0.975])[:, None, None, None]  # shares of no track
NEW_GEOMETRY_S = 120.0  # after which a target's bearings are fresh evidence of the bias
REMEMBERED_REPORTS = 2000
AT_ONCE, SETTLED, SETTLED_STEP_S = 32, 400, 20.0  # so many are weighed, later only now and then


class Alignment:
    """`bias` and its `spread` in radians, and the `scale` of the noise over that assumed."""

    def __init__(self) -> None:
        self.bias, self.scale = 0.0, 1.0
        self.spread = float(np.sqrt(2 * (1 - ALIGNED)) * MISALIGNED_RAD)
        self.elsewhere = 1 - ALIGNED  # the probability that the bias is not near `bias` at all
        self.held = False
        self.forget()

    def forget(self) -> None:
        """Drop the evidence so far, as when the tracks have been moved."""
        self._scores = np.zeros((len(STRAYS), len(NOISE_SCALES), BINS))
        self._count = self._noise = 0.0
        self._first_time = self.time = -np.inf

    def density(self, miss: FloatArray, variance: FloatArray) -> FloatArray:
        """Of innovations that would have this `variance` if the bias were known."""
        far = self.spread**2 / self.elsewhere if self.elsewhere > 1e-3 else 0.0
        near = max(self.spread**2 - self.elsewhere * far, 0)
        return (1 - self.elsewhere) * normal(miss, variance + near) + self.elsewhere * normal(
            miss, variance + far
        )

    def wants(self, time: float) -> bool:
        """Whether more bearings are worth the work."""
        return not self.held and (self._count < SETTLED or time > self.time + SETTLED_STEP_S)

    def learn(
        self, time: float, misses: FloatArray, noise: float, track_variance: float, located: bool
    ) -> None:
        """Take innovations (reports, tracks) of bearings from which `bias` has been taken.

        Only tracks that plots have `located` show the noise. Those that live on bearings would
        spread over their untracked neighbours', and make it seem ever larger.
        """
        if not self._count:
            self._first_time, self._noise = time, noise / self.scale
        count, tracks = misses.shape
        step = float(np.clip(self._noise / 4, *STEPS_RAD))
        grid = (np.arange(BINS) - BINS // 2) * step
        bins = np.rint((misses + self.bias) / step).astype(int) + BINS // 2
        cells = (bins + BINS * np.arange(count)[:, None])[(bins >= 0) & (bins < BINS)]
        counts = np.bincount(cells, minlength=count * BINS).reshape(count, BINS)
        variance = (NOISE_SCALES * self._noise) ** 2 + track_variance + step**2 / 4
        blur = np.exp(-2 * np.pi**2 * variance[:, None] * np.fft.rfftfreq(BINS, step) ** 2)
        density = np.fft.irfft(np.fft.rfft(counts)[:, None] * blur).clip(0) / (step * tracks)
        kept = min(REMEMBERED_REPORTS / (self._count + count), 1)
        fit = np.log(STRAYS + (1 - STRAYS) * 2 * np.pi * density, dtype=np.float32).sum(axis=1)
        self._scores, self._count = kept * (self._scores + fit), kept * (self._count + count)
        self.time = time

        # One target may lie near another's bearings by chance, however often that is heard.
        independent = tracks * (1 + (time - self._first_time) / NEW_GEOMETRY_S)
        scores = self._scores.max(axis=0) + SCALE_PRIOR[:, None]
        scores[(self.scale != NOISE_SCALES) & (not located)] = -np.inf
        tempered = scores.max(axis=0) * min(independent / self._count, 1)
        prior = ALIGNED * np.exp(-((grid / ALIGNED_RAD) ** 2) / 2) / (2.507 * ALIGNED_RAD)
        prior += (1 - ALIGNED) * np.exp(-np.abs(grid) / MISALIGNED_RAD) / (2 * MISALIGNED_RAD)
        posterior = prior * np.exp(tempered - tempered.max())
        best = posterior.argmax()
        self.scale = float(NOISE_SCALES[scores[:, best].argmax()])
        peak = np.abs(grid - grid[best]) <= 2 * max(self.scale * self._noise, step)
        self.bias = float(np.average(grid[peak], weights=posterior[peak]))
        self.elsewhere = float(posterior[~peak].sum() / posterior.sum())
        variance = np.average((grid - self.bias) ** 2, weights=posterior) + step**2 / 12
        self.spread = float(np.sqrt(variance))
