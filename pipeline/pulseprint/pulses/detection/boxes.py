"""From active cells to boxes, and for each box the bins that other signals hold."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.floor import TILE, Floor
from pulseprint.pulses.detection.spectrogram import BINS, HOP

SLACK = BINS // HOP  # the frames that hold one sample, so two ends this near may be one instant
BRIDGE = 2 * SLACK  # frames: a strong pulse hides a weaker one for this long at each of its edges
GUARD = 3  # bins filtered out on each side of a steady signal: the window's main lobe, and one more
_ONE, _LAST, _NONE = np.uint64(1), np.uint64(BINS - 1), np.uint64(0)


class Boxes(NamedTuple):
    """Box `i` spans frames `first[i]:last[i]`, and holds bins `rows[offsets[i]:offsets[i + 1]]`.

    `ridge` is the set of bins that are the strongest in some frame. `power` is the signal's, a
    sample, and `spectrum`, (boxes, BINS), its mean in each bin. `ends`, (boxes, 2), are the first
    and last frames with a quarter of that power. `active` is all boxes' bins in each frame.
    """

    first: IntArray
    last: IntArray
    offsets: IntArray
    rows: Array
    ridge: Array
    power: FloatArray
    spectrum: FloatArray
    ends: IntArray
    active: Array


def boxes_of(frames: IntArray, runs: Array, labels: IntArray, power: Array, floor: Floor) -> Boxes:
    """The boxes of what `link` gives, or of some of it, in the spectrogram's `power`."""
    first, last, offsets, rows, active = _gather(frames, runs, labels, len(power))
    ridge, tops, spectra, ends = _describe(first, offsets, rows, power, floor.spectrum, floor.gain)
    return Boxes(first, last, offsets, rows, ridge, tops, spectra, ends, active)


@njit(cache=True)
def widened(bits: Array) -> Array:
    """Sets of bins with their neighbours. The spectrum wraps around."""
    return bits | bits << _ONE | bits >> _LAST | bits >> _ONE | bits << _LAST


@njit(cache=True)
def link(active: Array) -> tuple[Array, Array, Array]:
    """Each run of bins, with its frame and the number of its box, by union and find."""
    frames, runs, parents = [np.intp(0)][:0], [_NONE][:0], [0][:0]
    for frame in np.flatnonzero(active):
        left = active[frame]
        while left:
            run, grown = _NONE, left & (~left + _ONE)
            while grown != run:
                run, grown = grown, widened(widened(grown)) & left
            left, root, other = left & ~run, len(runs), len(runs) - 1
            parents.append(root)
            while other >= 0 and frames[other] >= frame - BRIDGE:
                if runs[other] & widened(run):
                    top = other
                    while parents[top] != top:
                        top = parents[top]
                    parents[max(top, root)] = min(top, root)
                    root = parents[other] = min(top, root)
                other -= 1
            frames.append(frame)
            runs.append(run)
    labels, count = np.empty(len(runs), np.int64), 0
    for index, parent in enumerate(parents):
        labels[index] = count if parent == index else labels[parent]
        count += parent == index
    return np.array(frames), np.array(runs), labels


@njit(cache=True)
def _gather(frames: Array, runs: Array, labels: Array, length: int) -> tuple[Array, ...]:
    count = labels.max() + 1 if len(labels) else 0
    first, last = np.full(count, -1), np.zeros(count, np.int64)
    for index, box in enumerate(labels):
        first[box], last[box] = frames[index] if first[box] < 0 else first[box], frames[index] + 1
    offsets = np.zeros(count + 1, np.int64)
    for box in range(count):
        offsets[box + 1] = offsets[box] + last[box] - first[box]
    rows, active = np.zeros(offsets[-1], np.uint64), np.zeros(length, np.uint64)
    for index, box in enumerate(labels):
        rows[offsets[box] + frames[index] - first[box]] |= runs[index]
        active[frames[index]] |= runs[index]
    return first, last, offsets, rows, active


@njit(cache=True, fastmath=True, error_model="numpy")
def _describe(
    first: Array, offsets: Array, rows: Array, power: Array, floor: Array, gain: Array
) -> tuple[Array, Array, Array, Array]:
    """Each box's ridge, power, spectrum and ends. Frames are weighted by their power."""
    ridges, tops = np.zeros(len(first), np.uint64), np.zeros(len(first))
    spectra, ends = np.zeros((len(first), BINS)), np.zeros((len(first), 2), np.int64)
    levels = np.empty(len(rows))
    for box in range(len(first)):
        total = squares = strongest = 0.0
        for row in range(offsets[box], offsets[box + 1]):
            frame, bits = first[box] + row - offsets[box], rows[row]
            level, most, ridge = 0.0, 0.0, _NONE
            while bits:
                k, bits = trailing_zeros(bits), bits & (bits - _ONE)
                noise = floor[k] * gain[frame // TILE]
                excess = power[frame, k] - noise
                level, spectra[box, k] = level + excess, spectra[box, k] + excess
                if excess - 3 * noise > most:
                    most, ridge = excess - 3 * noise, _ONE << np.uint64(k)
            levels[row] = level / BINS
            total, squares = total + max(level, 0), squares + max(level, 0) ** 2
            strongest = max(strongest, most)
            ridges[box] |= ridge if 30 * most > strongest else _NONE
        tops[box] = squares / total / BINS if total > 0 else 0.0
        for k in range(BINS):
            spectra[box, k] /= offsets[box + 1] - offsets[box]
        low, high = offsets[box], offsets[box + 1] - 1
        while low < high and levels[low] < tops[box] / 4:
            low += 1
        while low < high and levels[high] < tops[box] / 4:
            high -= 1
        ends[box, 0] = first[box] + low - offsets[box]
        ends[box, 1] = first[box] + high - offsets[box]
    return ridges, tops, spectra, ends


@njit(cache=True)
def bins_of_others(boxes: Boxes, most: int) -> tuple[Array, Array, Array]:
    """The frames `first:last` of each box with margins of at `most` some frames, and in each frame,
    box after box, the bins of other boxes: at their edges, all that lie nearer to them. A margin
    ends halfway to a box in the same bins."""
    first, last, offsets, active = boxes.first, boxes.last, boxes.offsets, boxes.active
    lows, highs = first.copy(), last.copy()
    for box in range(len(first)):
        own = boxes.rows[offsets[box] : offsets[box + 1]]
        reach = min(2 + len(own) // 4, most)
        lows[box] -= _room(active, first[box], -1, widened(own[0]), reach)
        highs[box] += _room(active, last[box] - 1, 1, widened(own[-1]), reach)
    foreign, at = np.zeros((highs - lows).sum(), np.uint64), 0
    for box in range(len(first)):
        own = boxes.rows[offsets[box] : offsets[box + 1]]
        for frame in range(lows[box], highs[box]):
            mine, others, row = _NONE, _NONE, frame - first[box]
            for near in range(max(-1, -frame), min(2, len(active) - frame)):
                inside = 0 <= row + near < len(own)
                others |= active[frame + near] & ~(own[row + near] if inside else _NONE)
            if others:
                row = min(max(row, 0), len(own) - 1)
                for near in range(max(row - SLACK, 0), min(row + SLACK + 1, len(own))):
                    mine |= own[near]
                mine = widened(mine)
                others &= ~mine
                before, after = active[max(frame - 3, 0)], active[min(frame + 3, len(active) - 1)]
                steady = not others & ~(widened(widened(before)) & widened(widened(after)))
                for _ in range((GUARD if steady else BINS // 4) if others else 0):
                    others |= widened(others) & ~mine
                    mine |= widened(mine) & ~others
            foreign[at], at = others, at + 1
    return lows, highs, foreign


@njit(cache=True)
def _room(active: Array, frame: int, way: int, bits: np.uint64, reach: int) -> int:
    for step in range(1, 2 * reach + 1):
        if not 0 <= frame + way * step < len(active):
            return min(step - 1, reach)
        if active[frame + way * step] & bits:
            return step // 2
    return reach
