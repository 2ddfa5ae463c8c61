"""What a profile shows of the hardware terms, and what else may have shaped it.

    profile - reference = terms · h + nuisances · ν + echoes · ε + noise

All but `h` are Gaussian, so marginalising them only adds to the covariance of the noise. Profiles
of one `Geometry` share these matrices.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import block_diag
from scipy.special import expit

from pulseprint.files.arrays import Array, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.beats import show_beats
from pulseprint.identification.fingerprint.profiles import BOUNDS, DEPTHS, WIDTHS, Law, held_bins
from pulseprint.identification.fingerprint.terms import RIPPLE_DELAYS_S, Reference

WIDTH_STEP = 0.02  # in log width and log sweep
TUNING_STEP = 1 / 32  # of the sample rate
HOPS = (np.arange(16) - 7.5) / 16  # as shares of their range
PASSBAND = 0.44  # of the sample rate: where a decimating receiver's response is down by half
SKIRT = 0.02  # of the band: the scale of that fall
SKIRT_ERRORS = {-0.04: 0.3, 0.02: 0.4, 0.08: 0.25, 0.14: 0.08}
"""The error of the response at shares of the band inside its limits. Real filters close anywhere
from 0.35 to 0.5 of the sample rate."""
FILTER_REACH = 12  # times the inverse of the band: how long the filter rings
RESPONSE_ERRORS = (0.05, 0.1, 0.1)
"""A receiver's complex response, as powers of the frequency: each one's size at the band's edge."""
ECHO_DELAYS_S = 4.5e-9 * np.arange(-5, 32) * np.sqrt(np.abs(np.arange(-5, 32)))
"""Up to 780 ns. The few early ones stand for ripple in a receiver's response."""
ECHO_SPREAD_S = 150e-9  # of a ship's own mast and feed
ALIGNMENT = 0.5  # the blur of a mean of pulses that were each aligned on their noise, per noise
LEAST_ERROR = 5e-4  # in a bin: nothing repeats better
LEVELLING = 0.01  # the error of the level of an edge of format 1


class Geometry(NamedTuple):
    """A profile's conditions, rounded so that the pulses of one mode share them."""

    rate_hz: float
    width_s: float
    sweep_hz: float
    carrier_hz: float
    hop_hz: float
    low_hz: float
    high_hz: float
    lead: float
    tail: float
    law: float
    levelled: float
    error: float = 0
    beating: float = 0
    harmonic: float = 0  # the level of all harmonics together
    retuning: float = 0  # of the intermediate frequency, as a share of the reference's
    pulse_noise: float = 0  # of each pulse of a mean

    @property
    def of_bins(self) -> "Geometry":
        """Without what a `Design` does not depend on."""
        return Geometry(*self[:-5])


def geometries(profiles: Array, reference: Reference) -> FloatArray:
    """A column for each field of `Geometry`."""

    def rounded(values: FloatArray, step: float = WIDTH_STEP) -> FloatArray:
        size = np.rint(np.log(np.abs(values, dtype=float) + 1e-30) / step) * step
        return np.sign(values) * np.exp(size)

    rate_hz, carrier_hz = profiles["rate_hz"].astype(float), profiles["carrier_hz"]
    step_hz = TUNING_STEP * rate_hz
    carrier_hz = np.rint(carrier_hz / step_hz) * step_hz
    limit_hz = PASSBAND * rate_hz[:, None]
    clear_hz = profiles["clear_hz"].clip(-limit_hz, limit_hz)
    # A band that another signal narrowed matters from the carrier, however narrow it is.
    narrowed = np.abs(clear_hz) < 0.999 * limit_hz
    from_carrier = rounded(clear_hz - profiles["carrier_hz"][:, None], 0.2)
    clear_hz = np.where(narrowed, carrier_hz[:, None] + from_carrier, limit_hz * [-1, 1])
    shape = [rate_hz, rounded(profiles["width_s"]), rounded(profiles["sweep_hz"]), carrier_hz]
    shape.append(np.rint(profiles["hop_hz"] / step_hz) * step_hz)
    flags = [profiles["law"], profiles["levelled"]]
    heard = profiles["intermediate_hz"] != 0
    retuning = profiles["intermediate_hz"] / (reference.intermediate_hz or np.inf) - 1
    rest = [
        rounded(profiles["error"] + LEAST_ERROR, 0.5),
        show_beats(profiles) & reference.beating,
        heard * rounded(np.linalg.norm(profiles["harmonics"], axis=1), 1.5),
        heard * np.rint(retuning / WIDTH_STEP) * WIDTH_STEP,
        (profiles["pulses"] > 1) * rounded(profiles["noise"], 1),
    ]
    return np.column_stack([*shape, clear_hz, profiles["margins"], *flags, *rest])


@dataclass(frozen=True, eq=False)
class Design:
    """A row for each bin that is held, those of the leading edge first.

    `held` indexes a profile's flattened bins, and `position` runs from -1 to 1 along the pulse.
    `echoes` are for a power of one, and `blur` for a noise of one.
    """

    held: IntArray
    samples: FloatArray
    position: FloatArray
    reference: ComplexArray
    terms: ComplexArray
    nuisances: ComplexArray
    response: ComplexArray
    echoes: ComplexArray
    ripples: ComplexArray
    blur: ComplexArray


@lru_cache(128)
def design(reference: Reference, geometry: Geometry) -> Design:
    rise, fall, width_s = reference.rise, reference.fall, geometry.width_s
    margins = np.array([geometry.lead, geometry.tail])
    held = held_bins(width_s * geometry.rate_hz, margins, bool(geometry.levelled))
    sides = [_Receiver(reference, geometry, edge, bins) for edge, bins in enumerate(held)]
    time_s = np.concatenate([side.time_s for side in sides])
    received = block_diag(*(side.matrix() for side in sides))

    def envelope(late_s: FloatArray | float = 0.0, longer_s: float = 0.0) -> ComplexArray:
        return rise(time_s - late_s) * fall(width_s + longer_s + late_s - time_s)

    pulse, leading, trailing = envelope(), rise(time_s), fall(width_s - time_s)
    columns = []
    for edge, depth_s, other in ((rise, time_s, trailing), (fall, width_s - time_s, leading)):
        basis, turn = edge.basis(depth_s), np.exp(1j * edge.polar(depth_s)[1])
        columns += [basis * (turn * other)[:, None], basis * (1j * pulse)[:, None]]
    mean = received @ pulse

    # Each edge's instant is free. Its first two derivatives also stand for a blurred alignment.
    steps_s = reference.durations_s / 8
    early, late = (
        received
        @ np.column_stack([envelope(s * steps_s[0], -s * steps_s[0]), envelope(0, s * steps_s[1])])
        for s in (-1, 1)
    )
    shifts, bends = 4 * (late - early), 64 * (late + early - 2 * mean[:, None])

    depths = [DEPTHS[bins] / geometry.rate_hz / width_s for bins in held]
    position = np.concatenate([2 * depths[0] - 1, 1 - 2 * depths[1]])
    law = 1j * mean[:, None] * legvander(position, 2 if geometry.law == Law.SWEPT else 1)
    parts = np.split(pulse, [len(sides[0].time_s)])
    response = np.vstack([side.errors(part) for side, part in zip(sides, parts, strict=True)])
    nuisances = [mean[:, None], law, shifts]
    if geometry.levelled:
        nuisances.append(_levelling(mean, held))

    frequency_hz = geometry.sweep_hz * (time_s / width_s - 0.5)
    delays_s = ECHO_DELAYS_S[:, None]
    power = np.exp(-np.abs(ECHO_DELAYS_S) / ECHO_SPREAD_S) * np.gradient(ECHO_DELAYS_S)
    echoes = received @ (envelope(delays_s) * np.exp(-2j * np.pi * frequency_hz * delays_s)).T
    echoes *= np.sqrt(power / power.sum() / 2)
    ripples = received @ (pulse * np.exp(-2j * np.pi * frequency_hz * RIPPLE_DELAYS_S[:, None])).T
    ripples *= np.sqrt(reference.ripples / 2)

    return Design(
        held=np.concatenate([held[0], len(WIDTHS) + held[1]]),
        samples=WIDTHS[np.concatenate(held)].astype(float),
        position=position,
        reference=mean,
        terms=received @ np.hstack(columns),
        nuisances=np.hstack(nuisances),
        response=np.hstack([response, 1j * response]),
        echoes=np.hstack([echoes, 1j * echoes]),
        ripples=np.hstack([ripples, 1j * ripples]),
        blur=ALIGNMENT * bends / 8,
    )


def _levelling(mean: ComplexArray, held: list[IntArray]) -> ComplexArray:
    """Format 1 took each edge's gain, and a parabola in its phase, out of the bins that it kept."""
    blocks = []
    for bins, part in zip(held, np.split(mean, [len(held[0])]), strict=True):
        powers = (DEPTHS[bins, None] / DEPTHS[bins[-1]]) ** np.arange(3)
        blocks.append(part[:, None] * np.column_stack([1j * powers, LEVELLING * powers[:, 0]]))
    return block_diag(*blocks)


class _Receiver:
    """From the envelope at the instants `time_s` to one edge's bins, through the band filter.

    Near the edge the filter acts on the spectrum. Further in the envelope is slow, and the filter
    only scales it by the response at the frequency of the moment.
    A hopper's filter is the mean of its hops'.
    """

    def __init__(self, reference: Reference, geometry: Geometry, edge: int, bins: IntArray) -> None:
        counts = np.minimum(WIDTHS[bins], 4)
        owner = np.repeat(np.arange(len(bins)), counts)
        within = (np.arange(len(owner)) - (np.cumsum(counts) - counts)[owner] + 0.5) / counts[owner]
        depth_s = (BOUNDS[bins][owner] + within * WIDTHS[bins][owner]) / geometry.rate_hz
        average = (owner == np.arange(len(bins))[:, None]) / counts[:, None]

        reach_hz = abs(geometry.sweep_hz) / 2 + TUNING_STEP * geometry.rate_hz / 2
        reach_hz = min(reach_hz, abs(geometry.sweep_hz) / 2 + 2 / geometry.width_s)
        self.rate_hz, self.low_hz = (
            geometry.rate_hz,
            min(geometry.low_hz, geometry.carrier_hz - reach_hz),
        )
        self.high_hz = max(geometry.high_hz, geometry.carrier_hz + reach_hz)
        band_hz = self.high_hz - self.low_hz
        near = np.abs(depth_s) < FILTER_REACH / band_hz
        fineness = int(np.clip(2 / (band_hz * reference.durations_s[edge]), 2, 6))
        count = 4 * FILTER_REACH * fineness
        grid_s = (np.arange(count) - count / 2) / (fineness * band_hz)
        taper = (
            np.sin(np.pi / 2 * np.minimum(4 - 8 * np.abs(np.arange(count) / count - 0.5), 1)) ** 2
        )

        inward, origin_s = 1 - 2 * edge, edge * geometry.width_s
        self.time_s = origin_s + np.concatenate([grid_s, inward * depth_s[~near]])
        offsets_hz = np.fft.fftfreq(count, 1 / (fineness * band_hz))
        edge_hz = geometry.carrier_hz - inward * geometry.sweep_hz / 2
        far_hz = edge_hz + geometry.sweep_hz * inward * depth_s[~near] / geometry.width_s
        hops_hz = geometry.hop_hz * (HOPS if geometry.hop_hz else np.zeros(1))
        self.frequency_hz = hops_hz[:, None] + np.concatenate([edge_hz + offsets_hz, far_hz])
        turns = np.outer(inward * depth_s[near] - grid_s[0], offsets_hz)
        self.near = average[:, near] @ np.exp(2j * np.pi * turns) / count
        self.far, self.taper = average[:, ~near], taper

    def matrix(self) -> ComplexArray:
        near, far = np.split(self._response().mean(axis=0), [len(self.taper)])
        return np.hstack([np.fft.fft(self.near * near) * self.taper, self.far * far])

    def errors(self, pulse: ComplexArray) -> ComplexArray:
        """A column for each way in which the true filter may differ, most of all at its skirts."""
        place = (2 * self.frequency_hz / self.rate_hz).clip(-1, 1)
        passed = self._response()
        shapes = [size * place ** (n + 1) * passed for n, size in enumerate(RESPONSE_ERRORS)]
        for inside, size in SKIRT_ERRORS.items():
            shapes += [*(size * np.exp(-(((self._inside() - inside) / (2 * SKIRT)) ** 2) / 2))]
        near, far = np.split(pulse, [len(self.taper)])
        spectrum = np.concatenate([np.fft.fft(near * self.taper), far])
        changes = np.mean(shapes, axis=1) * spectrum
        return np.hstack([self.near, self.far]) @ changes.T

    def _response(self) -> FloatArray:
        return np.prod(expit(self._inside() / SKIRT), axis=0)

    def _inside(self) -> FloatArray:
        """How far each frequency is from each limit of the band, as a share of the band."""
        inside_hz = np.array([self.frequency_hz - self.low_hz, self.high_hz - self.frequency_hz])
        return inside_hz / (self.high_hz - self.low_hz)
