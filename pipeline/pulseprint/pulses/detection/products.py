"""Which boxes are no signal of their own, but a part or a product of another's."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulseprint.files.arrays import Array
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.floor import TILE
from pulseprint.pulses.detection.spectrogram import BINS, HOP

SLACK = 2  # frames by which the ends of two boxes may differ and still be one instant
AROUND = 16  # the most frames that a test looks at, on a side
HARMONIC, CLICK = 6.3, 50  # how much weaker than its source each is, at least
HANDOVER = 1.6  # the most by which keying varies the power of its tones; two signals double it
NEAR = 12  # bins
VALLEY = 16  # how far the power falls between two signals, at least
_ONE = np.uint64(1)


@njit(cache=True)
def pairs_at_once(first: Array, last: Array, tops: Array) -> Array:
    """The boxes that share a frame, or nearly: rows of (weaker, stronger)."""
    pairs = [0][:0]
    for early in range(len(first)):
        for late in range(early + 1, len(first)):
            if first[late] > last[early] + SLACK:
                break
            pairs.append(early if tops[early] < tops[late] else late)
            pairs.append(late if tops[early] < tops[late] else early)
    return np.array(pairs).reshape(-1, 2)


@njit(cache=True, error_model="numpy")
def wholes(
    pairs: Array,
    first: Array,
    offsets: Array,
    rows: Array,
    tops: Array,
    active: Array,
    power: Array,
    samples: Array,
    dc: complex,
    noise: float,
) -> Array:
    """For each box, the first of those that are parts of the same signal.

    A signal that hops or is keyed keeps its amplitude, where two would beat or leave a gap. Parts
    too weak to show that are joined if they are alike and near. A third signal would make the
    samples beat too, so beside one the test is made on the power in the parts' own bins.
    """
    roots, last = np.arange(len(first)), first + offsets[1:] - offsets[:-1]
    for weak, strong in pairs:
        late = max(first[weak], first[strong])
        start, stop = late - 1, min(last[weak], last[strong], late + AROUND)
        beat = tops[weak] / 2 * max(stop - start - 4, 1) / max(stop - start, 1)
        a, b = [_bins(first, offsets, rows, box, start - 1, stop + 1) for box in (weak, strong)]
        begins = abs(first[weak] - first[strong]) <= 2 * SLACK
        finishes = abs(last[weak] - last[strong]) <= 2 * SLACK
        frames = slice(max(start, 0), max(stop, late) + 1)
        if beat < noise:
            ends = [offsets[b] + min(late, last[b] - 1) - first[b] for b in (weak, strong)]
            near = rows[ends[0]]
            for _ in range(NEAR):
                near |= near << _ONE | near >> _ONE
            one = near & rows[ends[1]] > 0 and tops[strong] < max(HARMONIC * tops[weak], noise)
        elif (active[frames] & ~(a | b)).any():
            one = _take_turns(power[frames], a, b, begins, finishes)
        else:
            stretch = samples[max(HOP * start, 0) : HOP * stop]
            unrest = _unrest(stretch, dc, tops[strong] / 4 * begins, tops[strong] / 4 * finishes)
            one = unrest < noise / 2 + max(beat / 8, noise / 4)
        if one:
            low, high = weak, strong
            while roots[low] != low or roots[high] != high:
                low, high = roots[low], roots[high]
            roots[weak] = roots[strong] = roots[max(low, high)] = min(low, high)
    for box in range(len(roots)):
        roots[box] = roots[roots[box]]
    return roots


@njit(cache=True)
def _bins(first: Array, offsets: Array, rows: Array, box: int, start: int, stop: int) -> np.uint64:
    """All the bins that a box holds in some frames, with three more on each side."""
    bits, row = np.uint64(0), offsets[box] - first[box]
    for at in range(max(row + start, offsets[box]), min(row + stop, offsets[box + 1])):
        bits |= rows[at]
    for _ in range(3):
        bits |= bits << _ONE | bits >> _ONE
    return bits


@njit(cache=True, error_model="numpy")
def _take_turns(power: Array, a: np.uint64, b: np.uint64, begins: bool, finishes: bool) -> bool:
    """Whether two sets of bins hold a steady power between them, and each at some time most of it.

    The power may rise if both boxes begin in these frames, and fall if both finish.
    """
    sums = np.zeros((3, len(power)))
    for which, bits in enumerate((a, b, a | b)):
        while bits:
            k, bits = trailing_zeros(bits), bits & (bits - _ONE)
            for frame in range(len(power)):
                sums[which, frame] += power[frame, k]
    full = np.flatnonzero(HANDOVER * sums[2] >= sums[2].max())
    low, high = full[0] if begins else 0, full[-1] + 1 if finishes else len(power)
    return len(full) == high - low and min(sums[0].max(), sums[1].max()) > 0.6 * sums[2].max()


@njit(cache=True, fastmath=True, error_model="numpy")
def _unrest(samples: Array, dc: complex, rising: float, falling: float) -> float:
    """The variance of the amplitude, from where the power first passes `rising` to where it last
    passes `falling`."""
    low, high, total, squares = 0, len(samples), 0.0, 0.0
    while low < high and abs(samples[low] - dc) ** 2 < rising:
        low += 1
    while high > low and abs(samples[high - 1] - dc) ** 2 < falling:
        high -= 1
    inside = samples[low + 2 : max(high - 2, 0)]
    for n in range(len(inside)):
        power = (inside[n].real - dc.real) ** 2 + (inside[n].imag - dc.imag) ** 2
        total, squares = total + np.sqrt(power), squares + power
    return squares / len(inside) - (total / len(inside)) ** 2 if len(inside) >= HOP // 2 else 1e300


@njit(cache=True)
def products(
    pairs: Array,
    first: Array,
    offsets: Array,
    rows: Array,
    tops: Array,
    spectra: Array,
    ends: Array,
    power: Array,
    floor: Array,
    gain: Array,
) -> Array:
    """Which boxes a stronger one made: harmonics that start and stop with it, clicks at its ends,
    and within it the chance peaks of its own spectrum."""
    made, last = np.zeros(len(first), np.bool_), first + offsets[1:] - offsets[:-1]
    for weak, strong in pairs:
        lead, lag = ends[weak, 0] - ends[strong, 0], ends[strong, 1] - ends[weak, 1]
        length, ratio = last[weak] - first[weak], tops[strong] / max(tops[weak], 1e-300)
        k, scale = spectra[weak].argmax(), gain[first[weak] // TILE]
        if ratio > CLICK and min(lead, lag) < 0:  # long windows spread a faint box past its ends
            before = power[max(first[weak], first[strong] - AROUND) : first[strong], k]
            after = power[last[strong] : min(last[weak], last[strong] + AROUND), k]
            count = len(before) + len(after)
            if before.sum() + after.sum() < (count + 4 * np.sqrt(count)) * floor[k] * scale:
                lead, lag = max(lead, 0), max(lag, 0)
        together = length > 2 * SLACK and max(abs(lead), abs(lag)) <= 2 * SLACK
        at_end = length <= 2 * SLACK and min(abs(lead), abs(lag)) <= SLACK
        made[weak] |= (together or at_end) and ratio > CLICK
        if min(lead, lag) < -SLACK or made[weak]:
            continue
        if length > 2 * SLACK and ratio > HARMONIC:
            made[weak] = _is_harmonic(power, first, offsets, rows, weak, strong, together, ratio)
        level, count, raised = max(spectra[weak, k] / 30, 2 * floor[k] * scale), 0, 0
        around = max(first[weak] - AROUND, first[strong]), min(last[weak] + AROUND, last[strong])
        for frame in range(around[0], around[1]):
            if not first[weak] <= frame < last[weak]:
                near = max(power[frame, k - 1], power[frame, k], power[frame, k + 1 - BINS])
                count, raised = count + 1, raised + (near > level)
        pedestal = count >= AROUND and raised > 0.75 * count and ratio > HARMONIC
        low = max(first[weak] + max(length - AROUND, 0) // 2, first[strong])
        high = min(low + AROUND, last[weak], last[strong])
        theirs = rows[offsets[strong] + low - first[strong] :][: max(high - low, 0)]
        made[weak] |= pedestal or _joined(power[low:], k, theirs, floor, scale)
    return made


@njit(cache=True)
def _is_harmonic(
    power: Array,
    first: Array,
    offsets: Array,
    rows: Array,
    weak: int,
    strong: int,
    together: bool,
    ratio: float,
) -> bool:
    """Whether one box keeps to a multiple of another's frequency. A pulse within a longer one may
    do so by chance, unless both sweep."""
    length, tones = offsets[weak + 1] - offsets[weak], np.empty((2, 2))
    for side, frame in enumerate((first[weak] + length // 3, first[weak] + 2 * length // 3)):
        for which, box in enumerate((strong, weak)):
            row = min(max(offsets[box] + frame - first[box], offsets[box]), offsets[box + 1] - 1)
            tones[side, which] = _tone(power[frame], rows[row])
    for order in (-1, 2, -2, 3, -3, 5, -7, 9, -11, 13):
        if order * order > 1.5 * ratio:  # not even a square wave has so strong a harmonic
            break
        matches = 0
        for source, tone in tones:
            error = (tone - order * source + BINS / 2) % BINS - BINS / 2
            matches += abs(error) < (1 + abs(order)) / 4
        if matches == 2 and (together or abs(order * (tones[1, 0] - tones[0, 0])) > 2):
            return True
    return False


@njit(cache=True)
def _tone(power: Array, bits: np.uint64) -> float:
    """The centroid of the highest peak among some bins, in bins from zero frequency."""
    top, most = 0, 0.0
    while bits:
        k, bits = np.int64(trailing_zeros(bits)), bits & (bits - _ONE)
        top, most = (k, float(power[k])) if power[k] > most else (top, most)  # type: ignore[assignment]
    below, above = power[top - 1], power[top + 1 - BINS]
    return top - BINS // 2 + (above - below) / (below + most + above) if most else np.nan


@njit(cache=True)
def _joined(power: Array, peak: int, theirs: Array, floor: Array, gain: float) -> bool:
    """Whether, over the frames of `theirs`, no valley lies between bin `peak` and those bins."""
    target, height = np.uint64(0), 0.0
    for frame, bits in enumerate(theirs):
        target, height = target | bits, height + power[frame, peak]
    for way in (-1, 1):
        k, low = peak, 0
        while target and low < (
            2 if len(theirs) > 2 * SLACK else 4
        ):  # few frames have chance nulls
            k, total = (k + way) % BINS, 0.0
            if target >> np.uint64(k) & _ONE:
                return True
            for frame in range(len(theirs)):
                total += power[frame, k] - 2 * floor[k] * gain
            low = low + 1 if total < height / VALLEY else 0
    return False
