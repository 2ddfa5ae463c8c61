"""The fit: all that a profile says about the hardware terms, with the nuisances marginalised.

It is kept as the likelihood's own quadratic, log p = c + bᵀh - hᵀJh / 2. The information J is the
inverse of the terms' covariance, and is singular in whatever the pulse cannot show.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.polynomial.legendre import legvander
from scipy.linalg import block_diag

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.design import Design, Geometry, design, geometries
from pulseprint.identification.fingerprint.gaussians import inverse_root
from pulseprint.identification.fingerprint.measurements import alike
from pulseprint.identification.fingerprint.profiles import HARMONIC_PARTS, Law
from pulseprint.identification.fingerprint.terms import BEAT_PARTS, REACH, Reference
from pulseprint.pulses.signals import phasor

ECHOES_DB = (-40, -32, -24, -16)  # all echoes together: from open water to a harbour
ROUGHER_PATH = 2.0  # the log odds against each next level
NOISE_STEP = 0.25  # in log power
GATING = 0.3  # an edge's error over the harmonics' level: it depends on their phase there
UNEXPLAINED = 0.02  # of the pulse's power: a signal that leaves more is not one of the model's
UNSTEADY = 0.1  # likewise, between the pulses of one train
SAME_RECEIVER = 0.3  # what is left of its errors when the pulses lie elsewhere in the same band
BLOCK = 256  # profiles
CACHED = 128  # each takes about a megabyte


@dataclass(frozen=True, eq=False)
class Information:
    """What profiles of one geometry, noise and path share.

    `whiten` makes their errors white, and `terms` is the design so whitened. `explain` gives what
    any transmitter at all could explain. Volumes are half the log determinants of the covariances.
    """

    whiten: FloatArray
    terms: FloatArray
    precision: FloatArray
    volume: float
    explain: FloatArray
    any_volume: float
    ripples: FloatArray


@dataclass(frozen=True)
class Fits:
    """The fits of the profiles at `rows`, whose J is `information.precision`.

    `evidence` is the log likelihood that each is of any transmitter at all, and `poor` marks those
    that the model does not describe.
    """

    rows: IntArray
    information: Information
    linear: FloatArray
    constant: FloatArray
    evidence: FloatArray
    poor: BoolArray
    observed: FloatArray


def fit(reference: Reference, profiles: Array, receiver: float = SAME_RECEIVER) -> Iterator[Fits]:
    """Profiles that show nothing, or are too long for the reference, are left out."""
    width_s = profiles["width_s"]
    usable = np.flatnonzero((width_s > 0) & (width_s <= REACH * reference.width_s))
    profiles = profiles[usable]
    keys = geometries(profiles, reference, receiver)
    for rows in alike(*keys.T):
        geometry = Geometry(*keys[rows[0]].tolist())
        for block in np.array_split(rows, 1 + len(rows) // BLOCK):
            yield from _fit(reference, profiles[block], usable[block], geometry)


def _fit(
    reference: Reference, profiles: Array, rows: IntArray, geometry: Geometry
) -> Iterator[Fits]:
    """Give each profile its likeliest path, and raise its noise to what is then left over."""
    observed = _observed(reference, profiles, geometry)
    size, expected = observed.shape[1], profiles["scatter"] / profiles["pulses"]
    steps = np.rint(np.log(expected) / NOISE_STEP).astype(int)
    paths, evidence, misfit = np.zeros_like(steps), *np.zeros((2, len(steps)))
    linear, constant = np.zeros((len(steps), len(reference))), np.zeros(len(steps))

    def attempt(which: IntArray, path: int) -> IntArray:
        """Keep this path for the profiles that it suits better, and return those."""
        kept = [which[:0]]
        for same in (which[each] for each in alike(steps[which])):
            information = _inform(reference, geometry, int(steps[same[0]]), path)
            white = observed[same] @ information.whiten.T
            pull, squares = white @ information.terms, np.vecdot(white, white)
            left = squares - np.sum((pull @ information.explain) ** 2, axis=1)
            likelihood = -left / 2 - information.any_volume - path * ROUGHER_PATH
            better = (likelihood > evidence[same]) | (path == 0)
            kept.append(same := same[better])
            paths[same], evidence[same], misfit[same] = path, likelihood[better], left[better]
            linear[same] = pull[better]
            constant[same] = -squares[better] / 2 - information.volume - path * ROUGHER_PATH
        return np.concatenate(kept)

    unsettled = np.arange(len(steps))
    for again in (True, True, True, False):
        trying = attempt(unsettled, 0)
        for path in range(1, len(ECHOES_DB)):
            # Echoes are worth seeking only where they could stand above the noise.
            energy = geometry.width_s * geometry.rate_hz * 10 ** (ECHOES_DB[path] / 10)
            trying = attempt(
                trying[(energy > 30 * expected[trying]) | (misfit[trying] > size)], path
            )
        unsettled = unsettled[again & (misfit[unsettled] > size + 3 * np.sqrt(2 * size))]
        steps[unsettled] += np.ceil(np.log(1.5 * misfit[unsettled] / size) / NOISE_STEP).astype(int)

    poor = np.exp(steps * NOISE_STEP) > UNEXPLAINED + 3 * expected
    poor |= profiles["scatter"] > UNSTEADY + 3 * profiles["noise"]
    for same in alike(steps, paths):
        information = _inform(reference, geometry, int(steps[same[0]]), int(paths[same[0]]))
        parts: tuple[Array, ...] = linear, constant, evidence, poor, observed
        yield Fits(rows[same], information, *(part[same] for part in parts))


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
        gain = np.maximum(bins.real @ (size * plan.samples) / (size**2 @ plan.samples), 0.1)
        return bins.real / gain[:, None] - size
    departure = _registered(bins, plan)
    return np.hstack([departure.real, departure.imag, *rest])


@lru_cache(CACHED)
def _inform(reference: Reference, geometry: Geometry, step: int, path: int) -> Information:
    plan = design(reference, geometry.of_bins)
    noise = np.exp(step * NOISE_STEP)
    phased, product = geometry.law != Law.OTHER, geometry.sweep_hz * geometry.width_s
    turn = np.exp(-1j * np.angle(plan.reference))[:, None]

    def real(columns: ComplexArray) -> FloatArray:
        return np.vstack([columns.real, columns.imag]) if phased else (columns * turn).real

    echoes = plan.echoes * 10 ** (ECHOES_DB[path] / 20)
    response, blur = plan.response * geometry.receiver, plan.blur * geometry.pulse_noise
    nuisances = real(np.hstack([plan.nuisances, response, echoes, plan.ripples, blur]))
    errors = geometry.error + GATING * geometry.harmonic / plan.samples
    if not phased:  # a magnitude is biased where it is near the noise
        errors = errors + np.sqrt(noise + geometry.pulse_noise) / 3 * (np.abs(plan.reference) < 0.5)
    # A beat picks up this much of the echoes, and taking it out leaves that in the bins.
    echoed = 10 ** (ECHOES_DB[path] / 10) + reference.ripples.sum()
    echoed *= geometry.beating / abs(product or 1)
    white = np.tile(noise / 2 / plan.samples + errors**2 + echoed, 1 + phased)
    covariances = [nuisances @ nuisances.T + np.diag(white)]
    terms = [np.pad(real(plan.terms), ((0, 0), (0, len(reference) - plan.terms.shape[1])))]
    picked, samples = np.eye(len(reference)), geometry.width_s * geometry.rate_hz
    if geometry.beating:
        spread = np.linalg.inv(beats.overlap(product))
        spread = np.block([[spread.real, -spread.imag], [spread.imag, spread.real]])
        floor = ((geometry.error / 2) ** 2 + echoed / 2) * np.eye(BEAT_PARTS)
        covariances.append(spread * noise / (2 * beats.SPAN * samples) + floor)
        terms.append(picked[reference.blocks["beats"]])
    if geometry.harmonic and reference.intermediate_hz:
        covariances.append(np.eye(HARMONIC_PARTS) * (noise / 2 / samples + geometry.error**2))
        levels, slopes = (picked[reference.blocks[name]] for name in ("harmonics", "slopes"))
        terms.append(levels + geometry.retuning * slopes)
    elif geometry.harmonic:
        covariances.append(np.eye(HARMONIC_PARTS) * geometry.harmonic**2)
        terms.append(np.zeros((HARMONIC_PARTS, len(reference))))

    whiten = inverse_root(block_diag(*covariances))
    shown = whiten @ np.vstack(terms)
    precision = shown.T @ shown
    wide = inverse_root(picked + reference.any_root.T @ precision @ reference.any_root)
    volume, more = (-float(np.log(np.diag(each)).sum()) for each in (whiten, wide))
    explain, ripples = reference.any_root @ wide.T, whiten[:, : len(white)] @ real(plan.ripples)
    return Information(whiten, shown, precision, volume, explain, volume + more, ripples)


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
