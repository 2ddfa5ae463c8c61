"""The flat top of a pulse: its droop, and the ripple that a quadrature modulator leaves.

With θ the phase law counted from the pulse's centre, carrier leakage beats with the signal at θ
and the I/Q image at 2θ. An amplifier in compression turns part of each beat from amplitude into
phase, so both are measured. In these terms neither depends on the sweep's width or bandwidth.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames, column
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import phasor
from pulseprint.identification.fingerprint.measurements import Measurements

NAMES = (
    "droop",
    *(
        f"{source}_{effect}_{part}"
        for effect in ("am", "pm")
        for source in ("leakage", "image")
        for part in ("cos", "sin")
    ),
)
DROOP_SAMPLES = 256
SHORTEST_DROOP = 192
SETTLING_SAMPLES = 64
CLOSING_SAMPLES = 16
STILLEST_SWEEP = 0.45
"""Where exp(jθ) has a larger mean than this, its beats cannot be told from a slow transient."""
QUIETEST_NOISE = 1e-5
TILT_BIAS = 0.001
CURVED_LAW_BIAS = 0.002


@dataclass(frozen=True)
class Body:
    """`flattened` is the residual with its trend and ripple removed: 1 along the top.

    `noise` is the power left on the samples marked `top`, and `roughness` the share of it that
    neighbours have in common, as echoes leave. `sweep` is exp(jθ). `swept` marks the pulses whose
    frequency moves enough for that to be the operator's doing.
    """

    measurements: Measurements
    flattened: ComplexArray
    top: BoolArray
    noise: FloatArray
    roughness: FloatArray
    sweep: ComplexArray
    swept: BoolArray


def measure_body(frames: Frames, pulse: Demodulated, centre: FloatArray) -> Body:
    """One least-squares fit of a parabola and both beats, to amplitude and phase at once."""
    start = np.minimum(frames.width // 4, SETTLING_SAMPLES)
    stop = frames.width - np.minimum(frames.width // 8, CLOSING_SAMPLES)
    top = frames.between(start, stop) & pulse.steady
    half = (stop - start) / 2
    position = (frames.time - column(start + half - 0.5)) / column(half)
    sweep = _sweep_about(centre, frames, pulse)
    count = np.count_nonzero(top, axis=1)
    swept = (pulse.law <= Law.CURVED) & (np.abs(np.sum(sweep * top, 1)) < STILLEST_SWEEP * count)
    leakage = sweep * swept[:, None]
    image = leakage * leakage
    parabola = 1.5 * position**2 - 0.5
    terms = (top, position, parabola, leakage.real, leakage.imag, image.real, image.imag)
    fit, inverse = _least_squares(terms, top, pulse.residual)
    level = np.where(np.abs(fit[:, 0]) > 1e-3, fit[:, 0], 1)
    fit /= level[:, None]

    gains = fit.astype(np.complex64)
    tilt, bend = gains[:, 1:2], gains[:, 2:3]
    ripple = sum(gains[:, index, None] * terms[index] for index in range(3, len(terms)))
    gain = np.maximum(1 + tilt.real * position, 0.1)
    turn = column(np.angle(level)) + tilt.imag * position + bend.imag * parabola
    flattened = pulse.residual * phasor(-turn) * (column(1 / np.abs(level)) / gain) * (1 - ripple)
    error = (flattened - 1) * top
    noise = np.vecdot(error, error).real / np.maximum(count - 4, 1)
    noise = np.maximum(noise, QUIETEST_NOISE)
    roughness = np.vecdot(error[:, 1:], error[:, :-1]).real / np.maximum(count, 1) / noise

    variances = noise[:, None] / 2 * np.diagonal(inverse, axis1=1, axis2=2)
    scale = (DROOP_SAMPLES / half / gain[:, MARGIN])[:, None]
    droop = -tilt.real * scale
    long = frames.width[:, None] >= SHORTEST_DROOP
    linear = pulse.law == Law.LINEAR
    bias = column(~linear) * CURVED_LAW_BIAS**2
    measurements = Measurements.side_by_side(
        [
            Measurements.where_seen(
                long, droop, variances[:, 1:2] * scale**2, (TILT_BIAS * scale) ** 2
            ),
            Measurements.where_seen(swept[:, None], fit[:, 3:].real, variances[:, 3:], bias),
            Measurements.where_seen((swept & linear)[:, None], fit[:, 3:].imag, variances[:, 3:]),
        ]
    )
    return Body(measurements, flattened, top, noise, roughness, sweep, swept)


def _least_squares(
    terms: tuple[Array, ...], mask: BoolArray, signal: ComplexArray
) -> tuple[ComplexArray, FloatArray]:
    """The complex coefficients of real terms on each row's mask, and the inverse Gram matrices."""
    weight = mask.astype(np.float32)
    rows = np.empty((len(signal), len(terms) + 2, signal.shape[1]), np.float32)
    for index, row in enumerate((*terms, signal.real, signal.imag)):
        np.multiply(row, weight, out=rows[:, index])
    products = np.vecdot(rows[:, :-2, None], rows[:, None]).astype(float)
    inverse = np.linalg.inv(products[..., :-2] + 1e-3 * np.eye(len(terms)))
    return (inverse @ products[..., -2:]).view(complex)[..., 0], inverse


def _sweep_about(centre: FloatArray, frames: Frames, pulse: Demodulated) -> ComplexArray:
    """exp(jθ), with zero phase and frequency at `centre`.

    A code has no frequency at its centre, so it keeps its own law.
    """
    rows = np.arange(len(frames))
    nearest = np.rint(centre).astype(int)
    before, at, after = (pulse.phase[rows, MARGIN + nearest + step] for step in (-1, 0, 1))
    smooth = pulse.law <= Law.CURVED
    curvature, offset = (after - 2 * at + before) * smooth, centre - nearest
    frequency = ((after - before) / 2 + curvature * offset) * smooth
    origin = at - frequency * nearest - curvature * offset**2 / 2
    theta = pulse.phase - (origin[:, None] + frequency[:, None] * frames.time)
    return phasor(theta)
