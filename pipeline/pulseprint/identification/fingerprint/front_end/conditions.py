"""The conditions in which a pulse was heard: its mode, and the quality of the path.

They are never clues to identity. They tell how far enrolment vouches for a new recording.
"""

from typing import NamedTuple

import numpy as np

from pulseprint.files.arrays import FloatArray
from pulseprint.identification.fingerprint.front_end.body import Body
from pulseprint.identification.fingerprint.front_end.frames import MARGIN, Frames
from pulseprint.identification.fingerprint.front_end.modulation import Demodulated, Law
from pulseprint.identification.fingerprint.front_end.signals import TURN
from pulseprint.identification.fingerprint.measurements import Measurements

LEAST_SWEEP = 4.0
"""`sweep` is like the signed log of the time-bandwidth product above this, and linear below it."""


class Conditions(NamedTuple):
    """An array each. `carrier` is in cycles a sample from the receiver's tuning."""

    log_width: FloatArray
    sweep: FloatArray
    carrier: FloatArray
    law: FloatArray
    log_snr: FloatArray
    roughness: FloatArray


def measure_conditions(
    frames: Frames, pulse: Demodulated, body: Body, noise: FloatArray
) -> Measurements:
    """A column for each field of `Conditions`. Their variances mean nothing."""
    half = frames.width // 2
    first, middle, last = (pulse.phase[np.arange(len(frames)), MARGIN + n * half] for n in range(3))
    product = (first - 2 * middle + last) * (4 / TURN) * (pulse.law <= Law.CURVED)
    conditions = Conditions(
        log_width=np.log(frames.width),
        sweep=np.arcsinh(product / LEAST_SWEEP),
        carrier=((last - first) / (2 * half * TURN) + 0.5) % 1 - 0.5,
        law=pulse.law.astype(float),
        log_snr=-np.log(noise),
        roughness=body.roughness,
    )
    values = np.column_stack(conditions)
    return Measurements(values, np.ones_like(values), np.zeros_like(values))
