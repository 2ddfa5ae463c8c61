"""Pictures of the pulses found in recordings, and of enrolled emitters' fingerprints."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.pulses.batch import Pulses
from pulseprint.pulses.detection.spectrogram import BINS, HOP, spectrogram
from pulseprint.pulses.measurement import measure
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.tables import Tables
from pulseprint.pulses.trains.arrivals import Arrivals
from pulseprint.reporting.labels import COLOURS, INK, short
from pulseprint.reporting.style import png_figure, write_png

COLUMNS, READ_SAMPLES = 600, 1 << 20  # of a spectrogram
MOST_BOXES, MOST_EMITTERS = 1500, 6  # boxes of each emitter; emitters in the two small panels


def plot_detections(
    dwells: Sequence[Tables], most: int, path: Path, library: EmitterLibrary | None = None
) -> None:
    """A row for each of the first dwells: its spectrogram, its intervals and its mean pulses."""
    shown = dwells[:most]
    with png_figure(path, len(shown), 3, (13, 0.4 + 2.3 * len(shown))) as grid:
        grid[0, 0].get_gridspec().set_width_ratios([2.6, 1, 1.1])
        for (band, intervals, pulses), tables in zip(grid, shown, strict=True):
            largest = np.argsort(-np.bincount(tables.train), kind="stable")[:MOST_EMITTERS]
            _draw_spectrogram(band, tables)
            _draw_intervals(intervals, tables, largest)
            _draw_mean_pulses(pulses, tables, largest, library)
        if len(shown) < len(dwells):
            grid[0, 0].figure.suptitle(f"The first {len(shown)} of {len(dwells)}")


def plot_fingerprints(description: Mapping[str, Array], path: Path) -> None:
    """The features that differ most among emitters, from `emitter, feature, mean, spread`."""
    from pulseprint.reporting.emitter_results import fingerprint_map

    write_png(fingerprint_map(pd.DataFrame(description)).png, path)


def _colour(row: int) -> str:
    return COLOURS[row % len(COLOURS)]


def _draw_spectrogram(axes: Axes, tables: Tables) -> None:
    """The whole dwell, on the first channel that has a pulse."""
    pulses, signals = tables.pulses, tables.continuous
    with open_recording(tables.entry, verify=False) as recording:
        channel = int(pulses.channel[0]) if len(pulses) else recording.channels[0]
        power_db = _peak_hold_db(recording, tables.samples, channel)
    rate_hz = recording.sample_rate_hz
    tunings_hz = np.array([capture.center_frequency_hz or 0 for capture in recording.captures])
    retuned = np.ptp(tunings_hz) > 0
    centre_mhz = 0 if retuned else tunings_hz[0] / 1e6
    first_ms, last_ms = tables.samples.start / rate_hz * 1e3, tables.samples.stop / rate_hz * 1e3
    low_mhz = centre_mhz - rate_hz / 2e6 * (1 + 1 / BINS)
    extent = (first_ms, last_ms, low_mhz, low_mhz + rate_hz / 1e6)
    floor_db = float(np.percentile(power_db, 20))
    top_db = max(float(power_db.max()), floor_db + 20)
    axes.imshow(
        power_db.T,
        "Greys",
        aspect="auto",
        origin="lower",
        extent=extent,
        vmin=floor_db,
        vmax=top_db,
    )
    axes.set(xlim=extent[:2], ylim=extent[2:], xlabel="Time (ms)")
    axes.set_ylabel("From the tuning (MHz)" if retuned else "Frequency (MHz)")
    axes.grid(False)

    margin_ms = (last_ms - first_ms) / COLUMNS  # so that a box shows around the shortest pulse
    carrier_mhz = (pulses.frequency_hz - tunings_hz[pulses.capture]) / 1e6 + centre_mhz
    half_mhz = np.maximum(pulses.bandwidth_hz / 2, rate_hz / BINS) / 1e6
    left, right = pulses.toa_s * 1e3 - margin_ms, (pulses.toa_s + pulses.width_s) * 1e3 + margin_ms
    low, high = carrier_mhz - half_mhz, carrier_mhz + half_mhz
    boxes = np.array([[left, low], [right, low], [right, high], [left, high]]).transpose(2, 0, 1)
    drawn = (pulses.channel == channel) & (pulses.kind != "echo")
    for row in np.unique(tables.train):
        own = _thinned(np.flatnonzero(drawn & (tables.train == row)))
        axes.add_collection(PolyCollection(list(boxes[own]), fc="none", ec=_colour(row), lw=0.7))
    marks = (
        ("clipped", drawn & pulses.clipped, "x", high),
        ("echo", pulses.kind == "echo", ".", low),
    )
    for name, marked, marker, place in marks:
        if len(own := _thinned(np.flatnonzero(marked & (pulses.channel == channel)))):
            axes.plot(left[own] + margin_ms, place[own], marker, color=INK, ms=3.5, label=name)
    for at in np.flatnonzero(signals.channel == channel) if not retuned else ():
        span_ms = [signals.start_s[at] * 1e3, signals.stop_s[at] * 1e3]
        band_mhz = signals.low_hz[at] / 1e6, signals.high_hz[at] / 1e6
        axes.fill_between(span_ms, *band_mhz, color=COLOURS[-1], alpha=0.2, label="continuous")
    handles = {label: each for each, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    if handles:
        axes.legend(handles.values(), handles, ncols=3, loc="lower right", bbox_to_anchor=(1, 0.95))
    count = np.sum(pulses.kind != "echo")
    axes.set_title(f"{short(Path(tables.entry.name).name)}: {count:,} pulses")


def _thinned(rows: IntArray) -> IntArray:
    return rows[:: len(rows) // MOST_BOXES + 1]


def _peak_hold_db(recording: Recording, samples: range, channel: int) -> FloatArray:
    """Shape (columns, BINS). A column holds the peak of its frames, so no short pulse is lost."""
    held = -(-len(samples) // (HOP * COLUMNS))
    step, columns = HOP * held * -(-READ_SAMPLES // (HOP * held)), []
    for start in samples[::step]:
        block = np.ascontiguousarray(
            recording.read(start, min(start + step, samples.stop), channel)
        )
        power = spectrogram(block, 0j).power
        columns.append(np.maximum.reduceat(power, np.arange(0, len(power) - 1, held)))
    peaks = np.concatenate(columns)
    return 10 * np.log10(np.maximum(peaks, 1e-10 * peaks.max() + 1e-37))


def _draw_intervals(axes: Axes, tables: Tables, rows: IntArray) -> None:
    """Each emitter's intervals, less the silences that would stretch the axis."""
    sent = tables.pulses.kind != "echo"
    each = [Arrivals.of(tables.pulses.take(sent & (tables.train == r))).intervals() for r in rows]
    each = [1e6 * own[own <= 2.5 * np.percentile(own, 75)] if len(own) else own for own in each]
    axes.set(xlabel="Interval (µs)", ylabel="Count")
    if len(every := np.concatenate([[], *each])):
        bins = np.linspace(0.97 * every.min(), 1.03 * every.max() + 1e-9, 81).tolist()
        axes.hist(each, bins, stacked=True, color=list(map(_colour, rows)))
        axes.set_title(", ".join(dict.fromkeys(filter(None, tables.rows["pri_kind"][rows]))))


def _draw_mean_pulses(
    axes: Axes, tables: Tables, rows: IntArray, library: EmitterLibrary | None
) -> None:
    """Pulses of very different lengths are each drawn against their own width."""
    widths_s = {
        r: _width_s(cuts) for r, cuts in enumerate(tables.examples) if r in rows and len(cuts)
    }
    scaled = max(widths_s.values(), default=0) > 4 * min(widths_s.values(), default=0)
    unit = "widths" if scaled else "µs"
    axes.set(xlabel=f"From the leading edge ({unit})", ylabel="Mean amplitude")
    for row, width_s in widths_s.items():
        label = short(tables.rows["emitter"][row]) if library else f"train {row}"
        unit_s = width_s if scaled else 1e-6
        if library and (nearest := _nearest(library, tables, row, width_s)):
            axes.plot(*_mean_pulse(nearest[1], unit_s), "--", color=INK, linewidth=0.7, zorder=3)
            axes.set_title("Dashed: the library's nearest")
            label += f"\n(nearest {short(nearest[0])})" * (short(nearest[0]) != label)
        axes.plot(*_mean_pulse(tables.examples[row], unit_s), color=_colour(row), label=label)
    if axes.lines:
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), handlelength=1)


def _nearest(
    library: EmitterLibrary, tables: Tables, row: int, width_s: float
) -> tuple[str, Pulses] | None:
    """The likeliest enrolled emitter and its stored cuts nearest in width, if it has any."""
    name = tables.rows["emitter"][row]
    name = name if name in library.names else tables.rows["runner_up"][row]
    stored = [e.samples for e in library.entries if e.emitter == name and len(e.samples)]
    if not stored:
        return None
    return name, min(stored, key=lambda cuts: abs(np.log(_width_s(cuts) / width_s)))


def _width_s(cuts: Pulses) -> float:
    measured = measure(cuts)
    return float(np.median(measured.fall_s - measured.rise_s))


def _mean_pulse(cuts: Pulses, unit_s: float) -> tuple[FloatArray, FloatArray]:
    """Time from the leading edge, and the mean envelope with its top at 1."""
    measured, width_s = measure(cuts), _width_s(cuts)
    margin_s = max(0.15 * width_s, 6 / cuts.sample_rate_hz)
    time_s = np.linspace(-margin_s, width_s + margin_s, 400)
    alike = np.argsort(np.abs(measured.fall_s - measured.rise_s - width_s))[: len(cuts) // 2 + 1]
    envelopes = [
        np.interp(
            (measured.rise_s[at] + time_s) * cuts.sample_rate_hz,
            range(len(cuts[at])),
            np.abs(cuts[at]),
        )
        for at in alike.tolist()
    ]
    mean = np.mean(envelopes, axis=0)
    return time_s / unit_s, mean / max(np.median(mean[(time_s > 0) & (time_s < width_s)]), 1e-30)
