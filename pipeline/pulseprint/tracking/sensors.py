"""What the tracker knows of one sensor: its biases, its noise and its rates."""

from collections import deque
from dataclasses import replace

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray
from pulseprint.tracking.alignment import Alignment
from pulseprint.tracking.conversion import unbiased_conversion
from pulseprint.tracking.measurements import Measurements, Scan
from pulseprint.tracking.noise import fit_scales, third_differences
from pulseprint.tracking.rates import FIRST_WINDOW_S, BearingRates, PlotRates

# Where no noise is stated. A bearing that comes with no radar's range is usually the coarser.
RANGE_M, POSITION_M, GNSS_M, VELOCITY_M_S, RANGE_RATE_M_S = 30.0, 30.0, 10.0, 0.5, 1.0
RADAR_RAD, ESM_RAD = np.radians([0.3, 2.0])
# A target's own size blurs its bearing from close by. This is that blur over the range's noise.
GLINT_STATED, GLINT_UNSTATED = 0.05, 0.3
LEAST_NOISE_M, LEAST_NOISE_RAD = 1e-3, 1e-5  # a noise of 0 would make a covariance singular
LOGGED_TRACKS, LOGGED_PLOTS, LOGGED_BATCHES = 300, 3000, 100
LONGEST_RUN_S = 30.0  # of four plots that show the noise, or six revisits if that is longer
MATERIAL = 1.5  # the factor in a noise beyond which earlier results are worth making again
BEARING, RANGE, CLOCK = range(3)
BIASES = (
    ("bearing_bias_deg", BEARING, 180 / np.pi),
    ("range_bias_m", RANGE, 1),
    ("clock_offset_s", CLOCK, 1),
)


class SensorModel:
    """A bias is the reading less the truth. `bias` has a plot's bearing, range and time."""

    def __init__(self, revisit_s: float | None = None, detection: float | None = None) -> None:
        self._stated = revisit_s, detection
        self.bias, self.spread = np.zeros(3), np.full(3, np.nan)
        self.scales = np.ones(4)  # of the variances of range, bearing, glint and position
        self.alignment = Alignment()
        self.noise = np.full(3, np.nan)  # typical of bearing, range and position, as last used
        self.plots = PlotRates(revisit_s, detection)
        self._factor, self._noise_moved = 1.0, True
        self.restart()

    def restart(self) -> None:
        """Forget the reports so far. A bias that has moved is held from now on.

        One that was found while the noise was far out is sought again.
        """
        self.held = not self._noise_moved and not np.isnan(self.spread).all()
        self.alignment.held = bool(self.alignment.time > -np.inf)
        revisit_s = self.plots.measured_s
        self.plots, self.bearings = PlotRates(*self._stated), BearingRates()
        self.plots.measured_s = revisit_s
        self._at_start = self.bias.copy(), self.alignment.bias, self.alignment.scale
        self._first_window_s = self.plots.window_s
        self._log: deque[tuple[Measurements, IntArray, FloatArray]] = deque(maxlen=LOGGED_BATCHES)
        self._logged = self._logged_at_fit = 0
        self._scales_at_start, self._noise_moved = self.scales, False

    @property
    def noise_factor(self) -> float:
        """The noise that was found, over that which was stated or assumed."""
        return self._factor * self.alignment.scale

    def corrected(self, sensor: int, raw: Measurements) -> Scan:
        """Reports that are all plots or all bearings, as the tracker should take them."""
        time = raw.time - self.bias[CLOCK]
        polar = ~np.isnan(raw.range)
        if not polar.any() and np.isnan(raw.position).all():
            noise = np.fmax(_or(raw.bearing_noise, ESM_RAD), LEAST_NOISE_RAD) * self.alignment.scale
            self.noise[BEARING] = noise[0]
            bearing = raw.bearing - self.alignment.bias
            reports = replace(raw, time=time, bearing=bearing, bearing_noise=noise)
            return Scan(sensor, reports, raw.position, np.empty((len(raw), 2, 2)))

        along, angular, glint, position = self._variances(raw, self.scales)
        distance, bearing = np.abs(raw.range - self.bias[RANGE]), raw.bearing - self.bias[BEARING]
        reports = replace(
            raw,
            time=time,
            range=distance,
            range_noise=np.sqrt(along + _or(raw.reduction_noise, 0) ** 2),
            bearing=bearing,
            velocity_noise=np.fmax(_or(raw.velocity_noise, VELOCITY_M_S), LEAST_NOISE_M),
            range_rate_noise=np.fmax(_or(raw.range_rate_noise, RANGE_RATE_M_S), LEAST_NOISE_M),
        )
        plots, noises = raw.position, position[:, :, None] * np.eye(2)
        if polar.any():
            ground = np.sqrt(np.maximum(distance**2 - raw.slant * raw.sensor_height**2, 1))
            across = np.sqrt(angular + glint / (ground**2 + 4 * glint))
            offsets, spreads = unbiased_conversion(ground, bearing, reports.range_noise, across)
            plots = np.where(polar[:, None], raw.sensor_position + offsets, plots)
            noises = np.where(polar[:, None, None], spreads + LEAST_NOISE_M**2 * np.eye(2), noises)
            self.noise[:2] = np.sqrt([angular[polar][0], along[polar][0]])
        if not polar.all():
            self.noise[2] = np.sqrt(position[~polar][0].mean())
        return Scan(sensor, reports, plots, noises)

    def log(
        self, raw: Measurements, plots: IntArray, tracks: IntArray, heights: FloatArray
    ) -> None:
        """Keep the `plots` that the numbered `tracks` took, with their squared `heights`."""
        if not len(plots):
            return
        some = slice(LOGGED_TRACKS)
        self._log.append((raw.take(plots[some]), tracks[some], heights[some]))
        self._logged += len(plots[some])
        if self._logged > min(
            1.5 * self._logged_at_fit + 3, self._logged_at_fit + LOGGED_PLOTS / 6
        ):
            while sum(len(each) for each, _, _ in self._log) > LOGGED_PLOTS:
                self._log.popleft()
            self._logged_at_fit = self._logged
            self._fit_noise()

    def logged(self, sensor: int) -> tuple[Scan, IntArray, FloatArray] | None:
        """The recent plots of tracks, corrected afresh, with what `log` was told of them."""
        if not self._log:
            return None
        raw, tracks, heights = zip(*self._log, strict=True)
        scan = self.corrected(sensor, Measurements.joined(raw))
        return scan, np.concatenate(tracks), np.concatenate(heights)

    def summary(self) -> dict[str, float]:
        """The estimates, in a table's units. NaN is what the sensor does not measure."""
        plots, alignment, known = self.plots, self.alignment, ~np.isnan(self.spread)
        bias, spread = np.where(known, self.bias, np.nan), self.spread.copy()
        passive = self.bearings.time > -np.inf and not plots.measured_s
        if passive:
            bias[BEARING], spread[BEARING] = alignment.bias, alignment.spread
        row = {}
        for name, at, unit in BIASES:
            row |= {name: bias[at] * unit, f"{name}_spread": spread[at] * unit}
        scanning = 1 if plots.measured_s else np.nan
        target_hz = (
            self.bearings.target_hz if passive else plots.detection / plots.revisit_s * scanning
        )
        return row | {
            "bearing_noise_deg": np.degrees(self.noise[BEARING]),
            "range_noise_m": self.noise[RANGE],
            "position_noise_m": self.noise[2],
            "revisit_s": plots.revisit_s * scanning,
            "detection_probability": plots.detection * scanning,
            "target_reports_hz": target_hz,
            "clutter_hz": self.bearings.untracked * target_hz
            if passive
            else plots.clutter_hz * scanning,
        }

    def has_moved(self) -> bool:
        """Whether the calibration is now materially other than it was at the start."""
        bias = self._at_start[0]
        tolerance = np.append(self.noise[:2] / 4, 0.5)
        return bool(
            self._noise_moved
            or (np.abs(self.bias - bias) > tolerance).any()
            or self._aligned_anew()
            or (self.plots.measured_s or np.inf) < FIRST_WINDOW_S <= self._first_window_s
        )

    def _aligned_anew(self) -> bool:
        _, bias, scale = self._at_start
        turned = abs(self.alignment.bias - bias) > self.noise[BEARING] / 2
        return turned or abs(np.log(self.alignment.scale / scale)) > np.log(MATERIAL)

    def _fit_noise(self) -> None:
        raw = Measurements.joined([each for each, _, _ in self._log])
        tracks = np.concatenate([each for _, each, _ in self._log])
        polar = ~np.isnan(raw.range)
        sight = np.column_stack([np.sin(raw.bearing), np.cos(raw.bearing)])
        plots = np.where(
            polar[:, None], raw.sensor_position + raw.range[:, None] * sight, raw.position
        )
        longest_s = max(LONGEST_RUN_S, 6 * self.plots.revisit_s)
        at, errors = third_differences(tracks, raw.time, plots, longest_s)
        if not len(at):
            return
        raw, polar, sight = raw.take(at), polar[at], sight[at]
        turned = (errors * sight).sum(axis=1), (errors * sight[:, ::-1] * [1, -1]).sum(axis=1)
        errors = np.where(polar[:, None], np.column_stack(turned), errors)
        along, angular, glint, position = self._variances(raw, np.ones(4))
        parts, known = np.zeros((len(at), 2, 4)), np.full((len(at), 2), LEAST_NOISE_M**2)
        parts[polar, 0, 0], parts[~polar, :, 3] = along[polar], position[~polar]
        parts[polar, 1, 1:3] = np.column_stack([angular * raw.range**2, glint])[polar]
        known[:, 0] += _or(raw.reduction_noise, 0) ** 2
        self.scales = fit_scales(errors.ravel() ** 2, parts.reshape(-1, 4), known.ravel())
        if (raw.reported_id != "").any():
            # A satellite fix errs alike from one report to the next, which no difference shows.
            self.scales[3] = max(self.scales[3], 1)
        found = np.log(known + parts @ self.scales)
        ever, lately = (
            (found - np.log(known + parts @ scales)).mean(axis=0) / 2
            for scales in (np.ones(4), self._scales_at_start)
        )
        self._factor = float(np.exp(max(ever, key=abs)))
        self._noise_moved = np.abs(lately).max() > np.log(MATERIAL)

    @staticmethod
    def _variances(raw: Measurements, scales: FloatArray) -> list[FloatArray]:
        """Of each report's range, bearing, glint and position (n, 2)."""
        along = np.fmax(_or(raw.range_noise, RANGE_M), LEAST_NOISE_M)
        usual = np.where(along > LEAST_NOISE_M, RADAR_RAD, ESM_RAD)
        angle = np.fmax(_or(raw.bearing_noise, usual), LEAST_NOISE_RAD)
        glint = along * np.where(np.isnan(raw.bearing_noise), GLINT_UNSTATED, GLINT_STATED)
        usual = np.where(raw.reported_id != "", GNSS_M, POSITION_M)[:, None]
        position = np.fmax(_or(raw.position_noise, usual), LEAST_NOISE_M)
        noises = along, angle, glint, position
        return [scale * noise**2 for scale, noise in zip(scales, noises, strict=True)]


def _or(values: FloatArray, usual: FloatArray | float) -> FloatArray:
    return np.where(np.isnan(values), usual, values)
