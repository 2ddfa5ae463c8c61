"""Controls: how well emitters are told apart by something that is no fingerprint.

A control that scores far above chance shows that the recordings give the answer away, through the
receiver, its tuning or the distance to the emitter.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.fingerprint.measurements import evenly, members
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.measurement import measure

EXAMPLES_PER_EMITTER = 256
NEIGHBOURS = 5
ROWS_PER_BLOCK = 4096
TINY = 1e-100


@dataclass(frozen=True)
class Examples:
    """Each emitter's features, divided by `scale`."""

    scale: FloatArray
    emitters: list[FloatArray]


class Control(ABC):
    """Nearest neighbours on a few numbers a pulse, with every emitter equally likely."""

    size: int

    @abstractmethod
    def measure(self, cut: ComplexArray, start: int, stop: int) -> list[float]:
        """`size` numbers from a cut whose pulse is `cut[start:stop]`."""

    def features(self, pulses: Pulses) -> FloatArray:
        if pulses.features is not None:
            return pulses.features
        measured = measure(pulses)
        edges = np.ceil(np.array([measured.rise_s, measured.fall_s]) * pulses.sample_rate_hz)
        starts, stops = np.nan_to_num(edges).clip(0, pulses.lengths).astype(int).tolist()
        spans = zip(pulses, starts, stops, strict=True)
        features = np.zeros((len(pulses), self.size), np.float32)
        for row, (cut, start, stop) in zip(features, spans, strict=True):
            if stop > start and np.isfinite(cut).all():
                row[:] = self.measure(cut.astype(complex), start, stop)
        return features

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        return {}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Examples:
        features = self.features(pulses).astype(float)
        emitters = [
            features[rows[evenly(len(rows), EXAMPLES_PER_EMITTER)]]
            for rows in members(labels.codes)
        ]
        scale = np.sqrt(np.mean([rows.var(axis=0) for rows in emitters], axis=0)) + 1e-6
        return Examples(scale, [rows / scale for rows in emitters])

    def score(self, library: Examples, pulses: Pulses) -> FloatArray:
        """The log of each emitter's nearest-neighbour density, up to a constant."""
        features = self.features(pulses) / library.scale
        scores = np.empty((len(features), len(library.emitters)))
        for first in range(0, len(features), ROWS_PER_BLOCK):
            block = slice(first, first + ROWS_PER_BLOCK)
            for index, examples in enumerate(library.emitters):
                rank = min(NEIGHBOURS, len(examples))
                squares = np.sum(examples**2, axis=1) - 2 * features[block] @ examples.T
                reach = np.partition(squares, rank - 1, axis=1)[:, rank - 1]
                reach = np.maximum(reach + np.sum(features[block] ** 2, axis=1), 1e-12)
                scores[block, index] = np.log(rank / len(examples)) - self.size / 2 * np.log(reach)
        return scores


class NoiseControl(Control):
    """The outer half of each margin: its level, colour and DC offset."""

    size = 7

    def measure(self, cut: ComplexArray, start: int, stop: int) -> list[float]:
        noise = np.concatenate([cut[: start // 2], cut[(stop + len(cut) + 1) // 2 :]])
        count = max(len(noise), 1)
        energy = float(np.vdot(noise, noise).real) + TINY
        shape = [np.vdot(noise[:-lag], noise[lag:]) / energy for lag in (1, 2)]
        shape.append(noise.sum() / np.sqrt(energy * count))
        return [np.log(energy / count), *np.real(shape), *np.imag(shape)]


class CarrierControl(Control):
    """The pulse's mean frequency, as an offset from the receiver's tuning."""

    size = 1

    def measure(self, cut: ComplexArray, start: int, stop: int) -> list[float]:
        pulse = cut[start:stop]
        return [float(np.angle(np.vdot(pulse[:-1], pulse[1:])))]


class PowerControl(Control):
    """The pulse's received power."""

    size = 1

    def measure(self, cut: ComplexArray, start: int, stop: int) -> list[float]:
        pulse = cut[start:stop]
        return [np.log(float(np.vdot(pulse, pulse).real) / len(pulse) + TINY)]


CONTROLS: dict[str, type[NoiseControl | CarrierControl | PowerControl]] = {
    "noise": NoiseControl,
    "carrier": CarrierControl,
    "power": PowerControl,
}
