"""The fit: all that a profile says about the hardware terms, with the nuisances marginalised.

It is kept as the likelihood's own quadratic, log p = c + bᵀz - zᵀJz / 2, in the coordinates z of a
prior. The information J is the inverse of their covariance, and is singular in whatever the pulse
cannot show.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.polynomial.legendre import legvander

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.design import Design, Geometry, design, geometries
from pulseprint.identification.fingerprint.errors import Errors, Prior, errors_of
from pulseprint.identification.fingerprint.gaussians import Whitener
from pulseprint.identification.fingerprint.measurements import alike
from pulseprint.identification.fingerprint.profiles import Law
from pulseprint.identification.fingerprint.terms import REACH, Reference
from pulseprint.pulses.signals import phasor

ECHOES_DB = (-40, -32, -24, -16)  # all echoes together: from open water to a harbour
CAUTION_DB = 5
"""Added to echoes that were found. They are few and strong, so that a fit with many weak ones, and
with the terms to take a part, finds too little. Until a family is learned, what passes for an
echo is mostly its own hardware."""
ROUGHER_PATH = 2.0  # the log odds against each next level
NOISE_STEP = 0.25  # in log power
UNEXPLAINED = 0.02  # of the pulse's power: a signal that leaves more is not one of the model's
UNSTEADY = 0.1  # likewise, between the pulses of one train
SAME_RECEIVER = 0.3  # what is left of its errors when the pulses lie elsewhere in the same band
ONE_RECEIVER = {SAME_RECEIVER: 0.0}
ANY_RECEIVER = {SAME_RECEIVER: 0.0, 1.0: -2.0}  # that of enrolment and any other, with log odds
BLOCK = 256  # profiles
CACHED = 64  # covariances, of about a third of a megabyte each


@dataclass(frozen=True, eq=False)
class Information:
    """What profiles of one geometry, noise, path and receiver share."""

    errors: Errors
    whiten: Whitener

    @cached_property
    def terms(self) -> FloatArray:
        """What each of z adds to the observations, once their errors are white."""
        return self.whiten(self.errors.shown.T).T

    @cached_property
    def precision(self) -> FloatArray:
        return self.terms.T @ self.terms


@dataclass(frozen=True)
class Fits:
    """The fits of the profiles at `rows`, whose J is `information.precision`.

    `white` has their whitened observations. `evidence` is the log likelihood that each is of any
    transmitter at all, and `poor` marks those that the model does not describe.
    """

    rows: IntArray
    information: Information
    white: FloatArray
    linear: FloatArray
    constant: FloatArray
    evidence: FloatArray
    poor: BoolArray


def fit(
    prior: Prior, profiles: Array, receivers: Mapping[float, float] = ONE_RECEIVER
) -> Iterator[Fits]:
    """Profiles that show nothing, or are too long for the reference, are left out."""
    width_s = profiles["width_s"]
    usable = np.flatnonzero((width_s > 0) & (width_s <= REACH * prior.reference.width_s))
    keys = geometries(profiles[usable], prior.reference)
    for rows in alike(*keys.T):
        geometry = Geometry(*keys[rows[0]].tolist())
        # One pulse is too noisy to gain from knowing the receiver.
        tried = receivers if geometry.pulse_noise else {1.0: 0.0}
        for block in np.array_split(usable[rows], 1 + len(rows) // BLOCK):
            yield from _fit(prior, profiles[block], block, geometry, tried)


def _fit(
    prior: Prior,
    profiles: Array,
    rows: IntArray,
    geometry: Geometry,
    receivers: Mapping[float, float],
) -> Iterator[Fits]:
    """Give each profile its likeliest path, and raise its noise to what no design explains."""
    errors = errors_of(prior, geometry)
    observed = _observed(prior.reference, profiles, geometry) - errors.mean
    size, expected = observed.shape[1], profiles["scatter"] / profiles["pulses"]
    stride = 1 if geometry.pulse_noise else 2  # one pulse's noise is known less well
    steps = stride * np.rint(np.log(expected) / (stride * NOISE_STEP)).astype(int)
    paths, unsettled = np.zeros_like(steps), np.arange(len(steps))

    def echoes_db(path: int, terms: str) -> float:
        return ECHOES_DB[path] + CAUTION_DB * (path > 0 and prior.taught and terms != "units")

    def weigh(which: IntArray, paths: IntArray, terms: str) -> FloatArray:
        """The log likelihoods and the sums of squares, with terms of `units` or `designs`."""
        found = np.zeros((2, len(which)))
        for same in alike(steps[which], paths):
            step, path = int(steps[which[same[0]]]), int(paths[same[0]])
            whiten = _inform(errors, step, echoes_db(path, terms), min(receivers), terms).whiten
            squares = np.sum(whiten(observed[which[same]]) ** 2, axis=1)
            # Echoes must explain more than errors of any larger size would.
            misfit = np.minimum(squares, size * (1 + np.log(np.maximum(squares / size, 1))))
            found[:, same] = -misfit / 2 - whiten.volume - path * ROUGHER_PATH, squares
        return found

    evidence = np.zeros(len(steps))
    for again in (True, True, True, False):
        trying, paths[unsettled] = unsettled, 0
        best, squares = weigh(trying, paths[trying], "units")
        for path in range(1, len(ECHOES_DB)):
            # Echoes are worth seeking only where they could stand above the noise.
            energy = geometry.width_s * geometry.rate_hz * 10 ** (ECHOES_DB[path] / 10)
            worth = (energy > 30 * expected[trying]) | (squares > size)
            likelihood, squares = weigh(trying[worth], paths[trying[worth]] + 1, "units")
            better = likelihood > best[worth]
            trying, best, squares = trying[worth][better], likelihood[better], squares[better]
            paths[trying] = path
        evidence[unsettled], squares = weigh(unsettled, paths[unsettled], "designs")
        misfits = again & (squares > size + 3 * np.sqrt(2 * size))
        if not len(unsettled := unsettled[misfits]):
            break
        steps[unsettled] += np.ceil(np.log(1.5 * squares[misfits] / size) / NOISE_STEP).astype(int)

    poor = np.exp(steps * NOISE_STEP) > UNEXPLAINED + 3 * expected
    poor |= profiles["scatter"] > UNSTEADY + 3 * profiles["noise"]
    for same in alike(steps, paths):
        step, path = int(steps[same[0]]), int(paths[same[0]])
        for receiver, odds in receivers.items():
            shared = _inform(errors, step, echoes_db(path, ""), receiver, "")
            white = shared.whiten(observed[same])
            constant = odds - np.vecdot(white, white) / 2 - shared.whiten.volume
            constant -= path * ROUGHER_PATH
            yield Fits(
                rows[same],
                shared,
                white,
                white @ shared.terms,
                constant,
                evidence[same],
                poor[same],
            )


@lru_cache(CACHED)
def _inform(
    errors: Errors, step: int, echoes_db: float, receiver: float, terms: str
) -> Information:
    """`terms` names a covariance of the hardware terms that counts among the errors, if any."""
    covariance = errors.fixed + np.exp(step * NOISE_STEP) * errors.noise
    covariance += 10 ** (echoes_db / 10) * errors.echoes + receiver**2 * errors.receiver
    return Information(errors, Whitener(covariance + getattr(errors, terms, 0)))


def _observed(reference: Reference, profiles: Array, geometry: Geometry) -> FloatArray:
    """A row a profile: the bins less the reference, then the beats, then the harmonics."""
    plan = design(reference, geometry.of_bins)
    bins = profiles["bins"].reshape(len(profiles), -1)[:, plan.held]
    rest = []
    if geometry.beating:
        sweep = geometry.sweep_hz, geometry.width_s
        sizes, lag_s = beats.fit_beats(profiles, *sweep, reference.lag_s)
        rest = [sizes.real, sizes.imag]
        if not geometry.levelled:
            side = np.sign(plan.position)
            time_s = side * (profiles["width_s"][:, None] - geometry.width_s) / 2
            time_s += plan.position * geometry.width_s / 2
            span_s = plan.samples / geometry.rate_hz
            bins = bins / (1 + beats.in_bins(profiles, sizes, lag_s, time_s, span_s))
    if geometry.harmonic:
        rest.append(profiles["harmonics"])
    if geometry.law == Law.OTHER:
        size = np.abs(plan.reference)
        noise = profiles["noise"][:, None] * (1e-6 if geometry.levelled else 1)
        # Noise raises a magnitude to Rice's mean, which this meets at both ends.
        mean = np.sqrt(size**2 + noise * (0.5 + (np.pi / 4 - 0.5) * np.exp(-(size**2) / noise)))
        weights = size * plan.samples
        return bins.real / np.maximum(bins.real @ weights / (mean @ weights), 0.1)[:, None] - mean
    departure = _registered(bins, plan)
    return np.hstack([departure.real, departure.imag, *rest])


def _registered(bins: ComplexArray, plan: Design) -> ComplexArray:
    """The bins less the reference, once they share its gain and the slow course of its phase.

    The phase that was taken out is put back as a linear term, so that the model holds for a whole
    radian as it does for a small angle. This is a step of Gauss and Newton's method.
    """
    weights = plan.samples * np.abs(plan.reference) ** 2
    basis = legvander(plan.position.clip(-1, 1), 3 if weights.sum() > 8 else 1)
    smooth = np.linalg.solve(basis.T * weights @ basis + 0.1 * np.eye(basis.shape[1]), basis.T)
    matched, phase = bins * (plan.samples * plan.reference.conj()), np.zeros(bins.shape)
    for _ in range(2):
        turned = matched * phasor(-phase / (2 * np.pi))
        gain = turned.sum(axis=1, keepdims=True) / weights.sum()
        gain = np.where(np.abs(gain) > 0.1, gain, 1)
        phase += (turned / gain).imag @ smooth.T @ basis.T
    turned = bins * phasor(-phase / (2 * np.pi))
    gain = turned @ (plan.samples * plan.reference.conj()) / weights.sum()
    gain = np.where(np.abs(gain) > 0.1, gain, 1)[:, None]
    return turned / gain - plan.reference * (1 - 1j * phase)
