"""How an attribute varies between the targets of one class, as a library states it."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from pulseprint.files.arrays import FloatArray
from pulseprint.files.settings import Settings

MOST_KERNELS = 1024
SUM_TOLERANCE = 0.011  # so that three shares of 0.33 pass
NARROWEST = 1e-9
STANDARD_SCORES = np.linspace(-6, 6, 49)

Number = Annotated[float, Field(ge=-1e15, le=1e15)]
Positive = Annotated[float, Field(ge=1e-15, le=1e15)]
Weight = Annotated[float, Field(ge=0, le=1e15)]


def _normal_cdf(scores: FloatArray) -> FloatArray:
    from scipy.special import ndtr  # a quarter of the time of `classify`, which seldom needs it

    return ndtr(scores)


class Mixture(Settings):
    """A sum of normal kernels."""

    weights: tuple[Weight, ...] = Field(min_length=1, max_length=MOST_KERNELS)
    means: tuple[Number, ...]
    spreads: tuple[Positive, ...]

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not len(self.weights) == len(self.means) == len(self.spreads):
            raise ValueError("weights, means and spreads must be equally long")
        if not any(self.weights):
            raise ValueError("needs a weight above 0")
        return self


class Distribution(Settings):
    """Exactly one of these. A label, or a list of labels, is short for equal `probabilities`."""

    normal: tuple[Number, Positive] | None = None  # mean, standard deviation
    uniform: tuple[Number, Number] | None = None  # lowest, highest
    lognormal: tuple[Positive, Annotated[float, Field(ge=1e-6, le=5)]] | None = None  # median, σ
    mixture: Mixture | None = None
    rayleigh: Positive | None = None  # the scale of a quantity that fluctuates between reports
    probabilities: dict[str, Weight] | None = None  # of labels

    @model_validator(mode="before")
    @classmethod
    def _expand_labels(cls, given: Any) -> Any:
        labels = [given] if isinstance(given, str) else given
        if isinstance(labels, list) and labels and all(isinstance(x, str) for x in labels):
            return {"probabilities": dict.fromkeys(labels, 1 / len(set(labels)))}
        if not isinstance(given, dict | Distribution):
            raise ValueError("needs a distribution, such as {normal: [10, 2]}, or a label")
        return given

    @model_validator(mode="after")
    def _is_one_distribution(self) -> Self:
        if sum(value is not None for _, value in self) != 1:
            raise ValueError(f"needs exactly one of {', '.join(type(self).model_fields)}")
        if self.uniform and self.uniform[0] >= self.uniform[1]:
            raise ValueError("uniform needs its lowest value first, and a higher one after it")
        if self.probabilities is not None:
            total = sum(self.probabilities.values())
            if abs(total - 1) > SUM_TOLERANCE:
                raise ValueError(f"probabilities sum to {total:g}, not 1")
        elif self._is_too_narrow():
            raise ValueError(f"is narrower than the limit of {NARROWEST:g} of its value")
        return self

    def _is_too_narrow(self) -> bool:
        mixture = self.mixture
        if mixture and min(mixture.spreads) > NARROWEST * max(map(abs, mixture.means)):
            return False  # with no need of its landmarks, which are slow to find
        marks = self.landmarks()
        return bool(np.ptp(marks) <= NARROWEST * np.abs(marks).max())

    def landmarks(self) -> FloatArray:
        """Rising values that span a numeric distribution and resolve its shape."""
        return self._shape()[0]

    def cdf(self, values: FloatArray) -> FloatArray:
        """The cumulative probability of a numeric distribution."""
        return self._shape()[1](values)

    def _shape(self) -> tuple[FloatArray, Callable[[FloatArray], FloatArray]]:
        if self.uniform:
            ends = self.uniform
            return np.linspace(*ends, 25), lambda x: np.interp(x, ends, [0, 1])
        if self.lognormal:
            median, sigma = self.lognormal
            marks = median * np.exp(sigma * STANDARD_SCORES)
            return marks, lambda x: _normal_cdf(np.log(np.maximum(x / median, 1e-300)) / sigma)
        if scale := self.rayleigh:
            marks = scale * np.linspace(0, 6, 37)
            return marks, lambda x: -np.expm1(-((np.maximum(x, 0) / scale) ** 2) / 2)
        if self.normal:
            mean, spread = self.normal
            return mean + spread * STANDARD_SCORES, lambda x: _normal_cdf((x - mean) / spread)
        assert self.mixture is not None
        weights = np.array(self.mixture.weights) / sum(self.mixture.weights)
        means, spreads = np.array(self.mixture.means), np.array(self.mixture.spreads)

        def cdf(x: FloatArray) -> FloatArray:
            return _normal_cdf((x[:, None] - means) / spreads) @ weights

        fine = np.unique(means[:, None] + spreads[:, None] * STANDARD_SCORES[::4])
        levels = np.union1d(_normal_cdf(STANDARD_SCORES[::2]), np.linspace(0.02, 0.98, 49))
        return np.unique(np.interp(levels, cdf(fine), fine)), cdf
