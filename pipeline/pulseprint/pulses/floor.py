"""The receiver's own output: its DC offset, and a noise floor that may drift.

Power is averaged over cells of a few samples, and the floor has a value for each tile of cells.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprint.files.arrays import Array, BoolArray, ComplexArray, FloatArray

CELL = 4
TILE_CELLS = 512
TILE = CELL * TILE_CELLS
PROBES = 4096
QUANTILES = 64
JUMP = np.log(1.6)  # the least change between tiles that drift does not explain
GAIN_STEP = np.log(20)  # the most by which a receiver's gain is taken to step


def power_of(samples: ComplexArray) -> FloatArray:
    return np.square(samples.real) + np.square(samples.imag)


def dc_offset(samples: ComplexArray) -> complex:
    """The centre of the noise's cloud in the IQ plane, found by mean shift.

    The search starts from zero if a cloud lies there: a pulse at 0 Hz makes a cloud too, and at a
    high duty cycle it is the larger one.
    """
    probes = samples[(np.arange(PROBES) * 0.6180339887 % 1 * len(samples)).astype(int)]
    centre = complex(_quantile(probes.real, 0.5), _quantile(probes.imag, 0.5))
    if _quantile(power_of(probes), 0.02) <= 20 * _quantile(power_of(probes - centre), 0.1):
        centre = 0j
    for _ in range(3):
        distances = power_of(probes - centre)
        radius = min(30 * _quantile(distances, 0.1), 300 * _quantile(distances, 0.02))
        centre = complex(probes[distances <= radius].mean())
    return centre


def holds_noise(samples: ComplexArray) -> bool:
    """Whether a good share of these samples has the deep, quick fades of Gaussian noise."""
    frames = samples[: len(samples) // 64 * 64].reshape(-1, 64)
    amplitude = np.abs(frames[:: len(frames) // 1024 + 1])
    amplitude = amplitude[np.count_nonzero(amplitude, axis=1) > 32]
    mean = amplitude.mean(axis=1, keepdims=True)
    crossings = np.diff(amplitude > mean, axis=1).sum(axis=1)
    rough = (amplitude.std(axis=1) > 0.4 * mean[:, 0]) & (crossings >= 6)
    return bool(rough.sum() > 0.1 * len(rough))


def noise_floor(
    tiles: FloatArray, samples: ComplexArray, dc: complex, least: float
) -> tuple[FloatArray, BoolArray]:
    """The floor under each tile, and which tiles show it.

    `tiles` holds cell powers, (tiles, TILE_CELLS), infinite where there is no sample. The floor is
    right up to a factor near 1 that depends on the colour of the noise, and at least `least`.
    """
    levels = np.log(_lowest_levels(tiles, least))
    usable = np.flatnonzero(np.isfinite(levels))
    shown = np.zeros(len(tiles), bool)
    if not len(usable):
        return np.full(len(tiles), least, np.float32), shown
    scatter = _quantile(np.abs(np.diff(levels[usable])), 0.5) if len(usable) > 4 else 0.0
    shown[usable] = ~_inside_bursts(levels[usable], usable, scatter, samples, dc)
    reach = min(int((scatter / 0.03) ** 2), 15)
    smooth = np.sort(_neighbourhoods(levels[shown], reach), axis=1)[:, reach]
    smooth = _neighbourhoods(smooth, 1).max(axis=1)  # a tile that holds a step takes its top
    floor = np.exp(np.interp(np.arange(len(tiles)), np.flatnonzero(shown), smooth))
    return floor.astype(np.float32), shown


def _lowest_levels(tiles: FloatArray, least: float) -> FloatArray:
    """The mean of each tile's lowest group of cells: sigma clipping, from the bottom up."""
    ordered = np.sort(tiles, axis=1)
    stride = TILE_CELLS // QUANTILES
    quantiles = ordered[:, stride // 2 :: stride].astype(float)
    for tile in np.flatnonzero(np.isinf(ordered[:, -1])):
        present = np.searchsorted(ordered[tile], np.inf)
        enough = present >= (TILE_CELLS // 4 if len(tiles) > 1 else 1)
        ranks = (np.arange(QUANTILES) + 0.5) * present / QUANTILES
        quantiles[tile] = ordered[tile, ranks.astype(int)] if enough else np.nan
    counts = np.arange(1, QUANTILES + 1)
    mean = np.cumsum(quantiles, axis=1) / counts
    variance = np.cumsum(quantiles**2, axis=1) / counts - mean**2
    reach = np.maximum(3.3 * np.sqrt(np.abs(variance)), np.maximum(1.3 * mean, 8 * least))
    ends = np.ones(quantiles.shape, bool)
    ends[:, :-1] = quantiles[:, 1:] > (mean + reach)[:, :-1]
    ends[:, :3] &= quantiles[:, 1:4] > 8 * (mean + reach)[:, :3]  # few cells prove little
    return np.maximum(mean[np.arange(len(tiles)), ends.argmax(axis=1)], least)


def _inside_bursts(
    levels: FloatArray, tiles: Array, scatter: float, samples: ComplexArray, dc: complex
) -> BoolArray:
    """Which tiles owe their log `levels` to a signal that fills them.

    Drift is gradual and leaves noise looking like noise. A burst has a steadier envelope than the
    lowest tiles have, or else it stands on a plateau between abrupt edges.
    """
    jump = max(JUMP, 5 * scatter)
    height = levels - levels.min()
    raised = height > jump
    if not raised.any():
        return raised
    at = np.minimum(tiles[:, None] * TILE + np.arange(0, TILE, 11), len(samples) - 1)
    power = power_of(samples[at] - np.complex64(dc)).astype(float)
    roughness = power.var(axis=1) / (power.mean(axis=1) ** 2 + 1e-300)
    inside = raised & (roughness < 0.55 * min(_quantile(roughness[~raised], 0.5), 1))

    rest = np.flatnonzero(~inside)
    steps = np.diff(levels[rest])
    edges = np.flatnonzero(np.abs(steps) > jump)
    bounds = [0, *(edges + 1), len(rest)]
    before, after = np.append(0, steps[edges]), np.append(-steps[edges], 0)
    for start, stop, rise, fall in zip(bounds[:-1], bounds[1:], before, after, strict=True):
        plateau = rest[start:stop]
        if max(rise, fall) > 0:
            enclosed = start > 0 and stop < len(rest)
            brief = len(plateau) < len(rest) // 20
            inside[plateau] = enclosed or brief or max(rise, fall) > GAIN_STEP
    return inside & raised


def _neighbourhoods(values: FloatArray, reach: int) -> FloatArray:
    return sliding_window_view(np.pad(values, reach, mode="symmetric"), 2 * reach + 1)


def _quantile(values: FloatArray, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
