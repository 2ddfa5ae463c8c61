"""The receiver's own output: its DC offset, and a noise floor that may drift.

Power is averaged over cells of a few samples, and the floor has a value for each tile of cells.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pulseprint.files.arrays import BoolArray, ComplexArray, FloatArray, IntArray
from pulseprint.pulses.levels import lowest_levels

CELL = 4
TILE_CELLS = 512
TILE = CELL * TILE_CELLS
PROBES = 2048
JUMP = np.log(1.6)  # the least change between tiles that drift does not explain
GAIN_STEP = np.log(20)  # the most by which a receiver's gain is taken to step
GAIN_BUMP = np.log(5)  # the same, if it then steps back


def power_of(samples: ComplexArray) -> FloatArray:
    return np.square(samples.real) + np.square(samples.imag)


def dc_offset(samples: ComplexArray) -> complex:
    """The centre of the noise's cloud in the IQ plane, found by mean shift.

    The search starts from zero if a cloud lies there: a pulse at 0 Hz makes a cloud too, and at a
    high duty cycle it is the larger one. An offset too small to measure is given as zero.
    """
    if len(samples) < 64:
        return 0j
    probes = samples[(np.arange(PROBES) * 0.6180339887 % 1 * len(samples)).astype(int)]
    centre = complex(_quantile(probes.real, 0.5), _quantile(probes.imag, 0.5))
    if _quantile(power_of(probes), 0.02) <= 20 * _quantile(power_of(probes - centre), 0.1):
        centre = 0j
    for _ in range(6):
        distances = power_of(probes - centre)
        radius = min(12 * _quantile(distances, 0.1), 100 * _quantile(distances, 0.02))
        centre = complex(probes[distances <= radius].mean())
    return centre if abs(centre) ** 2 > radius / 100 else 0j


def noise_floor(
    tiles: FloatArray, samples: ComplexArray, dc: complex, least: float
) -> tuple[FloatArray, BoolArray]:
    """The floor under each tile, and which tiles show it.

    `tiles` holds cell powers, (tiles, TILE_CELLS), infinite where there is no sample. The floor is
    right up to a factor near 1 that depends on the colour of the noise, and at least `least`.
    """
    levels = np.log(lowest_levels(tiles, least))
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


def _inside_bursts(
    levels: FloatArray, tiles: IntArray, scatter: float, samples: ComplexArray, dc: complex
) -> BoolArray:
    """Which tiles owe their log `levels` to a signal that fills them.

    Drift is gradual and leaves noise looking like noise. A burst has a steadier envelope than the
    lowest tiles have, or else it stands well up on a plateau between abrupt edges.
    """
    jump = max(JUMP, 5 * scatter)
    raised = levels - levels.min() > jump
    if not raised.any():
        return raised
    at = np.minimum(tiles[:, None] * TILE + np.arange(0, TILE, 17), len(samples) - 1)
    power = power_of(samples[at] - np.complex64(dc)).astype(float)
    roughness = power.var(axis=1) / (power.mean(axis=1) ** 2 + 1e-300)
    roughness /= np.clip(_quantile(roughness[~raised], 0.5), 1e-6, 1)
    inside = raised & (roughness < 0.3)

    rest, low = np.flatnonzero(~inside), _quantile(levels, 0.025)
    steps = np.diff(levels[rest])
    edges = np.flatnonzero(np.abs(steps) > jump)
    bounds = [0, *(edges + 1), len(rest)]
    heights = np.maximum(np.append(0, steps[edges]), np.append(-steps[edges], 0))
    for index in np.flatnonzero(heights > 0):
        plateau = rest[bounds[index] : bounds[index + 1]]
        height, steady = heights[index], _quantile(roughness[plateau], 0.5) < 0.8
        if not steady:  # a stray low tile must not make a burst of the noise around it
            height = min(height, _quantile(levels[plateau], 0.5) - low)
        if 0 < index < len(edges) or len(plateau) < len(rest) // 20:
            inside[plateau] = steady or height > GAIN_BUMP
        elif steady:
            inside[plateau] = height > GAIN_BUMP
        else:
            inside[plateau] = height > GAIN_STEP and len(plateau) < len(levels) / 2
    return inside & raised


def _neighbourhoods(values: FloatArray, reach: int) -> FloatArray:
    return sliding_window_view(np.pad(values, reach, mode="symmetric"), 2 * reach + 1)


def _quantile(values: FloatArray, share: float) -> float:
    rank = int(share * len(values))
    return float(np.partition(values, rank)[rank])
