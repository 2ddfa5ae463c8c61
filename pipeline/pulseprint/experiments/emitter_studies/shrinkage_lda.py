"""Linear discriminant analysis with Ledoit and Wolf's shrinkage: the textbook baseline.

It sees the amplitude and phase about both edges, with the intended sweep taken out.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from pulseprint.experiments.emitter_studies.edges import around_edges
from pulseprint.files.arrays import ComplexArray, FloatArray, IntArray, TextArray
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses

LEADING = np.arange(-16, 224)  # up to the fall of the shortest chirp
FALSE_REJECTION = 0.01
UNKNOWN = "unknown"


@dataclass(frozen=True)
class Centroids:
    names: TextArray
    means: FloatArray
    model: Model


@dataclass(frozen=True)
class Verdicts:
    """A row a recording. `misfit` is its squared distance from the nearest emitter."""

    emitter: TextArray
    probability: FloatArray
    misfit: FloatArray


def ledoit_wolf(residuals: FloatArray) -> FloatArray:
    """The covariance of centred rows, shrunk towards a multiple of the identity (2004)."""
    count, size = residuals.shape
    covariance = residuals.T @ residuals / count
    target = np.trace(covariance) / size * np.eye(size)
    scatter = (np.mean(np.sum(residuals**2, axis=1) ** 2) - np.sum(covariance**2)) / count
    shrinkage = min(1.0, scatter / np.sum((covariance - target) ** 2))
    return covariance + shrinkage * (target - covariance)


class ShrinkageLda:
    """A recording is judged by its mean pulse, and refused if that lies far from every emitter."""

    def features(self, pulses: Pulses) -> FloatArray:
        if pulses.features is not None:
            return pulses.features
        edges = around_edges(pulses, LEADING)
        leading, trailing = np.split(edges, [len(LEADING)], axis=1)
        return np.hstack([np.abs(edges), _phase(leading, 3), _phase(trailing, 1)])

    def train(self, pulses: Pulses, labels: Labels) -> Model:
        """The whitening, and the misfits of recordings whose mode was left out of the means."""
        features, codes = self.features(pulses).astype(float), labels.codes
        residuals = features - _means(features, codes)[codes]
        spread = residuals.std(axis=0) + 1e-12
        variances, axes = np.linalg.eigh(ledoit_wolf(residuals / spread))
        whitening = axes / np.sqrt(variances) / spread[:, None]
        white, misfits = features @ whitening, []
        for mode in np.unique(labels.mode):
            held = labels.mode == mode
            means = _means(white[~held], codes[~held])
            misfits.append(_distances(_means(white[held], pulses.recording[held]), means).min(1))
        return {"whitening": whitening, "misfits": np.concatenate(misfits)}

    def enroll(self, model: Model, pulses: Pulses, labels: Labels) -> Centroids:
        means = _means(self.features(pulses) @ model["whitening"], labels.codes)
        return Centroids(labels.names, means, model)

    def score(self, library: Centroids, pulses: Pulses) -> FloatArray:
        """Log likelihoods, up to a constant."""
        return -_distances(self.features(pulses) @ library.model["whitening"], library.means) / 2

    def decide(
        self,
        library: Centroids,
        pulses: Pulses,
        groups: IntArray,
        false_rejection: float | None = None,
    ) -> Verdicts:
        """Probabilities take the pulses for independent, as the textbook does."""
        white = _means(self.features(pulses) @ library.model["whitening"], groups)
        distances = _distances(white, library.means)
        counts = np.unique(groups, return_counts=True)[1]
        rate = FALSE_REJECTION if false_rejection is None else false_rejection
        limit = np.quantile(library.model["misfits"], 1 - rate) if rate else np.inf
        misfit = distances.min(axis=1)
        return Verdicts(
            np.where(misfit > limit, UNKNOWN, library.names[distances.argmin(axis=1)]),
            softmax(-counts[:, None] * distances / 2, axis=1).max(axis=1),
            misfit,
        )


def _phase(values: ComplexArray, terms: int) -> FloatArray:
    """The phase less a fitted polynomial, where the pulse is above half its amplitude."""
    lit = np.abs(values) > 0.5
    phase = np.angle(values * values.sum(axis=1, keepdims=True).conj())
    basis = np.vander(np.linspace(-1, 1, values.shape[1]), terms)
    normal = (lit @ (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)).reshape(
        -1, terms, terms
    )
    fitted = np.linalg.solve(normal + 1e-9 * np.eye(terms), ((lit * phase) @ basis)[..., None])
    return lit * (phase - fitted[..., 0] @ basis.T)


def _means(rows: FloatArray, groups: IntArray) -> FloatArray:
    _, index, counts = np.unique(groups, return_inverse=True, return_counts=True)
    totals = np.zeros((len(counts), rows.shape[1]))
    np.add.at(totals, index, rows)
    return totals / counts[:, None]


def _distances(rows: FloatArray, means: FloatArray) -> FloatArray:
    """Squared, within the space that the means span: the discriminant axes."""
    axes = np.linalg.qr((means[1:] - means[0]).T)[0]
    return cdist(rows @ axes, means @ axes, "sqeuclidean")
