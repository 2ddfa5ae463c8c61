"""What an analyst notes of one emitter's pulses."""

import math
from typing import Any

import numpy as np

from pulseprint.files.arrays import BoolArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.trains.antenna import scan_period_s
from pulseprint.pulses.trains.arrivals import rank
from pulseprint.pulses.trains.deinterleaving import Trains
from pulseprint.pulses.trains.intervals import measure_intervals

MIXED = "no one clock times these pulses, so they may be several radars'"


def signal_report(pulses: Descriptors, trains: Trains, members: BoolArray) -> dict[str, Any]:
    """The columns of an emitter's row that need no library. Frequencies are those of centres.

    Ranges cover all its sources. The kind and mean of the interval are those of the largest.
    """
    typical = np.flatnonzero(members & trains.typical)
    own, source = pulses.take(typical), trains.source[typical]
    sources = [own.take(source == n) for n in np.unique(source)] if np.ptp(source) else [own]
    timings = [measure_intervals(each) for each in sources]
    main, first = timings[0], sources[0].channel == sources[0].channel[0]
    scan_s = scan_period_s(sources[0].time_s[first], sources[0].amplitude_db[first])
    burst = bool(np.mean(own.kind == "burst") > 0.5)
    return {
        "pulses": int(np.sum(members & ~trains.echo)),
        "pri_low_s": _rounded(np.fmin.reduce([timing.low_s for timing in timings]), 7),
        "pri_high_s": _rounded(np.fmax.reduce([timing.high_s for timing in timings]), 7),
        "frequency_low_hz": _rounded(rank(own.frequency_hz, 0.01), 12),
        "frequency_high_hz": _rounded(rank(own.frequency_hz, 0.99), 12),
        "width_low_s": _rounded(rank(own.width_s, 0.01), 7),
        "width_high_s": _rounded(rank(own.width_s, 0.99), 7),
        "amplitude_db": _rounded(rank(own.amplitude_db, 0.5), 4),
        "kind": "burst" if burst else "pulse",
        "reason": MIXED * (main.kind == "irregular" and not burst),
        "pri_kind": main.kind,
        "pri_mean_s": _rounded(main.mean_s, 12),
        "pri_error_s": _rounded(main.error_s, 2),
        "pri_levels_s": " ".join(f"{level:.7g}" for level in main.levels_s),
        "scan_period_s": _rounded(scan_s, 5),
        "echoes": int(np.sum(members & trains.echo)),
        "clipped": int(np.sum(members & ~trains.echo & pulses.clipped)),
    }


def _rounded(value: float, digits: int) -> float:
    return float(f"{value:.{digits}g}") if math.isfinite(value) else math.nan
