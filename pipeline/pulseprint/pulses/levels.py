"""The level of the noise in stretches that may be mostly pulses."""

import numpy as np

from pulseprint.files.arrays import FloatArray, IntArray

CELLS_PER_QUANTILE = 8
MANY_TILES = 512  # taken at a time, and with every other cell left out if there are more
TWO_HUMPS = 0.74  # the share of variance that a split explains; 0.64 for one Gaussian hump


def lowest_levels(tiles: FloatArray, least: float) -> FloatArray:
    """The mean of the lowest group in each row of cell powers: sigma clipping, from the bottom up.

    Infinite cells are missing, and a row with few others gives NaN. No level is below `least`.
    """
    if len(tiles) <= MANY_TILES:
        return _lowest_levels(tiles, least)
    parts = np.array_split(tiles[:, ::2], len(tiles) // MANY_TILES)
    return np.concatenate([_lowest_levels(part, least) for part in parts])


def _lowest_levels(tiles: FloatArray, least: float) -> FloatArray:
    quantiles, present = _quantiles(tiles)
    scale = np.maximum(quantiles[-1], np.float32(least))
    quantiles /= scale
    counts = np.arange(1, len(quantiles) + 1, dtype=np.float32)[:, None]
    averaging = np.tri(len(counts), dtype=np.float32) / counts
    mean = averaging @ quantiles
    deviation = np.sqrt(np.abs(averaging @ quantiles**2 - mean**2))
    limit = mean + np.maximum(3.3 * deviation, np.maximum(1.3 * mean, 8 * least / scale))
    cells = counts * (present / len(counts)).astype(np.float32)
    limit *= 1 + np.maximum(30 / cells**2, 12 / counts**2)  # a few cells prove little
    ends = np.ones(quantiles.shape, bool)
    ends[:-1] = quantiles[1:] > limit[:-1]
    ends[: len(ends) // 8] &= mean[: len(ends) // 8] > 0  # quantised noise has a few empty cells
    last = _below_valley(averaging @ np.sqrt(quantiles), mean, ends.argmax(axis=0), present)
    return np.maximum(mean[last, np.arange(len(tiles))] * scale.astype(float), least)


def _quantiles(tiles: FloatArray) -> tuple[FloatArray, IntArray]:
    """Evenly spaced quantiles, a column a tile, and the number of cells that each tile has."""
    ordered = np.sort(tiles, axis=1)
    quantiles = ordered[:, CELLS_PER_QUANTILE // 2 :: CELLS_PER_QUANTILE].copy()
    present = np.full(len(tiles), tiles.shape[1])
    short = np.flatnonzero(np.isinf(ordered[:, -1]))
    present[short] = np.maximum(np.isfinite(ordered[short]).sum(axis=1), 1)
    ranks = (np.arange(quantiles.shape[1]) + 0.5) * present[short, None] / quantiles.shape[1]
    quantiles[short] = ordered[short[:, None], ranks.astype(int)]
    quantiles[(present < present.max() / 4) | np.isinf(quantiles[:, 0])] = np.nan
    return quantiles.T.copy(), present


def _below_valley(
    amplitude: FloatArray, power: FloatArray, last: IntArray, present: IntArray
) -> IntArray:
    """Where quantiles 0 to `last` form two humps, the end of the lower, by Otsu's criterion.

    `amplitude` and `power` are the means up to each quantile. Clipping runs on from noise into weak
    pulses at a high duty cycle, because their edges bridge the gap.
    """
    tiles = np.arange(len(last))
    counts = np.arange(1, len(power) + 1, dtype=np.float32)[:, None]
    centre, above = amplitude[last, tiles], (last + 1).astype(np.float32) - counts
    between = (amplitude - centre) ** 2 * counts / np.maximum(above, 1) * (above > 0)
    between[: len(power) // 10 - 1] = 0
    split = between.argmax(axis=0)
    total = power[last, tiles] - centre**2
    apart = between[split, tiles] > (TWO_HUMPS + 8 / present) * total
    return np.where(apart & (power[last, tiles] > 1.5 * power[split, tiles]), split, last)
