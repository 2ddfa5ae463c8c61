"""What the tracker knows of one sensor: its biases, its noise and its rates."""

from collections import deque
from dataclasses import replace

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking import noise
from pulseprint.tracking.alignment import Alignment
from pulseprint.tracking.conversion import unbiased_conversion
from pulseprint.tracking.measurements import Measurements, Scan
from pulseprint.tracking.rates import FIRST_WINDOW_S, BearingRates, PlotRates

LOGGED_TRACKS, LOGGED_PLOTS, LOGGED_BATCHES = 300, 2000, 100
LONGEST_RUN_S = 30.0  # of four plots that show the noise, or six revisits if that is longer
MATERIAL = 1.5  # the factor in a noise beyond which earlier results are worth making again
MATERIAL_S = 0.5  # and the same of a clock
BEARING, RANGE, CLOCK = range(3)
BIASES = {"bearing_bias_deg": 180 / np.pi, "range_bias_m": 1, "clock_offset_s": 1}


class SensorModel:
    """A bias is the reading less the truth. `bias` has a plot's bearing, range and time.

    Bearings that come with no range have their `alignment` instead.
    """

    def __init__(self, revisit_s: float | None = None, detection: float | None = None) -> None:
        self._stated = revisit_s, detection
        self.bias, self.spread = np.zeros(3), np.full(3, np.nan)
        self.noise = np.full(3, np.nan)  # of a bearing, a range and a position, as last used
        self.alignment, self.plots = Alignment(), PlotRates(revisit_s, detection)
        self._scales: FloatArray = np.ones(5)  # see `noise.measured`
        self._factors: FloatArray = np.ones(2)
        self._logged, self._next_fit = 0, 0.0
        self.held = False  # whether `bias` is final
        self._begin()

    def restart(self) -> None:
        """Forget the reports, to take them again. Biases are held, unless the noise was far out."""
        self.held = not self._noise_moved() and not np.isnan(self.spread).all()
        self.alignment.held = self.alignment.time > -np.inf
        revisit_s, self.plots = self.plots.measured_s, PlotRates(*self._stated)
        self.plots.measured_s = revisit_s
        self._begin()

    def has_moved(self) -> bool:
        """Whether the calibration is now materially other than it was at the start."""
        tolerance = np.append(self.noise[:2] / 4, MATERIAL_S)
        return bool(
            self._noise_moved()
            or (np.abs(self.bias - self._first_bias) > tolerance).any()
            or abs(self.alignment.bias - self._first_turn) > self.noise[BEARING] / 2
            or (self.plots.measured_s or np.inf) < FIRST_WINDOW_S <= self._first_window_s
        )

    @property
    def noise_factors(self) -> FloatArray:
        """The noise found over that stated or assumed, along each of the sensor's two axes."""
        return self._factors * self.alignment.scale

    def corrected(self, sensor: int, raw: Measurements) -> Scan:
        """Reports that are all plots or all bearings, as the tracker should take them."""
        time, polar = raw.time - self.bias[CLOCK], ~np.isnan(raw.range)
        if not polar[0] and np.isnan(raw.position[0, 0]):
            angle = noise.stated_or(raw.bearing_noise, noise.ESM_RAD, noise.LEAST_RAD)
            angle, bearing = angle * self.alignment.scale, raw.bearing - self.alignment.bias
            self.noise[BEARING] = angle[0]
            reports = replace(raw, time=time, bearing=bearing, bearing_noise=angle)
            return Scan(sensor, reports, raw.position, np.empty((len(raw), 2, 2)))

        variances = noise.assumed_variances(raw) * self._scales
        along, angular, glint = variances.T[:3]
        reports = replace(
            raw,
            time=time,
            range=np.abs(raw.range - self.bias[RANGE]),
            range_noise=np.sqrt(along + np.fmax(raw.reduction_noise, 0) ** 2),
            bearing=raw.bearing - self.bias[BEARING],
            velocity_noise=noise.stated_or(raw.velocity_noise, noise.VELOCITY_M_S),
            range_rate_noise=noise.stated_or(raw.range_rate_noise, noise.RANGE_RATE_M_S),
        )
        ground = np.sqrt(np.maximum(reports.range**2 - raw.slant * raw.sensor_height**2, 1))
        across = np.sqrt(angular + glint / (ground**2 + 4 * glint))
        plots, noises = unbiased_conversion(ground, reports.bearing, reports.range_noise, across)
        plots += raw.sensor_position
        if polar[0]:
            self.noise[:2] = np.sqrt([angular[0], along[0]])
        if not polar.all():
            plots[~polar] = raw.position[~polar]
            noises[~polar] = variances[~polar, 3:, None] * np.eye(2)
            self.noise[2] = np.sqrt(variances[~polar, 3:].mean())
        return Scan(sensor, reports, plots, noises + noise.LEAST_M**2 * np.eye(2))

    def log(self, raw: Measurements, tracks: IntArray, heights: FloatArray) -> None:
        """Keep plots that the numbered `tracks` took at these squared `heights`, and learn."""
        self._log.append((raw, tracks, heights))
        self._logged += len(raw)
        if self._logged >= self._next_fit:
            while sum(len(each) for each, _, _ in self._log) > LOGGED_PLOTS:
                self._log.popleft()
            self._next_fit = self._logged + min(2 * self._logged, LOGGED_PLOTS)
            longest_s = max(LONGEST_RUN_S, 6 * self.plots.revisit_s)
            if found := noise.measured(*self.logged()[:2], longest_s):
                self._scales, self._factors = found

    def logged(self) -> tuple[Measurements, IntArray, FloatArray]:
        """What `log` has been given of late, which must be something."""
        raw, tracks, heights = zip(*self._log, strict=True)
        return Measurements.joined(raw), np.concatenate(tracks), np.concatenate(heights)

    @property
    def has_log(self) -> bool:
        """Whether any track has taken a plot."""
        return bool(self._log)

    def summary(self) -> dict[str, float]:
        """The estimates, in a table's units. NaN is what the sensor has not shown."""
        plots, bearings, spread = self.plots, self.bearings, self.spread.copy()
        bias, rates = np.where(np.isnan(spread), np.nan, self.bias), [np.nan] * 4
        if plots.measured_s:
            target_hz = plots.detection / plots.revisit_s
            rates = [plots.revisit_s, plots.detection, target_hz, plots.clutter_hz]
        elif bearings.time > -np.inf:
            bias[BEARING], spread[BEARING] = self.alignment.bias, self.alignment.spread
            rates[2:] = bearings.target_hz, bearings.target_hz * bearings.untracked
        row: dict[str, float] = {}
        for at, (name, unit) in enumerate(BIASES.items()):
            row |= {name: bias[at] * unit, f"{name}_spread": spread[at] * unit}
        names = ["bearing_noise_deg", "range_noise_m", "position_noise_m", "revisit_s"]
        names += ["detection_probability", "target_reports_hz", "clutter_hz"]
        return row | dict(zip(names, [*self.noise * [180 / np.pi, 1, 1], *rates], strict=True))

    def _begin(self) -> None:
        self.bearings = BearingRates()
        self._first_bias, self._first_turn = self.bias.copy(), self.alignment.bias
        self._first_factors, self._first_window_s = self.noise_factors, self.plots.window_s
        self._log: deque[tuple[Measurements, IntArray, FloatArray]] = deque(maxlen=LOGGED_BATCHES)
        # After a restart, a few plots must not overrule what many have shown.
        self._logged, self._next_fit = 0, max(min(self._logged, LOGGED_PLOTS) / 2, 4)

    def _noise_moved(self) -> bool:
        return bool(
            np.abs(np.log(self.noise_factors / self._first_factors)).max() > np.log(MATERIAL)
        )
