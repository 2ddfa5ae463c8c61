"""From cuts to profiles: align each edge between samples, and take the phase law out."""

import numpy as np
from scipy.fft import fft, ifft

from pulseprint.files.arrays import Array, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint import harmonics
from pulseprint.identification.fingerprint.measurements import alike
from pulseprint.identification.fingerprint.profiles import (
    BEAT_SEGMENTS,
    BEAT_SPAN,
    BOUNDS,
    PROFILE,
    WIDTHS,
    Law,
    from_features,
)
from pulseprint.pulses.batch import Measurement, Pulses
from pulseprint.pulses.measurement import measure
from pulseprint.pulses.signals import phasor, power_of

SHORTEST_PULSE = 2  # samples
LONGEST_CUT = 1 << 21
SAMPLES_PER_STACK = 1 << 16  # what the processor's cache holds
LEAST_SWEEP = 2.0  # a smaller time-bandwidth product is a carrier that drifts
LEAST_BEATING_SWEEP = 8.0  # below it a beat is too slow to be told from droop
COHERENT = 0.8  # the share of a pulse's power that adds up in phase, if its law is the right one
QUIETEST = 1e-6
RIPPLE = 0.008  # in a bin, from the beats that only a linear sweep lets us take out
LEAST_JUMP = 0.03  # rad: a smaller step of phase is no change of chip
MENDING = 0.25  # the share of the dents between chips that bridging them leaves
CLIPPING = 0.2  # in a bin: so much depends on the level and on the carrier's phase


def profiles_of(pulses: Pulses) -> Array:
    """A profile for each cut, which depends on that cut alone. Cached features stand in."""
    if pulses.features is not None:
        return from_features(pulses.features)
    profiles = np.zeros(len(pulses), PROFILE)
    measured, rate_hz = measure(pulses), pulses.sample_rate_hz
    rise, fall = measured.rise_s * rate_hz, measured.fall_s * rate_hz
    known = rise + fall + measured.carrier_hz + measured.sweep_hz_s + measured.signal_power
    sound = np.isfinite(known) & (fall - rise >= SHORTEST_PULSE) & (pulses.lengths <= LONGEST_CUT)
    usable = np.flatnonzero(sound & (measured.signal_power > measured.noise_power / 10))

    width = (fall - rise)[usable]
    wanted = np.clip(width / 4, 32, -BOUNDS[0])
    room = np.minimum([rise[usable], pulses.lengths[usable] - 1 - fall[usable]], wanted)
    margins = 1 << np.log2(np.maximum(room, 1)).astype(int)
    needed = (width + margins.sum(axis=0) + 2).astype(int)
    step = 1 << np.maximum(np.log2(needed).astype(int) - 2, 0)
    lengths = -(-needed // step) * step  # 4 to 8 times a power of two, which FFTs like
    for group in alike(lengths, *margins):
        length, shared = int(lengths[group[0]]), margins[:, group[0]]
        for rows in np.array_split(usable[group], -(-len(group) * length // SAMPLES_PER_STACK)):
            if len(rows):
                profiles[rows] = _stack(pulses, rows, measured.take(rows), length, shared)
    return profiles


def _stack(
    pulses: Pulses, rows: IntArray, measured: Measurement, length: int, margins: IntArray
) -> Array:
    """The profiles of pulses that fit frames of one length. Times are in samples from the rise."""
    profiles = _conditions(measured, pulses.sample_rate_hz, margins)
    rate_hz = pulses.sample_rate_hz
    rise = measured.rise_s[:, None] * rate_hz
    width = measured.fall_s[:, None] * rate_hz - rise
    carrier = measured.carrier_hz[:, None] / rate_hz
    sweep = profiles["sweep_hz"][:, None] / rate_hz / width

    first = np.floor(rise).astype(int) - margins[0]
    spectrum = fft(_frames(pulses, rows, first[:, 0], length))
    spectrum *= (1 / np.sqrt(measured.signal_power[:, None])).astype(np.float32)
    cycles = np.fft.fftfreq(length).astype(np.float32)
    depths = [np.arange(length) + 0.5 - margin for margin in margins]
    centred = [depths[0] - width / 2, width / 2 - depths[1][: length // 2 + margins[1] + 2]]
    delays = [(rise + width / 2 + t[:, :1] - first).astype(np.float32) for t in centred]
    sweeps = [phasor(sweep / 2 * t**2) for t in centred]
    # The forward transform runs backwards in time, so both edges come out by depth.
    edges = [
        ifft(spectrum * phasor(delays[0] * cycles)),
        fft(spectrum * phasor(delays[1] * cycles), norm="forward")[:, : sweeps[1].shape[1]],
    ]
    edges = [
        z * (phasor(carrier * t) * s).conj() for z, t, s in zip(edges, centred, sweeps, strict=True)
    ]

    on = np.abs(centred[0]) < width / 2
    total, count = np.sum(edges[0], axis=1, where=on), on.sum(axis=1)
    energy = np.sum(power_of(edges[0]), axis=1, where=on) - count * profiles["noise"]
    doubt = 3 * np.sqrt((2 + profiles["noise"]) * profiles["noise"] / count)
    lawless = power_of(total) < (COHERENT - doubt) * count * energy
    profiles["law"][lawless], profiles["sweep_hz"][lawless] = Law.OTHER, 0
    level = np.where(lawless | (total == 0), count, total) / count
    for z in edges:
        z *= (1 / level[:, None]).astype(np.complex64)
    if lawless.any():
        dented = np.sum(np.abs(edges[0]), axis=1, where=on)
        for z in edges:
            z[lawless] = _amplitude(z[lawless], profiles["noise"][lawless, None])
        mended = np.sum(np.abs(edges[0]), axis=1, where=on)
        profiles["error"] += lawless * (RIPPLE + MENDING * np.maximum(mended - dented, 0) / count)

    beating = np.abs(sweep * width**2)[:, 0] >= LEAST_BEATING_SWEEP
    if (beating := beating & ~lawless & (profiles["clipped"] == 0)).any():
        found = harmonics.measure(edges[0] * on, on, sweeps[0], centred[0], sweep * width)
        if (heard := found.heard & beating).any():
            profiles["intermediate_hz"] = found.frequency * rate_hz * heard
            profiles["harmonics"] = found.parts * heard[:, None]
            for z, t, s in zip(edges, centred, sweeps, strict=True):
                np.divide(z, found.gain(s, t), out=z, where=heard[:, None])
        beats = _beats(edges[0], sweeps[0], depths[0], width)
        profiles["beats"] = beats * beating[:, None, None]

    for edge, (z, margin) in enumerate(zip(edges, margins, strict=True)):
        held = np.flatnonzero((BOUNDS[:-1] >= -margin) & (BOUNDS[1:] + margin < z.shape[1]))
        sums = np.add.reduceat(z, BOUNDS[held[0] : held[-1] + 2] + margin, axis=1)
        profiles["bins"][:, edge, held] = sums[:, :-1] / WIDTHS[held]
    return profiles


def _conditions(measured: Measurement, rate_hz: float, margins: IntArray) -> Array:
    """Profiles that hold what the measurement says, and no shape yet."""
    profiles = np.zeros(len(measured), PROFILE)
    width_s = measured.fall_s - measured.rise_s
    swept = np.abs(measured.sweep_hz_s) * width_s**2 >= LEAST_SWEEP
    clear_hz = np.column_stack([measured.clear_low_hz, measured.clear_high_hz])
    clear_hz = clear_hz.clip(-rate_hz / 2, rate_hz / 2)
    density = rate_hz / np.maximum(np.ptp(clear_hz, axis=1), 1 / width_s)
    noise = np.maximum(measured.noise_power / measured.signal_power * density, QUIETEST)
    profiles["pulses"], profiles["rate_hz"], profiles["margins"] = 1, rate_hz, margins
    profiles["width_s"], profiles["carrier_hz"] = width_s, measured.carrier_hz
    profiles["sweep_hz"], profiles["law"] = measured.sweep_hz_s * width_s * swept, swept
    profiles["clear_hz"], profiles["noise"], profiles["scatter"] = clear_hz, noise, noise
    profiles["clipped"] = np.isfinite(measured.clip_level)
    profiles["error"] = CLIPPING * profiles["clipped"]
    return profiles


def _frames(pulses: Pulses, rows: IntArray, first: IntArray, length: int) -> ComplexArray:
    """Shape (rows, length): each cut from its sample `first`, with zeros where it has none."""
    frames = np.zeros((len(rows), length), np.complex64)
    spans = zip(pulses.offsets[rows].tolist(), pulses.offsets[rows + 1].tolist(), strict=True)
    for frame, (begin, end), skip in zip(frames, spans, first.tolist(), strict=True):
        piece = pulses.samples[begin + max(skip, 0) : min(end, begin + skip + length)]
        frame[max(-skip, 0) :][: len(piece)] = piece
    return np.nan_to_num(frames, copy=False, posinf=0, neginf=0)


def _amplitude(signal: ComplexArray, noise: FloatArray) -> FloatArray:
    """The magnitude, bridged where the phase jumps between chips."""
    from scipy.ndimage import median_filter  # slow to import, and seldom needed

    span = (1, max(15, signal.shape[1] // 64 | 1))
    before, after = np.roll(signal, 1, axis=1), np.roll(signal, -1, axis=1)
    turn = after * before.conj()
    usual = median_filter(turn.real, span) + 1j * median_filter(turn.imag, span)
    jump = np.abs(np.angle(turn * usual.conj())) * np.minimum(np.abs(before), np.abs(after))
    steady = np.flatnonzero(jump <= 2.5 * np.sqrt(noise) + LEAST_JUMP)
    magnitude = np.interp(np.arange(signal.size), steady, np.abs(signal.flat[steady]))
    return magnitude.reshape(signal.shape)


def _beats(
    envelope: ComplexArray, sweep: ComplexArray, depth: FloatArray, width: FloatArray
) -> ComplexArray:
    """The mean of each beat in each segment of the top, once a cubic trend is out of it.

    Segments let the fit move the sweep's centre afterwards.
    """
    limits = np.searchsorted(depth, width * np.linspace(*BEAT_SPAN, BEAT_SEGMENTS + 1))
    start, stop = limits[:, :1].astype(np.float32), limits[:, -1:].astype(np.float32)
    count = np.maximum(stop - start, 1)
    position = (2 * np.arange(len(depth), dtype=np.float32) + 1 - start - stop) / count
    top = np.abs(position) < 1
    level = np.sum(envelope, axis=1, where=top, keepdims=True) / count
    ripple = (envelope / np.where(level == 0, 1, level) - 1) * top
    square = position * position
    for degree, trend in enumerate((position, 1.5 * square - 0.5, position * (2.5 * square - 1.5))):
        ripple -= (2 * degree + 3) / count * np.vecdot(trend, ripple)[:, None] * top * trend
    flat = (limits[:, :-1] + len(depth) * np.arange(len(limits))[:, None]).ravel()
    image = sweep * sweep
    beats = [ripple * beat for beat in (sweep.conj(), sweep, image.conj(), image)]
    sums = np.stack([np.add.reduceat(beat.ravel(), flat) for beat in beats])
    return sums.reshape(len(beats), len(limits), -1).swapaxes(0, 1) / count[:, None] * BEAT_SEGMENTS
