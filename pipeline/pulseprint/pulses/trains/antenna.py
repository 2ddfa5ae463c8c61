"""The period of a turning antenna, from the times at which its beam passes."""

import math

import numpy as np

from pulseprint.files.arrays import FloatArray

MAIN_LOBE_DB = 10.0  # no side lobe comes so near the peak: a uniform aperture's are 13 dB down
SKIRT_DB = 2.0  # a beam's first and last pulses lie this far under its peak; a keyed burst's do not
WIDEST_BEAM = 1 / 8  # of a turn
TURN_JITTER = 0.05  # of a turn: how far a pass may stray from its time


def scan_period_s(time_s: FloatArray, amplitude_db: FloatArray) -> float:
    """NaN unless the beam passes whole at least twice, and at even times. `time_s` is in order."""
    if len(time_s) < 6:
        return math.nan
    lit = amplitude_db > amplitude_db.max() - MAIN_LOBE_DB
    time_s, amplitude_db, gaps = time_s[lit], amplitude_db[lit], np.diff(time_s[lit])
    firsts = np.append(0, np.flatnonzero(gaps > 10 * np.median(gaps)) + 1) if len(gaps) else [0]
    lasts = np.append(firsts[1:], len(time_s)) - 1
    peaks_db = np.maximum.reduceat(amplitude_db, firsts)
    ends_db = np.array([amplitude_db[firsts], amplitude_db[lasts]])
    whole = (ends_db.max(axis=0) < peaks_db - SKIRT_DB) & (lasts - firsts >= 2)
    if whole.sum() < max(2, 0.5 * len(whole)):
        return math.nan
    power = 10 ** (amplitude_db / 10)
    passes_s = (np.add.reduceat(power * time_s, firsts) / np.add.reduceat(power, firsts))[whole]
    spans_s = np.diff(passes_s)
    turns = np.round(spans_s / spans_s.min())  # a pass may have faded
    period_s = spans_s.sum() / turns.sum()
    narrow = np.median((time_s[lasts] - time_s[firsts])[whole]) < WIDEST_BEAM * period_s
    steady = np.all(np.abs(spans_s / period_s - turns) < TURN_JITTER)
    return float(period_s) if narrow and steady else math.nan
