"""Pulse descriptor words, and the like for the signals that never stop."""

from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, FloatArray, IntArray, TextArray
from pulseprint.pulses.batch import Table


@dataclass(frozen=True)
class Descriptors(Table):
    """A row a pulse.

    Edges lie at half amplitude. `toa_s` counts from the file's first sample, as `start` and `stop`
    do; `time_s` is on the recording's own clock, if it has one. `frequency_hz` is absolute if the
    tuning is known. `amplitude_db` is the mean power in the pulse, less the noise, against a full
    scale of 1. A `partial` pulse is cut by an end of its capture, and an `overlapped` one was on
    the air with another. `kind` is `pulse`, `burst` for what looks like communication, or `echo`.
    """

    toa_s: FloatArray
    width_s: FloatArray
    frequency_hz: FloatArray
    bandwidth_hz: FloatArray
    amplitude_db: FloatArray
    snr_db: FloatArray
    modulation: TextArray
    clipped: BoolArray
    partial: BoolArray
    overlapped: BoolArray
    time_s: FloatArray
    channel: IntArray
    capture: IntArray
    start: IntArray
    stop: IntArray
    label: TextArray
    kind: TextArray


@dataclass(frozen=True)
class Continuous(Table):
    """A row for each signal that stays on: a `carrier`, a `wideband` one or an `fmcw` radar.

    Frequencies, times and amplitudes are given as in `Descriptors`. A pulse in the signal's band
    must be about `masking_db` stronger to be found.
    """

    kind: TextArray
    low_hz: FloatArray
    high_hz: FloatArray
    start_s: FloatArray
    stop_s: FloatArray
    amplitude_db: FloatArray
    masking_db: FloatArray
    channel: IntArray

    @classmethod
    def empty(cls) -> "Continuous":
        none = np.empty(0)
        return cls(none.astype(str), none, none, none, none, none, none, none.astype(int))

    def merged(self) -> "Continuous":
        """One row for rows of a kind and band that follow without a break, with their means."""
        signal = np.arange(len(self))
        latest: dict[int, int] = {}  # the last row of each signal that has not ended
        for row in np.lexsort((self.start_s, self.channel)).tolist():
            for first, last in list(latest.items()):
                ended = self.stop_s[last] < self.start_s[row] * (1 - 1e-12)
                if ended or self.channel[last] != self.channel[row]:
                    del latest[first]
                elif self.kind[last] == self.kind[row] and (
                    self.low_hz[row] <= self.high_hz[last]
                    and self.low_hz[last] <= self.high_hz[row]
                ):
                    signal[row] = first
            latest[signal[row]] = row
        firsts, group = np.unique(signal, return_inverse=True)
        stop_s, lasting = self.stop_s[firsts], self.stop_s - self.start_s
        np.maximum.at(stop_s, group, self.stop_s)
        means: dict[str, Array] = {
            name: np.bincount(group, getattr(self, name) * lasting) / np.bincount(group, lasting)
            for name in ("low_hz", "high_hz", "amplitude_db", "masking_db")
        }
        return replace(self.take(firsts), stop_s=stop_s, **means)
