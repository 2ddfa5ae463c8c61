"""Pictures of the pulses found in recordings, and of enrolled emitters' fingerprints."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pulseprint.files.arrays import Array, FloatArray
from pulseprint.pulses.floor import power_of
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.survey import Surveyed
from pulseprint.reporting.labels import COLOURS, GREY, short
from pulseprint.reporting.style import png_figure, write_png

MOST_RECORDINGS = 12
SHOWN_PULSES, SHOWN_SAMPLES = 100, 1 << 23
MOST_DOTS, TRACE_POINTS = 5000, 2000


def plot_detections(recordings: Sequence[tuple[Surveyed, Sequence[str]]], path: Path) -> None:
    """A row for each of the first recordings, each given with the names of its trains.

    On the left is the power around the first pulses, and on the right every pulse's descriptor.
    """
    shown = recordings[:MOST_RECORDINGS]
    with png_figure(path, len(shown), 2, (11, 0.4 + 1.9 * len(shown))) as grid:
        grid[0, 0].get_gridspec().set_width_ratios([3, 1])
        for (trace, scatter), (surveyed, names) in zip(grid, shown, strict=True):
            _draw(trace, scatter, surveyed, names)
        if len(shown) < len(recordings):
            grid[0, 0].figure.suptitle(f"The first {len(shown)} of {len(recordings)} recordings")


def plot_fingerprints(description: Mapping[str, Array], path: Path) -> None:
    """The features that differ most among emitters, from `emitter, feature, mean, spread`."""
    from pulseprint.reporting.emitter_results import fingerprint_map

    write_png(fingerprint_map(pd.DataFrame(description)), path)


def _draw(trace: Axes, scatter: Axes, surveyed: Surveyed, names: Sequence[str]) -> None:
    pulses = surveyed.pulses
    time_ms, power_db = _envelope(surveyed)
    trace.plot(time_ms, power_db, color=GREY, linewidth=0.5)
    trace.set(xlabel="Time (ms)", ylabel="Power (dB)")
    trace.set_title(f"{short(Path(surveyed.entry.name).name)}: {len(pulses):,} pulses")
    scatter.set(xlabel="Width (µs)", ylabel="Frequency (MHz)")
    for number in range(len(names)):
        own = pulses.take(surveyed.train == number)
        if not len(own):
            continue
        look: dict[str, Any] = {
            "color": COLOURS[number % len(COLOURS)],
            "marker": "osD^v"[number % 5],
            "s": 9,
        }
        seen = own.take((own.toa_s * 1e3 <= time_ms[-1]) & (own.channel == pulses.channel[0]))
        trace.scatter((seen.toa_s + seen.width_s / 2) * 1e3, seen.amplitude_db, zorder=3, **look)
        dots = own.take(slice(None, None, len(own) // MOST_DOTS + 1))
        scatter.scatter(dots.width_s * 1e6, dots.frequency_hz / 1e6, **look)
    if len(pulses):
        labels = [short(name) for name in names[:8]]
        scatter.legend(scatter.collections[:8], labels, loc="upper left", bbox_to_anchor=(1, 1))


def _envelope(surveyed: Surveyed) -> tuple[FloatArray, FloatArray]:
    """Smoothed peak power around the first pulses of the first channel that has any."""
    pulses = surveyed.pulses
    with open_recording(surveyed.entry, verify=False) as recording:
        first, last, channel = 0, len(recording), recording.channels[0]
        if len(pulses):
            channel = int(pulses.channel[0])
            if len(pulses) > SHOWN_PULSES or last > SHOWN_SAMPLES:
                last = int(pulses.stop[:SHOWN_PULSES].max())
                first = max(int(pulses.start[0]) - min(last // 20, SHOWN_SAMPLES // 20), 0)
        power = power_of(recording.read(first, min(last, first + SHOWN_SAMPLES), channel))
    smoothed = min(8, len(power) // TRACE_POINTS + 1)
    held = len(power) // (smoothed * TRACE_POINTS) + 1
    bins = power[: len(power) // (held * smoothed) * held * smoothed].reshape(-1, held, smoothed)
    peaks = bins.mean(axis=2).max(axis=1)
    time_ms = (first + (np.arange(len(peaks)) + 0.5) * held * smoothed) / recording.sample_rate_hz
    return time_ms * 1e3, 10 * np.log10(np.maximum(peaks, 1e-9 * float(peaks.max()) + 1e-30))
