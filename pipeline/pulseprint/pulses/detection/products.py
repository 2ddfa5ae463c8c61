"""Which boxes are no signal of their own, but a part or a product of another's."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from pulseprint.files.arrays import Array, ComplexArray, FloatArray
from pulseprint.files.compiling import njit
from pulseprint.pulses.detection.boxes import SLACK, Boxes, boxes_of, link
from pulseprint.pulses.detection.floor import TILE, Floor
from pulseprint.pulses.detection.spectrogram import BINS, HOP

AROUND = 16  # frames that a test looks at, on a side: their mean power is known to 1 dB
HARMONIC = 6.3  # a harmonic is this much weaker at least: a square wave's 9.5 dB, less 1.5 dB
CLICK = 50  # the same for the splatter of an edge: 17 dB
VALLEY = 16  # how far the power falls between two signals, at least: 12 dB
HANDOVER = 1.6  # the most by which keying varies the power of its tones; two signals double it
NEAR = 12  # bins: twice the spacing at which two signals are told apart
_ONE = np.uint64(1)


def find_boxes(
    active: Array, power: FloatArray, floor: Floor, samples: ComplexArray, dc: complex
) -> Boxes:
    """The connected parts of `active` in order of time: a box a signal, and none for a product."""
    frames, runs, labels = link(active)
    boxes = boxes_of(frames, runs, labels, power, floor)
    roots = _wholes(boxes, power, samples, dc, float(floor.spectrum.mean()))
    if np.any(roots != np.arange(len(roots))):
        labels = np.unique(roots, return_inverse=True)[1][labels]
        boxes = boxes_of(frames, runs, labels, power, floor)
    own = ~_products(boxes, power, floor.spectrum, floor.gain)
    if own.all():
        return boxes
    kept = own[labels]
    return boxes_of(frames[kept], runs[kept], np.cumsum(own)[labels[kept]] - 1, power, floor)


@njit(cache=True)
def _pairs_at_once(boxes: Boxes) -> list[tuple[int, int]]:
    """The boxes that share a frame, or nearly, as (weaker, stronger)."""
    pairs = [(0, 0)][:0]
    for early in range(len(boxes.first)):
        for late in range(early + 1, len(boxes.first)):
            if boxes.first[late] > boxes.last[early] + SLACK:
                break
            pairs.append((early, late) if boxes.power[early] < boxes.power[late] else (late, early))
    return pairs


@njit(cache=True)
def _bins(boxes: Boxes, box: int, start: int, stop: int, margin: int) -> np.uint64:
    """All the bins that a box holds in frames `start:stop`, with `margin` more on each side."""
    bits, first = np.uint64(0), boxes.first[box]
    for frame in range(max(start, first), min(stop, boxes.last[box])):
        bits |= boxes.rows[boxes.offsets[box] + frame - first]
    for _ in range(margin):
        bits |= bits << _ONE | bits >> _ONE
    return bits


@njit(cache=True, error_model="numpy")
def _wholes(boxes: Boxes, power: Array, samples: Array, dc: complex, noise: float) -> Array:
    """For each box, the first of those that are parts of the same signal.

    A signal that hops or is keyed keeps its amplitude, where two would beat or leave a gap. Parts
    too weak to show that are joined if they are alike and near. A third signal would make the
    samples beat too, so beside one the test is made on the power in the parts' own bins.
    """
    first, last, tops = boxes.first, boxes.last, boxes.power
    roots = np.arange(len(first))
    for weak, strong in _pairs_at_once(boxes):
        late = max(first[weak], first[strong])
        start, stop = late - 1, min(last[weak], last[strong], late + AROUND)
        beat = tops[weak] / 2 * max(stop - start - 4, 1) / max(stop - start, 1)
        a, b = [_bins(boxes, box, start - 1, stop + 1, 3) for box in (weak, strong)]
        begins = abs(first[weak] - first[strong]) <= 2 * SLACK
        finishes = abs(last[weak] - last[strong]) <= 2 * SLACK
        frames = slice(max(start, 0), max(stop, late) + 1)
        if beat < noise:
            a = _bins(boxes, weak, min(late, last[weak] - 1), late + 1, NEAR)
            b = _bins(boxes, strong, min(late, last[strong] - 1), late + 1, 0)
            one = a & b > 0 and tops[strong] < max(HARMONIC * tops[weak], noise)
        elif (boxes.active[frames] & ~(a | b)).any():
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
def _products(boxes: Boxes, power: Array, floor: Array, gain: Array) -> Array:
    """Which boxes a stronger one made: harmonics that start and stop with it, clicks at its ends,
    and within it the chance peaks of its own spectrum. A sweep's high harmonics cross and break
    up, so within a box that has one harmonic, all that is faint counts as another."""
    first, last, ends = boxes.first, boxes.last, boxes.ends
    made, distorted = np.zeros((2, len(first)), np.bool_)
    faint = [(0, 0)][:0]
    for weak, strong in _pairs_at_once(boxes):
        lead, lag = ends[weak, 0] - ends[strong, 0], ends[strong, 1] - ends[weak, 1]
        ratio = boxes.power[strong] / max(boxes.power[weak], 1e-300)
        k, scale = boxes.spectrum[weak].argmax(), gain[first[weak] // TILE]
        if ratio > CLICK and min(lead, lag) < 0:  # long windows spread a faint box past its ends
            before = power[max(first[weak], first[strong] - AROUND) : first[strong], k]
            after = power[last[strong] : min(last[weak], last[strong] + AROUND), k]
            count = len(before) + len(after)
            if before.sum() + after.sum() < (count + 4 * np.sqrt(count)) * floor[k] * scale:
                lead, lag = max(lead, 0), max(lag, 0)
        lasting = last[weak] - first[weak] > 2 * SLACK
        together = lasting and max(abs(lead), abs(lag)) <= 2 * SLACK
        at_end = not lasting and min(abs(lead), abs(lag)) <= SLACK
        made[weak] |= (together or at_end) and ratio > CLICK
        if min(lead, lag) < -SLACK:
            continue
        if ratio > HARMONIC and lasting and _is_harmonic(boxes, power, weak, strong, together):
            made[weak] = distorted[strong] = True
        elif ratio > HARMONIC and _on_pedestal(boxes, power, weak, strong, k, floor[k] * scale):
            made[weak] = True
        else:
            made[weak] |= _no_valley(boxes, power, weak, strong, k, floor * scale)
        if ratio > CLICK:
            faint.append((weak, strong))
    for weak, strong in faint:
        made[weak] |= distorted[strong]
    return made


@njit(cache=True)
def _on_pedestal(boxes: Boxes, power: Array, weak: int, strong: int, k: int, noise: float) -> bool:
    """Whether the weaker box's peak, bin `k`, is raised before and after it too."""
    first, last = boxes.first[weak], boxes.last[weak]
    low, high = max(first - AROUND, boxes.first[strong]), min(last + AROUND, boxes.last[strong])
    level, count, raised = max(boxes.spectrum[weak, k] / 30, 2 * noise), 0, 0
    for frame in range(low, high):
        if not first <= frame < last:
            near = max(power[frame, k - 1], power[frame, k], power[frame, k + 1 - BINS])
            count, raised = count + 1, raised + (near > level)
    return count >= AROUND and raised > 0.75 * count


@njit(cache=True)
def _is_harmonic(boxes: Boxes, power: Array, weak: int, strong: int, together: bool) -> bool:
    """Whether one box keeps to a multiple of another's frequency. A pulse within a longer one may
    do so by chance, unless both sweep."""
    length, tones = boxes.last[weak] - boxes.first[weak], np.empty((2, 2))
    for side in range(2):
        frame = boxes.first[weak] + (side + 1) * length // 3
        for which, box in enumerate((strong, weak)):
            nearest = min(max(frame, boxes.first[box]), boxes.last[box] - 1)
            tones[side, which] = _tone(power[frame], _bins(boxes, box, nearest, nearest + 1, 0))
    for order in (-1, 2, -2, 3, -3, 5, -7, 9, -11, 13):
        if order**2 * boxes.power[weak] > 1.5 * boxes.power[strong]:
            break  # not even a square wave has so strong a harmonic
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
        k, bits = int(np.int64(trailing_zeros(bits))), bits & (bits - _ONE)
        top, most = (k, float(power[k])) if power[k] > most else (top, most)
    below, above = power[top - 1], power[top + 1 - BINS]
    return top - BINS // 2 + (above - below) / (below + most + above) if most else np.nan


@njit(cache=True)
def _no_valley(boxes: Boxes, power: Array, weak: int, strong: int, peak: int, floor: Array) -> bool:
    """Whether, amid the weaker box, the power stays up from its `peak` to the other's bins."""
    start = boxes.first[weak] + max(boxes.last[weak] - boxes.first[weak] - AROUND, 0) // 2
    start = max(start, boxes.first[strong])
    stop = max(min(start + AROUND, boxes.last[weak], boxes.last[strong]), start)
    target, height = _bins(boxes, strong, start, stop, 0), power[start:stop, peak].sum()
    wide = 2 if stop - start > 2 * SLACK else 4  # bins of a valley; few frames have chance nulls
    for way in (-1, 1):
        k, low = peak, 0
        while target and low < wide:
            k = (k + way) % BINS
            if target >> np.uint64(k) & _ONE:
                return True
            excess = power[start:stop, k].sum() - 2 * floor[k] * (stop - start)
            low = low + 1 if excess < height / VALLEY else 0
    return False
