"""From active cells to boxes, and for each box the bins that other signals hold."""

from dataclasses import dataclass

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.floor import TILE, Floor
from pulseprint.pulses.detection.spectrogram import BINS

BRIDGE = 4  # frames: a strong pulse hides a weaker one for this long at each of its edges
SLACK = 2  # frames by which the ends of two boxes may differ and still be one instant
HARMONIC, CLICK, SPUR = 6.3, 100, 1e4  # how much weaker than its source each is, at least
VALLEY = 16  # how far the power falls between two signals, at least
AROUND = 16  # frames on each side of a box that show what its bins hold without it
_ONE, _LAST, _NONE = np.uint64(1), np.uint64(BINS - 1), np.uint64(0)


@dataclass(frozen=True)
class Boxes:
    """Box `i` spans frames `first[i]:last[i]`, and holds bins `rows[offsets[i]:offsets[i + 1]]`.

    `ridge` is the set of bins that are the strongest in some frame. `power` is the signal's, a
    sample, and `spectrum`, (boxes, BINS), its mean power in each bin. `active` is all boxes' bins.
    """

    first: IntArray
    last: IntArray
    offsets: IntArray
    rows: Array
    ridge: Array
    power: FloatArray
    spectrum: FloatArray
    active: Array


def find_boxes(active: Array, power: FloatArray, floor: Floor) -> Boxes:
    """The connected parts of `active`, in order of time, less the products of stronger ones."""
    frames, runs, labels = _link(active)
    first, last, offsets, rows = _gather(frames, runs, labels)
    described = _describe(first, offsets, rows, power, floor.spectrum, floor.gain)
    kept = ~_products(first, offsets, rows, *described, power, floor.spectrum, floor.gain)
    if not kept.all():
        frames, runs, labels = (column[kept[labels]] for column in (frames, runs, labels))
        first, last, offsets, rows = _gather(frames, runs, np.cumsum(kept)[labels] - 1)
        active = np.zeros_like(active)
        np.bitwise_or.at(active, frames, runs)
    return Boxes(first, last, offsets, rows, *(column[kept] for column in described), active)


def bins_of_others(boxes: Boxes, which: IntArray, margin: int) -> tuple[IntArray, IntArray, Array]:
    """The frames `first:last` of some boxes with their margins, and in each frame, box after box,
    the bins that lie nearer to another box. A margin ends halfway to a box in the same bins."""
    return _others(boxes.first, boxes.last, boxes.offsets, boxes.rows, boxes.active, which, margin)


@njit(cache=True)
def widened(bits: Array) -> Array:
    """Sets of bins with their neighbours. The spectrum wraps around."""
    return bits | bits << _ONE | bits >> _LAST | bits >> _ONE | bits << _LAST


@njit(cache=True)
def _link(active: Array) -> tuple[Array, Array, Array]:
    """Each run of bins, with its frame and the number of its box, by union and find."""
    frames, runs, parents = [0][:0], [_NONE][:0], [0][:0]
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
def _gather(frames: Array, runs: Array, labels: Array) -> tuple[Array, Array, Array, Array]:
    count = labels.max() + 1 if len(labels) else 0
    first, last = np.full(count, -1), np.zeros(count, np.int64)
    for index, box in enumerate(labels):
        first[box], last[box] = frames[index] if first[box] < 0 else first[box], frames[index] + 1
    offsets = np.zeros(count + 1, np.int64)
    for box in range(count):
        offsets[box + 1] = offsets[box] + last[box] - first[box]
    rows = np.zeros(offsets[-1], np.uint64)
    for index, box in enumerate(labels):
        rows[offsets[box] + frames[index] - first[box]] |= runs[index]
    return first, last, offsets, rows


@njit(cache=True, fastmath=True, error_model="numpy")
def _describe(
    first: Array, offsets: Array, rows: Array, power: Array, floor: Array, gain: Array
) -> tuple[Array, Array, Array]:
    """Each box's ridge, power and spectrum. Frames are weighted by their power."""
    ridges, tops = np.zeros(len(first), np.uint64), np.zeros(len(first))
    spectra = np.zeros((len(first), BINS))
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
            total, squares = total + max(level, 0), squares + max(level, 0) ** 2
            if most > 30 * strongest:  # what came before was the leading edge's splatter
                ridges[box] = _NONE
            strongest = max(strongest, most)
            ridges[box] |= ridge if 30 * most > strongest else _NONE
        tops[box] = squares / total / BINS if total > 0 else 0.0
        spectra[box] /= offsets[box + 1] - offsets[box]
    return ridges, tops, spectra


@njit(cache=True)
def _products(
    first: Array,
    offsets: Array,
    rows: Array,
    ridges: Array,
    tops: Array,
    spectra: Array,
    power: Array,
    floor: Array,
    gain: Array,
) -> Array:
    """Which boxes a stronger one made: harmonics that start and stop with it, clicks at its ends,
    and within it faint spurs and the chance peaks of its own spectrum."""
    made, last = np.zeros(len(first), np.bool_), first + offsets[1:] - offsets[:-1]
    for early in range(len(first)):
        for late in range(early + 1, len(first)):
            if first[late] >= last[early]:
                break
            weak, strong = (early, late) if tops[early] < tops[late] else (late, early)
            lead, lag = first[weak] - first[strong], last[strong] - last[weak]
            length, ratio = last[weak] - first[weak], tops[strong] / max(tops[weak], 1e-300)
            k, scale = spectra[weak].argmax(), gain[first[weak] // TILE]
            if length <= 2 * SLACK:
                made[weak] |= min(abs(lead), abs(lag)) <= SLACK and ratio > CLICK
            elif max(abs(lead), abs(lag)) <= SLACK + length // 16 and ratio > HARMONIC:
                made[weak] |= ratio > CLICK or _is_harmonic(k, ridges[strong])
            if min(lead, lag) < -SLACK or made[weak]:
                continue
            level, count, raised = max(spectra[weak, k] / 30, 2 * floor[k] * scale), 0, 0
            for frame in range(first[weak] - min(lead, AROUND), last[weak] + min(lag, AROUND)):
                if not first[weak] <= frame < last[weak]:
                    near = max(power[frame, k - 1], power[frame, k], power[frame, k + 1 - BINS])
                    count, raised = count + 1, raised + (near > level)
            pedestal = count >= AROUND and raised > 0.75 * count and ratio > HARMONIC
            low = max(first[weak] + max(length - AROUND, 0) // 2, first[strong])
            high = min(low + AROUND, last[weak], last[strong])
            theirs = rows[offsets[strong] + low - first[strong] :][: max(high - low, 0)]
            made[weak] = pedestal or ratio > SPUR or _joined(power[low:], k, theirs, floor, scale)
    return made


@njit(cache=True)
def _is_harmonic(peak: int, ridge: np.uint64) -> bool:
    while ridge:
        source, ridge = np.int64(trailing_zeros(ridge)) - BINS // 2, ridge & (ridge - _ONE)
        for order in (-3, -1, 2, 3, 5):
            if abs((peak - order * source) % BINS - BINS // 2) <= (abs(order) + 1) / 2:
                return True
    return False


@njit(cache=True)
def _joined(power: Array, peak: int, theirs: Array, floor: Array, gain: float) -> bool:
    """Whether, over the frames of `theirs`, no valley lies between bin `peak` and those bins."""
    target, height = _NONE, 0.0
    for frame, bits in enumerate(theirs):
        target, height = target | bits, height + power[frame, peak]
    for way in (-1, 1):
        k, low = peak, 0
        while target and low < 2:
            k, total = (k + way) % BINS, 0.0
            if target >> np.uint64(k) & _ONE:
                return True
            for frame in range(len(theirs)):
                total += power[frame, k] - 2 * floor[k] * gain
            low = low + 1 if total < height / VALLEY else 0
    return False


@njit(cache=True)
def _others(
    first: Array, last: Array, offsets: Array, rows: Array, active: Array, which: Array, most: int
) -> tuple[Array, Array, Array]:
    lows, highs, total = first[which], last[which], 0
    for index, box in enumerate(which):
        own, reach = (
            rows[offsets[box] : offsets[box + 1]],
            min(2 + (last[box] - first[box]) // 4, most),
        )
        lows[index] -= _room(active, first[box], -1, widened(own[0]), reach)
        highs[index] += _room(active, last[box] - 1, 1, widened(own[-1]), reach)
        total += highs[index] - lows[index]
    foreign, at = np.zeros(total, np.uint64), 0
    for index, box in enumerate(which):
        own = rows[offsets[box] : offsets[box + 1]]
        for frame in range(lows[index], highs[index]):
            mine, others, row = _NONE, _NONE, frame - first[box]
            for near in range(max(-1, -frame), min(2, len(active) - frame)):
                others |= active[frame + near] & ~(
                    own[row + near] if 0 <= row + near < len(own) else _NONE
                )
            if others:
                row = min(max(row, 0), len(own) - 1)
                for near in range(max(row - SLACK, 0), min(row + SLACK + 1, len(own))):
                    mine |= own[near]
                mine = widened(mine)
                others &= ~mine
                while others and ~(mine | others):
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
