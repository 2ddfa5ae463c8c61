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
from pulseprint.identification.fingerprint.gaussians import inverse_root, root
from pulseprint.identification.fingerprint.measurements import alike
from pulseprint.identification.fingerprint.profiles import HARMONIC_PARTS, Law
from pulseprint.identification.fingerprint.terms import BEAT_PARTS, REACH, Reference
from pulseprint.pulses.signals import phasor

ECHOES_DB = (-40, -32, -24, -16)  # all echoes together: from open water to a harbour
ROUGHER_PATH = 2.0  # the log odds against each next level
NOISE_STEP = 0.25  # in log power, and four times that for a single pulse's noise in a pool
RETUNING_STEP = 0.02  # of the intermediate frequency
GATING = 0.3  # an edge's error over the harmonics' level: it depends on their phase there
UNEXPLAINED = 0.02  # of the pulse's power: a signal that leaves more is not one of the model's
UNSTEADY = 0.1  # likewise, between the pulses of one train
CACHED = 64


@dataclass(frozen=True, eq=False)
class Information:
    """What profiles of one geometry, noise and path share. `whiten` makes their errors white."""

    whiten: FloatArray
    terms: FloatArray
    precision: FloatArray
    log_volume: float
    explain: FloatArray
    any_volume: float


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


class Fitter:
    """Fits profiles about one reference, and keeps the matrices of the geometries last met."""

    def __init__(self, reference: Reference) -> None:
        self.reference = reference
        self._design = lru_cache(CACHED)(lambda geometry: design(reference, geometry))
        self._information = lru_cache(CACHED)(self._inform)
        self._any_root = root(reference.any_design)

    def fit(self, profiles: Array) -> Iterator[Fits]:
        """Profiles that show nothing, or are too long for the reference, are left out."""
        width_s = profiles["width_s"]
        usable = np.flatnonzero((width_s > 0) & (width_s <= REACH * self.reference.width_s))
        profiles = profiles[usable]
        heard = profiles["intermediate_hz"] != 0
        retuning = profiles["intermediate_hz"] / (self.reference.intermediate_hz or np.inf) - 1
        level = np.linalg.norm(profiles["harmonics"], axis=1) + 1e-9
        extras = np.column_stack(
            [
                beats.show_beats(profiles),
                heard * 2 ** np.rint(np.log2(level)),
                heard * np.rint(retuning / RETUNING_STEP) * RETUNING_STEP,
                np.exp(np.rint(np.log(profiles["noise"]))) * (profiles["pulses"] > 1),
            ]
        )
        keys = geometries(profiles)
        for rows in alike(*keys.T, *extras.T):
            geometry, extra = Geometry(*keys[rows[0]].tolist()), tuple(extras[rows[0]].tolist())
            yield from self._fit(profiles[rows], usable[rows], geometry, extra)

    def _fit(
        self, profiles: Array, rows: IntArray, geometry: Geometry, extra: tuple[float, ...]
    ) -> Iterator[Fits]:
        """Choose each profile's path, raise its noise to what is left over, and report."""
        observed = self._observed(profiles, geometry, extra)
        size = observed.shape[1]

        def evaluate(steps: IntArray, paths: IntArray, which: IntArray) -> Iterator[Fits]:
            for same in alike(steps[which], paths[which]):
                step, path = int(steps[which[same[0]]]), int(paths[which[same[0]]])
                information = self._information(geometry, extra, step, path)
                white = observed[which[same]] @ information.whiten.T
                linear, squares = white @ information.terms, np.vecdot(white, white)
                left = squares - np.sum((linear @ information.explain) ** 2, axis=1)
                constant = -squares / 2 - information.log_volume
                evidence = -left / 2 - information.log_volume - information.any_volume
                misfit[which[same]] = left / size
                yield Fits(which[same], information, linear, constant, evidence, left < 0)

        expected = profiles["scatter"] / profiles["pulses"]
        steps = np.rint(np.log(expected) / NOISE_STEP).astype(int)
        paths, everyone = np.zeros_like(steps), np.arange(len(steps))
        misfit, best = np.zeros(len(steps)), np.full(len(steps), -np.inf)
        for _ in range(4):
            for fits in evaluate(steps, paths, everyone):
                best[fits.rows] = fits.evidence
            settled, trying = misfit.copy(), everyone
            while len(trying := trying[paths[trying] + 1 < len(ECHOES_DB)]):
                gain = np.zeros(len(steps))
                for fits in evaluate(steps, paths + 1, trying):
                    gain[fits.rows] = fits.evidence - best[fits.rows]
                trying = np.flatnonzero(gain > ROUGHER_PATH)
                best[trying] += gain[trying]
                paths[trying] += 1
                settled[trying] = misfit[trying]
            everyone = everyone[settled[everyone] > 1 + 3 * np.sqrt(2 / size)]
            if not len(everyone):
                break
            steps[everyone] += np.ceil(np.log(1.5 * settled[everyone]) / NOISE_STEP).astype(int)
            paths[everyone] = 0

        poor = np.exp(steps * NOISE_STEP) > UNEXPLAINED + 3 * expected
        poor |= profiles["scatter"] > UNSTEADY + 3 * profiles["noise"]
        for fits in evaluate(steps, paths, np.arange(len(steps))):
            parts = fits.linear, fits.constant, fits.evidence
            yield Fits(rows[fits.rows], fits.information, *parts, poor[fits.rows])

    def _observed(
        self, profiles: Array, geometry: Geometry, extra: tuple[float, ...]
    ) -> FloatArray:
        """A row a profile: the bins less the reference, then the beats, then the harmonics."""
        plan, (beating, harmonic, *_) = self._design(geometry), extra
        bins = profiles["bins"].reshape(len(profiles), -1)[:, plan.held]
        rest = []
        if beating:
            sweep = geometry.sweep_hz, geometry.width_s
            sizes, lag_s = beats.fit_beats(profiles, *sweep, self.reference.lag_s)
            rest = [sizes.real, sizes.imag]
            if not geometry.levelled:
                side = np.sign(plan.position)
                time_s = side * (profiles["width_s"][:, None] - geometry.width_s) / 2
                time_s += plan.position * geometry.width_s / 2
                span_s = plan.samples / geometry.rate_hz
                bins = bins / (1 + beats.in_bins(profiles, sizes, lag_s, time_s, span_s))
        if harmonic:
            rest.append(profiles["harmonics"])
        if geometry.law >= Law.CURVED:
            size = np.abs(plan.reference)
            gain = np.maximum(bins.real @ (size * plan.samples) / (size**2 @ plan.samples), 0.1)
            return bins.real / gain[:, None] - size
        departure = _registered(bins, plan)
        return np.hstack([departure.real, departure.imag, *rest])

    def _inform(
        self, geometry: Geometry, extra: tuple[float, ...], step: int, path: int
    ) -> Information:
        plan, reference = self._design(geometry), self.reference
        (beating, harmonic, retuning, pulse_noise), noise = extra, np.exp(step * NOISE_STEP)
        phased = geometry.law < Law.CURVED
        turn = np.exp(-1j * np.angle(plan.reference))[:, None]

        def real(columns: ComplexArray) -> FloatArray:
            return np.vstack([columns.real, columns.imag]) if phased else (columns * turn).real

        echoes = plan.echoes * 10 ** (ECHOES_DB[path] / 20)
        nuisances = real(np.hstack([plan.nuisances, echoes, plan.blur * pulse_noise]))
        errors = plan.errors + GATING * harmonic / plan.samples
        if not phased:  # a magnitude is biased where it is near the noise
            errors = errors + np.sqrt(noise + pulse_noise) / 3 * (np.abs(plan.reference) < 0.5)
        white = np.tile(noise / 2 / plan.samples + errors**2, 1 + phased)
        covariances = [nuisances @ nuisances.T + np.diag(white)]
        terms = [np.pad(real(plan.terms), ((0, 0), (0, len(reference) - plan.terms.shape[1])))]
        picked, samples = np.eye(len(reference)), geometry.width_s * geometry.rate_hz
        if beating:
            spread = np.linalg.inv(beats.overlap(geometry.sweep_hz * geometry.width_s))
            spread = np.block([[spread.real, -spread.imag], [spread.imag, spread.real]])
            echoed = 10 ** (ECHOES_DB[path] / 10) / abs(geometry.sweep_hz * geometry.width_s)
            floor = ((plan.errors[0] / 2) ** 2 + echoed / 2) * np.eye(BEAT_PARTS)
            covariances.append(spread * noise / (2 * beats.SPAN * samples) + floor)
            terms.append(picked[reference.blocks["beats"]])
        if harmonic and reference.intermediate_hz:
            covariances.append(np.eye(HARMONIC_PARTS) * (noise / 2 / samples + plan.errors[0] ** 2))
            levels, slopes = (picked[reference.blocks[name]] for name in ("harmonics", "slopes"))
            terms.append(levels + retuning * slopes)
        elif harmonic:
            covariances.append(np.eye(HARMONIC_PARTS) * harmonic**2)
            terms.append(np.zeros((HARMONIC_PARTS, len(reference))))

        whiten = inverse_root(block_diag(*covariances))
        shown = whiten @ np.vstack(terms)
        precision = shown.T @ shown
        wide = inverse_root(picked + self._any_root.T @ precision @ self._any_root)
        volumes = [-float(np.log(np.diag(each)).sum()) for each in (whiten, wide)]
        return Information(
            whiten, shown, precision, volumes[0], self._any_root @ wide.T, volumes[1]
        )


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
