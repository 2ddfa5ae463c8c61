"""Keeps the sensors aligned as the tracker runs, and moves the tracks along with them."""

from collections.abc import Sequence

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.tracking.alignment import AT_ONCE
from pulseprint.tracking.imm import POSITION, VELOCITY
from pulseprint.tracking.measurements import Measurements, bearing_innovation, outer
from pulseprint.tracking.registration import Registration, bias_jacobian
from pulseprint.tracking.sensors import CLOCK, SensorModel
from pulseprint.tracking.tracks import Tracks

EPOCH_S, EPOCH_LOOKS = 30.0, 4  # between registrations, whichever is longer
FAR = 3.0  # standard deviations; what was set against tracks that move further was misled


class Calibrator:
    """`origins` has each sensor that has given plots, with its place if it measures range."""

    def __init__(self, sensors: Sequence[SensorModel]) -> None:
        self._sensors, self._registration = sensors, Registration(sensors)
        self.origins: dict[int, FloatArray | None] = {}
        self._epoch = np.inf

    def epoch_ended(self, now: float) -> float | None:
        """The start of the epoch, if it is now over."""
        slowest = max([self._sensors[at].plots.measured_s or 0 for at in self.origins] or [0])
        since = self._epoch = min(self._epoch, now)
        if now < since + max(EPOCH_S, EPOCH_LOOKS * slowest):
            return None
        self._epoch = now
        return since

    def register(self, confirmed: Tracks, tentative: Tracks, since: float, now: float) -> list[int]:
        """Align the sensors that give plots. Returns those whose bearings went astray so far."""
        if len(self.origins) < 2 or not (changes := self._registration.learn(since, now)).any():
            return []
        self._shift(tentative, changes, since)
        if self._shift(confirmed, changes, since) < 0.5:
            return []
        misled = [at for at, each in enumerate(self._sensors) if each.bearings.time > -np.inf]
        for sensor in misled:
            self._sensors[sensor].alignment.forget()
        return misled

    def align(self, sensor: int, raw: Measurements, tracks: Tracks, now: float) -> bool:
        """Slide new bearings over those `tracks` whose places do not hang on their sensor.

        True if that shows that the sensor's earlier bearings went astray.
        """
        model = self._sensors[sensor]
        alignment, before = model.alignment, model.alignment.bias
        witnesses = (tracks.last_hit > now - EPOCH_S).sum(axis=1)
        tracks = tracks.take((tracks.located_until > now) | (witnesses > 2))
        new = np.flatnonzero((raw.time > alignment.time) & ~np.isnan(raw.bearing))
        if not len(tracks) or not len(new):
            return False
        mean, covariance = tracks.estimate(now)
        some = model.corrected(sensor, raw.take(new[:: 1 + len(new) // (AT_ONCE + 1)])).reports
        misses, variance = bearing_innovation(
            mean[:, None], covariance[:, None], some.time - now, some.sensor_position, some.bearing
        )
        located = bool((tracks.located_until > now).any())
        alignment.learn(
            raw.time[-1], misses.T, some.bearing_noise[0], float(np.median(variance)), located
        )
        return bool(abs(alignment.bias - before) > 2 * some.bearing_noise[0])

    def _shift(self, tracks: Tracks, changes: FloatArray, since: float) -> float:
        """Move each track as its sensors' plots have moved. Returns the share that moved far."""
        mean, covariance = tracks.bank.estimate(tracks.motion_weights())
        recent = tracks.last_hit[:, list(self.origins)] > since
        shares = recent / np.maximum(recent.sum(axis=1, keepdims=True), 1)
        moves = np.zeros((len(tracks), 2))
        for share, (sensor, origin) in zip(shares.T, self.origins.items(), strict=True):
            offset = 0 * moves if origin is None else mean[:, POSITION] - origin
            moves -= share[:, None] * (bias_jacobian(offset, mean[:, VELOCITY]) @ changes[sensor])
        tracks.last_hit -= changes[:, CLOCK]
        tracks.bank.means[..., POSITION] += moves[:, None]
        spreads = tracks.bank.covariances.reshape(*tracks.bank.means.shape, 6)
        spreads[..., POSITION, POSITION] += outer(moves / 2)[:, None]
        far = (moves**2).sum(axis=1) > FAR**2 * (covariance[:, 0, 0] + covariance[:, 3, 3])
        return far.sum() / max(len(tracks), 1)
