"""Which track carries an emitter: a Bayes filter over the tracks, fed with the emitter's bearings.

This is bearing-to-track association over many looks (Trunk and Wilson, IEEE Trans. AES 23, 1987).
Two things keep a long coincidence from passing for proof. The bearings of one target share an
error, which changes only as the bearing does, so each candidate's offset is estimated and only its
first sight costs the full price. And a source that has no track competes too, with a bearing that
stays put or drifts.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from pulseprint.files.arrays import FloatArray

UNTRACKED = 0.1  # the share of emitters that no track carries
DRIFTS = {-1: 0.0, -2: 1e-3}  # rad/s, by stand-in track number: ashore, and 10 m/s at 10 km
MISNAMED = 0.05  # the least share of the captures under a name that are of other emitters
SHARED, ASTRAY = 0.05, 0.6  # the share of names that several ships answer to, and their misnamed
RESTART = 1e-4  # the chance at each capture that the past misleads
SITE_RAD = 0.4  # the turn that renews a site error: half a cycle of an octantal one
UNIFORM = 1 / (2 * math.pi)
KINDS = np.array([1 - SHARED, SHARED])  # a name of one emitter, and one that is shared


@dataclass(frozen=True)
class Capture:
    """One bearing of an emitter, beside those of the tracks near it. Angles are in radians."""

    sensor: int
    time: float
    bearing: float
    misnamed: float  # the probability that it is another emitter's
    noise: float  # variance, new at each capture
    # By track: the bearing less its own, the variance of its own, and that which captures share.
    misses: dict[int, tuple[float, ...]]


@dataclass
class Candidate:
    """One answer to where the emitter is."""

    chance: FloatArray  # for each of `KINDS`
    captures: float = 0.0  # that have fitted it
    first: float = math.inf  # and their times
    last: float = -math.inf
    offsets: dict[int, tuple[float, float]] = field(default_factory=dict)  # mean, variance
    lost: bool = False  # whether the last capture did not fit


class Carrier:
    """Where one emitter is. Tracks that are not `candidates` share what is `elsewhere`."""

    def __init__(self) -> None:
        self.candidates = {key: Candidate(np.zeros(2)) for key in DRIFTS}
        self.time = -math.inf
        self._bearings: dict[int, float] = {}  # the last, by sensor
        self._elsewhere, self._tracks = np.zeros(2), 0
        self._restart(1.0)

    def denies(self, track: int) -> bool:
        """Whether the emitter has been found to be elsewhere than on a track."""
        own = self.candidates[track].chance[0] if track in self.candidates else 0.0
        return own < MISNAMED and max(each.chance.sum() for each in self.candidates.values()) > 0.5

    def doubt(self, track: int, share: float) -> None:
        """Start afresh on a share of a track's chance, as when it ends or may have been swapped."""
        if candidate := self.candidates.get(track):
            freed = float(share * candidate.chance.sum())
            candidate.chance = candidate.chance * (1 - share)
            candidate.captures *= 1 - share
            if candidate.captures < 1:
                candidate.first = math.inf
            self._restart(freed)
            for key in DRIFTS if freed > 0.5 else ():
                self.candidates[key].offsets.clear()

    def update(self, capture: Capture, born: dict[int, float]) -> None:
        """Take a capture. `born` tells when each current track appeared."""
        self._tracks = len(born)
        for track in self.candidates.keys() - born.keys() - DRIFTS.keys():
            self.doubt(track, 1.0)
            del self.candidates[track]
        self._admit(capture, born)
        fits = {key: self._fit(key, capture) for key in self.candidates}
        traffic = sum(fit[0] for key, fit in fits.items() if key > 0) / max(len(born), 1)
        traffic = (1 - UNTRACKED) * traffic + UNTRACKED * UNIFORM
        misnamed = np.array([max(capture.misnamed, MISNAMED), max(capture.misnamed, ASTRAY)])
        self._elsewhere = self._elsewhere * misnamed * traffic
        for key, (density, offset) in fits.items():
            each, likelihood = self.candidates[key], (1 - misnamed) * density + misnamed * traffic
            each.chance = each.chance * likelihood
            fitted = likelihood[0] > 2 * misnamed[0] * traffic
            if fitted:
                each.captures += 1
                each.first, each.last = min(each.first, capture.time), capture.time
                each.offsets[capture.sensor] = offset
            elif key in DRIFTS and (each.lost or capture.sensor not in each.offsets):
                each.offsets[capture.sensor] = capture.bearing, capture.noise
            each.lost = not fitted
        self.time, self._bearings[capture.sensor] = capture.time, capture.bearing
        self._normalise()

    def _admit(self, capture: Capture, born: dict[int, float]) -> None:
        """Make candidates of the tracks near a capture. A new one may be the untracked source."""
        entering = [track for track in capture.misses if track not in self.candidates]
        each = self._elsewhere / max(len(born) + len(DRIFTS) - len(self.candidates), 1)
        for track in entering:
            self.candidates[track] = Candidate(each)
        self._elsewhere = np.maximum(self._elsewhere - len(entering) * each, 0)
        if new := [track for track in entering if born[track] > self.time > -math.inf]:
            # Its ship was there before its track, so it fits the past as a source with none does.
            fits = [self.candidates[key].chance * self._fit(key, capture)[0] for key in DRIFTS]
            past = np.sum(fits, axis=0) / UNIFORM / (UNTRACKED * len(born))
            for track in new:
                # Or as a track on its bearing does, if that past is short.
                best = past
                for other in capture.misses.keys() - entering:
                    apart = capture.misses[other][0] - capture.misses[track][0]
                    rival, alike = self.candidates[other], math.exp(-(apart**2) / capture.noise / 2)
                    best = np.maximum(best, rival.chance * alike / max(rival.captures, 1))
                self.candidates[track].chance = each + best

    def _fit(self, key: int, capture: Capture) -> tuple[float, tuple[float, float]]:
        """The density of a capture from a candidate, and that one's offset if it is its own."""
        known = self.candidates[key].offsets.get(capture.sensor)
        if key in DRIFTS:
            if known is None:
                return UNIFORM, (capture.bearing, capture.noise)
            miss, noise = capture.bearing, capture.noise
            mean, variance = known[0], known[1] + (DRIFTS[key] * (capture.time - self.time)) ** 2
        elif key in capture.misses:
            miss, own, shared = capture.misses[key]
            noise, most = capture.noise + own, shared + own
            mean, variance = known or (0.0, most)
            if variance > most:  # the sensor's bias has become better known
                mean, variance = mean * most / variance, most
            turn = capture.bearing - self._bearings.get(capture.sensor, capture.bearing)
            kept = math.exp(-abs(math.remainder(turn, 2 * math.pi)) / SITE_RAD)
            mean, variance = kept * mean, most + kept**2 * (variance - most)
        else:
            return 0.0, (0.0, 0.0)
        step, total = math.remainder(miss - mean, 2 * math.pi), variance + noise
        density = math.exp(-(step**2) / (2 * total)) / math.sqrt(2 * math.pi * total)
        offset = mean + step * variance / total, variance * noise / total
        return max(density, UNIFORM * (total > math.pi)), offset

    def _normalise(self) -> None:
        total = self._elsewhere.sum() + sum(each.chance.sum() for each in self.candidates.values())
        self._elsewhere *= (1 - RESTART) / total
        for key, each in list(self.candidates.items()):
            each.chance = each.chance * ((1 - RESTART) / total)
            each.chance = each.chance + RESTART * (each.chance[::-1] - each.chance)
            if key > 0 and each.lost and each.chance.sum() < RESTART / self._tracks:
                del self.candidates[key]
        self._restart(RESTART)

    def _restart(self, share: float) -> None:
        """Spread some probability as it was before any capture."""
        each_track = (1 - UNTRACKED) / max(self._tracks, len(self.candidates))
        left = 1.0
        for key, each in self.candidates.items():
            part = UNTRACKED / len(DRIFTS) if key in DRIFTS else each_track
            each.chance = each.chance + share * part * KINDS
            left -= part
        self._elsewhere += share * left * KINDS
