"""A width-3 convolution with 8 multiplications for 6 outputs, where the direct form needs 18.

Samples and taps are taken to 8 points, multiplied there, and brought back: Winograd's F(6, 3), as
in Lavin and Gray, "Fast algorithms for convolutional neural networks", 2016.
"""

import numpy as np

from pulseprint.files.arrays import FloatArray

_FINITE = np.array([0, 1, -1, 2, -2, 0.5, -0.5])  # the last point is at infinity
POINTS = len(_FINITE) + 1
TILE = POINTS - 2


def _values(terms: int) -> FloatArray:
    """Shape (points, terms): a polynomial's values from its coefficients."""
    return np.vstack([np.vander(_FINITE, terms, increasing=True), np.eye(terms)[-1]])


_vanishing = [np.r_[0, np.poly(np.delete(_FINITE, point))] for point in range(len(_FINITE))]

# outputs = OUTPUTS.T @ ((TAPS @ taps) * (SAMPLES @ samples))
SAMPLES = np.array([*_vanishing, np.poly(_FINITE)])[:, ::-1]
TAPS = _values(3) / np.r_[list(map(np.polyval, _vanishing, _FINITE)), 1][:, None]
OUTPUTS = _values(TILE)

# Opposite points share their even and odd terms, so a transform is a sparser one and these sums.
BUTTERFLY = np.eye(POINTS)
BUTTERFLY[1:-1, 1:-1] = np.kron(np.eye(TILE // 2), [[1, 1], [1, -1]])
SPARSE_SAMPLES, SPARSE_OUTPUTS = (np.linalg.solve(BUTTERFLY, each) for each in (SAMPLES, OUTPUTS))
