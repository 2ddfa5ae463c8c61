"""How a profile's observations scatter, under a prior on the hardware terms.

Every cause is Gaussian, so each adds a matrix to one covariance. Only the level of the noise, that
of the echoes and the doubt about the receiver are left to choose.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import block_diag

from pulseprint.files.arrays import ComplexArray, FloatArray
from pulseprint.identification.fingerprint import beats
from pulseprint.identification.fingerprint.design import Geometry, design
from pulseprint.identification.fingerprint.profiles import HARMONIC_PARTS, Law
from pulseprint.identification.fingerprint.terms import ANY_DESIGN, BEAT_PARTS, Reference

GATING = 0.3  # an edge's error over the harmonics' level: it depends on their phase there


@dataclass(frozen=True, eq=False)
class Prior:
    """terms = mean + basis · z + rest · e, with z and e standard normal. A fit is one of z."""

    reference: Reference
    mean: FloatArray
    basis: FloatArray
    rest: FloatArray

    @property
    def taught(self) -> bool:
        return bool(self.rest.any())

    @classmethod
    def untaught(cls, reference: Reference) -> "Prior":
        """With z in ordinary tolerances about the reference."""
        nothing = np.zeros((len(reference), 1))
        return cls(reference, nothing[:, 0], reference.tolerances, nothing)


@dataclass(frozen=True, eq=False)
class Errors:
    """A row for each observation: the bins' real parts, their imaginary ones, beats, harmonics.

    `mean` and `shown` are the prior's mean and basis as they are observed. `fixed` and the rest are
    covariances: `noise`, `echoes` and `receiver` for a power of one, `units` that of z, and
    `designs` that of any transmitter at all.
    """

    mean: FloatArray
    shown: FloatArray
    ripples: FloatArray
    fixed: FloatArray
    noise: FloatArray
    echoes: FloatArray
    receiver: FloatArray
    units: FloatArray
    designs: FloatArray


@lru_cache(16)
def errors_of(prior: Prior, geometry: Geometry) -> Errors:
    reference = prior.reference
    plan, phased = design(reference, geometry.of_bins), geometry.law != Law.OTHER
    turn = np.exp(-1j * np.angle(plan.reference))[:, None]

    def real(columns: ComplexArray) -> FloatArray:
        return np.vstack([columns.real, columns.imag]) if phased else (columns * turn).real

    # A beat picks up this share of any echo, and taking it out leaves that in the bins.
    product = geometry.sweep_hz * geometry.width_s
    picked_up = geometry.beating / abs(product or 1)
    # A magnitude is biased where it is near the noise.
    biased = (not phased) * (np.abs(plan.reference) < 0.5) / 9
    floor = (geometry.error + GATING * geometry.harmonic / plan.samples) ** 2
    floors = [np.tile(floor + biased * geometry.pulse_noise, 1 + phased)]
    noises = [np.diag(np.tile(0.5 / plan.samples + biased, 1 + phased))]
    echoed = [np.full(len(floors[0]), picked_up)]
    terms = [np.pad(real(plan.terms), ((0, 0), (0, len(reference) - plan.terms.shape[1])))]
    picked, samples = np.eye(len(reference)), geometry.width_s * geometry.rate_hz
    if geometry.beating:
        spread = np.linalg.inv(beats.overlap(product)) / (2 * beats.SPAN * samples)
        noises.append(np.block([[spread.real, -spread.imag], [spread.imag, spread.real]]))
        floors.append(np.full(BEAT_PARTS, (geometry.error / 2) ** 2))
        echoed.append(np.full(BEAT_PARTS, picked_up / 2))
        terms.append(picked[reference.blocks["beats"]])
    if geometry.harmonic:
        noises.append(np.eye(HARMONIC_PARTS) / (2 * samples))
        echoed.append(np.zeros(HARMONIC_PARTS))
        if reference.intermediate_hz:
            levels, slopes = (picked[reference.blocks[name]] for name in ("harmonics", "slopes"))
            terms.append(levels + geometry.retuning * slopes)
            floors.append(np.full(HARMONIC_PARTS, geometry.error**2))
        else:
            terms.append(np.zeros((HARMONIC_PARTS, len(reference))))
            floors.append(np.full(HARMONIC_PARTS, geometry.harmonic**2))
    observed, echo_floor = np.vstack(terms), np.concatenate(echoed)

    def of_bins(*columns: ComplexArray) -> FloatArray:
        padded = np.zeros((len(observed), sum(each.shape[1] for each in columns)))
        padded[: len(floors[0])] = real(np.hstack(columns))
        return padded

    def covariance(columns: FloatArray) -> FloatArray:
        return columns @ columns.T

    shown = observed @ prior.basis
    nuisances = of_bins(plan.nuisances, plan.ripples, plan.blur * geometry.pulse_noise)
    fixed = covariance(np.hstack([nuisances, observed @ prior.rest]))
    return Errors(
        mean=observed @ prior.mean,
        shown=shown,
        ripples=of_bins(plan.ripples),
        fixed=fixed + np.diag(np.concatenate(floors) + echo_floor * reference.ripples.sum()),
        noise=block_diag(*noises),
        echoes=covariance(of_bins(plan.echoes)) + np.diag(echo_floor),
        receiver=covariance(of_bins(plan.response)),
        units=covariance(shown),
        designs=covariance(ANY_DESIGN * observed @ reference.tolerances),
    )
