"""The whole front end: pulses in, a row of measurements a pulse out."""

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.front_end import body, edges, envelope, harmonics
from pulseprint.identification.fingerprint.front_end.conditions import (
    Conditions,
    measure_conditions,
)
from pulseprint.identification.fingerprint.front_end.frames import Frames, frame
from pulseprint.identification.fingerprint.front_end.modulation import demodulate
from pulseprint.identification.fingerprint.measurements import UNSEEN, Measurements
from pulseprint.pulses.batch import Pulses

CLUES = (*body.NAMES, *harmonics.NAMES, *edges.NAMES)
NAMES = (*Conditions._fields, "intermediate_frequency", *CLUES)
"""The intermediate frequency serves only to compensate the clues."""


def extract(pulses: Pulses) -> FloatArray:
    """Packed measurements, shape (pulses, 3 × features). A cut with no pulse shows no feature."""
    features = np.zeros((len(pulses), 3 * len(NAMES)), np.float32)
    Measurements.unpack(features).variances[:] = UNSEEN
    for rows, frames in frame(pulses):
        features[rows] = _measure(frames).pack()
    return features


def measure(pulses: Pulses) -> Measurements:
    """The pulses' cached features where they carry them, and fresh ones otherwise."""
    features = extract(pulses) if pulses.features is None else pulses.features
    if features.shape != (len(pulses), 3 * len(NAMES)):
        expected = (len(pulses), 3 * len(NAMES))
        raise ValueError(f"expected fingerprint features of shape {expected}, got {features.shape}")
    return Measurements.unpack(features)


def split(measured: Measurements) -> tuple[Measurements, Measurements]:
    """The conditions, and the columns after them."""
    count = len(Conditions._fields)
    return measured.columns(slice(count)), measured.columns(slice(count, None))


def _measure(frames: Frames) -> Measurements:
    pulse = demodulate(frames)
    rise, fall = edges.time_edges(pulse.residual, frames)
    top = body.measure_body(frames, pulse, centre=(rise + fall) / 2)
    spurs = harmonics.measure_harmonics(frames, pulse, top)
    ends = envelope.measure_envelope(spurs.cleaned, spurs.noise, frames, pulse, top.swept)
    # The top's fit took the harmonics for noise.
    flat = top.measurements.quieter(spurs.noise / top.noise)
    heard = measure_conditions(frames, pulse, top, spurs.noise)
    return Measurements.side_by_side([heard, spurs.tuning, flat, spurs.measurements, ends])
