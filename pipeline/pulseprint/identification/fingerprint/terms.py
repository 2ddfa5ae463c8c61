"""The hardware terms: what a transmitter does to any pulse that it sends, in seconds.

A pulse of width T has the envelope R(t) F(T - t). R is the leading edge with all that follows it
(ringing, droop, heating), and F the trailing edge. The amplitude and the phase of each are cubic
splines, whose knots are a quarter of the edge's duration apart at the edge and further apart away
from it. The terms are departures from a reference: the splines' coefficients, then the beats of a
sweep, then the harmonics.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.special import expit

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.fingerprint.gaussians import root
from pulseprint.identification.fingerprint.profiles import BEAT_ORDERS, HARMONIC_PARTS

OUTER_KNOTS = 8  # they reach two and a half durations from an edge
REACH = 16  # times the widest enrolled pulse: as far as R is described
RIPPLE_DELAYS_S = 30e-9 * np.delete(np.arange(-12, 13), 12)
"""Of reflections inside a transmitter, which ripple a sweep with a phase that follows its carrier.
An amplifier in compression mirrors each to the opposite delay."""
LEAST_RIPPLE = 1e-7
ANY_DESIGN = 5.0  # tolerances: how far the terms of any transmitter at all lie from the reference
BEAT_PARTS = 2 * len(BEAT_ORDERS)
_DEPTHS = np.sinh(np.linspace(-3, 18, 2101))


def _warp(depth: FloatArray) -> FloatArray:
    """The knots' scale, at depths in durations. Knots are densest where ringing is to be found."""
    return 8 * np.arcsinh(depth / 2) - 6 * np.arcsinh(depth / 150)


@dataclass(frozen=True, eq=False)
class Edge:
    """`amplitude` is on top of a logistic step of that 10% to 90% duration. `phase` is in rad."""

    duration_s: float
    amplitude: FloatArray
    phase: FloatArray

    @classmethod
    def step(cls, duration_s: float, reach_s: float = 0.0) -> "Edge":
        inner = max(OUTER_KNOTS, int(_warp(np.array(reach_s / duration_s))) + 2)
        return cls(duration_s, *np.zeros((2, OUTER_KNOTS + 1 + inner)))

    @cached_property
    def knots(self) -> FloatArray:
        """Their depths, in durations."""
        return np.interp(np.arange(len(self.phase)) - OUTER_KNOTS, _warp(_DEPTHS), _DEPTHS)

    def basis(self, depth_s: FloatArray) -> FloatArray:
        """Shape (depths, knots): cubic B-splines."""
        place = _warp(depth_s / self.duration_s) + OUTER_KNOTS
        away = np.abs(place[:, None] - np.arange(len(self.phase)))
        wide, narrow = np.maximum(2 - away, 0), np.maximum(1 - away, 0)
        return (wide * wide * wide - 4 * narrow * narrow * narrow) / 6

    def polar(self, depth_s: FloatArray) -> tuple[FloatArray, FloatArray]:
        """The reference's amplitude and phase, at depths of any shape."""
        depth = depth_s / self.duration_s
        grid, amplitude, phase = self._table
        return expit(4.4 * depth) + np.interp(depth, grid, amplitude), np.interp(depth, grid, phase)

    def __call__(self, depth_s: FloatArray) -> ComplexArray:
        amplitude, phase = self.polar(depth_s)
        return amplitude * np.exp(1j * phase)

    def moved(self, change: FloatArray) -> "Edge":
        amplitude, phase = np.split(change, 2)
        return Edge(self.duration_s, self.amplitude + amplitude, self.phase + phase)

    @cached_property
    def _table(self) -> tuple[FloatArray, FloatArray, FloatArray]:
        basis = self.basis(_DEPTHS * self.duration_s)
        return _DEPTHS, basis @ self.amplitude, basis @ self.phase


@dataclass(frozen=True, eq=False)
class Reference:
    """The typical pulse of a family of transmitters, about which the model is linear.

    `width_s` is that of the widest enrolled pulse. `lag_s` is the mean and the spread of the time
    by which a pulse's middle follows its sweep's centre. `intermediate_hz` is the typical
    intermediate frequency, and zero for a family that shows no harmonics. `ripples` is the power
    at each of `RIPPLE_DELAYS_S`.
    """

    rise: Edge
    fall: Edge
    width_s: float
    lag_s: tuple[float, float]
    intermediate_hz: float
    beating: bool = True
    ripples: FloatArray = field(default_factory=lambda: np.full(len(RIPPLE_DELAYS_S), LEAST_RIPPLE))

    @property
    def durations_s(self) -> FloatArray:
        return np.array([self.rise.duration_s, self.fall.duration_s])

    @cached_property
    def blocks(self) -> dict[str, slice]:
        """Where each kind of term lies. A harmonic also has a slope against frequency."""
        harmonics = HARMONIC_PARTS * (self.intermediate_hz != 0)
        sizes = {"rise": 2 * len(self.rise.phase), "fall": 2 * len(self.fall.phase)}
        sizes |= {"beats": BEAT_PARTS, "harmonics": harmonics, "slopes": harmonics}
        stops = np.cumsum(list(sizes.values())).tolist()
        return {name: slice(b - sizes[name], b) for name, b in zip(sizes, stops, strict=True)}

    def __len__(self) -> int:
        return self.blocks["slopes"].stop

    def moved(self, change: FloatArray) -> "Reference":
        rise, fall = (change[self.blocks[name]] for name in ("rise", "fall"))
        return replace(self, rise=self.rise.moved(rise), fall=self.fall.moved(fall))

    @cached_property
    def causes(self) -> dict[str, FloatArray]:
        """For each physical cause, the covariance that it gives the terms of one model's units.

        The sizes are ordinary tolerances: a tenth in a time constant or a drive level, a few per
        cent of overshoot or droop, spurs near -45 dBc. Enrolment rescales each.
        """
        causes = {}
        for name, edge in (("rise", self.rise), ("fall", self.fall)):
            for cause, columns in _edge_causes(edge, self.width_s * (name == "rise")).items():
                causes[f"{name} {cause}"] = self._placed(name, columns)
        causes["beats"] = self._placed("beats", np.diag(np.tile([0.003, 0.005], 4)))
        if self.intermediate_hz:
            causes["harmonics"] = self._placed("harmonics", 0.02 * np.eye(HARMONIC_PARTS))
            causes["slopes"] = self._placed("slopes", 0.004 * np.eye(HARMONIC_PARTS))
        return causes

    @cached_property
    def tolerances(self) -> FloatArray:
        """Orthogonal columns: the terms that one standard deviation of all the causes moves."""
        return root(np.sum(list(self.causes.values()), axis=0))

    def _placed(self, block: str, columns: FloatArray) -> FloatArray:
        covariance = np.zeros((len(self), len(self)))
        covariance[self.blocks[block], self.blocks[block]] = columns @ columns.T
        return covariance


def _edge_causes(edge: Edge, width_s: float) -> dict[str, FloatArray]:
    """Columns of one standard deviation, amplitudes above phases. Only a rise has a `width_s`."""
    depth, depth_s = edge.knots, edge.knots * edge.duration_s
    amplitude, phase = edge.polar(depth_s)
    stretched = np.subtract(edge.polar(1.01 * depth_s), (amplitude, phase)) / 0.01
    near = np.exp(-((depth / 2) ** 2) / 2)
    nothing, index = np.zeros_like(depth), np.arange(len(depth))
    smooth = np.exp(-((index[:, None] - index) ** 2) / 2) / np.pi**0.25
    through = np.linalg.inv(edge.basis(depth_s))  # from values at the knots to coefficients

    def of_amplitude(values: FloatArray) -> FloatArray:
        return np.vstack([through @ values, np.zeros_like(values)])

    def of_phase(values: FloatArray) -> FloatArray:
        return np.vstack([np.zeros_like(values), through @ values])

    level = amplitude.clip(0, 1)
    local = stretched * np.exp(-np.abs(depth) / 4)
    causes = {
        "duration": 0.1 * np.hstack([through @ local[0], through @ local[1]])[:, None],
        "compression": 0.1 * of_amplitude((level * (1 - level**2))[:, None]),
        "AM/PM": 0.1 * of_phase(np.column_stack([(level**2 - 1) * near, 2 * phase * near])),
        "shape": 0.02 * of_amplitude(smooth * (near * np.sqrt(level + 0.02))[:, None]),
        "pushing": 0.03 * of_phase(smooth * (near / np.maximum(level, 0.25))[:, None]),
    }
    if not width_s:
        return causes
    for name, decay in (("overshoot", 3), ("ringing", 12)):
        ringing = np.diag(expit(4 * depth) * np.exp(-np.maximum(depth, 0) / decay))
        causes[name] = 0.02 * of_amplitude(ringing)
        causes[f"{name} in phase"] = 0.02 * of_phase(ringing)
    # A supply rings at its own pace, whatever the edge's.
    ringing = np.diag(expit(4 * depth) * np.exp(-2 * np.maximum(depth_s, 0) / width_s))
    causes["supply"] = 0.002 * of_amplitude(ringing)
    causes["supply in phase"] = 0.01 * of_phase(ringing)
    share = np.maximum(depth_s, nothing) / width_s
    settling = -np.expm1(-share[:, None] * [16, 4, 1])
    causes["droop"] = 0.01 * of_amplitude(np.column_stack([2 * share, settling]))
    causes["heating"] = 0.03 * of_phase(np.column_stack([3 * share**2, settling]))
    wander = smooth * expit(4 * depth)[:, None]
    causes["wander"] = 0.002 * np.hstack([of_amplitude(wander), of_phase(wander)])
    return causes
