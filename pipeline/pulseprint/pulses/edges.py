"""From the cells that hold energy to pulses, with edges at half their amplitude."""

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.floor import CELL
from pulseprint.pulses.runs import (
    indices_of,
    join_runs,
    offsets_of,
    reduce_runs,
    running_sum,
    runs_of,
)

CLEAR = 6.0  # the power over noise from which single cells tell on from off
GAP_EVIDENCE = 14.0  # the log likelihood ratio that parts two pulses
FADE = 1 / 28  # a dip that keeps this share of the power is within a pulse
EDGE_DEPTH = 256


def surroundings(cells: FloatArray, active: BoolArray, noise: float) -> tuple[IntArray, BoolArray]:
    """The cells in which edges may lie, and which of them are near their pulse's top.

    `noise` is the mean of `cells` between pulses. Keeping the top alone parts pulses that stand on
    a pedestal, such as a carrier that leaks between them.
    """
    members = np.flatnonzero(active)
    starts, stops = join_runs(members, members + 1, np.diff(members) == 1)
    power, firsts = cells[members].astype(float) / noise, offsets_of(stops - starts)[:-1]
    tops = np.add.reduceat(power * power, firsts) / np.add.reduceat(power, firsts)
    high = power >= np.repeat(np.where(tops > CLEAR, np.maximum(tops / 2.5, 3), 0), stops - starts)

    margins = 3 + np.minimum((stops - starts) // 4, 64) + (48 / np.maximum(tops, 1)).astype(int)
    lows = np.minimum.accumulate(np.maximum(starts - margins, 0)[::-1])[::-1]
    highs = np.maximum.accumulate(np.minimum(stops + margins, len(cells)))
    near = indices_of(*join_runs(lows, highs, lows[1:] <= highs[:-1]))
    on = np.zeros(len(near), bool)
    on[near.searchsorted(members)] = high
    return near, on


def find_edges(
    power: FloatArray, position: IntArray, on: BoolArray, memory: float
) -> tuple[IntArray, IntArray]:
    """The pulses in `power`, which is over noise and holds the samples of some cells only.

    `position` gives each cell's place in the recording, and `on` the first guess at the pulses.
    The starts and stops that come back index `power`.
    """
    energy, amplitude = running_sum(power), running_sum(np.sqrt(power))
    breaks = CELL * np.concatenate([[0], np.flatnonzero(np.diff(position) > 1) + 1, [len(on)]])
    starts, stops = (CELL * bounds for bounds in runs_of(on))
    pieces = (starts + stops) // 2
    for _ in range(8):
        middles = (stops[:-1] + starts[1:]) // 2
        lows = np.maximum(np.append(0, middles), breaks[breaks.searchsorted(starts, "right") - 1])
        highs = np.minimum(np.append(middles, len(power)), breaks[breaks.searchsorted(stops)])
        half = np.sqrt(np.maximum(_mean(energy, starts, stops) - 1, 0.5) / 4 + 0.95)
        depth = EDGE_DEPTH + (stops - starts) // 8
        last = starts, stops
        starts = _extreme(amplitude, half, lows, np.minimum(starts + depth, stops), np.minimum)
        inner = np.maximum(stops - depth, starts + 1)
        stops = _extreme(amplitude, half, inner, highs + 1, np.maximum)
        moved = np.abs(starts - last[0]) + np.abs(stops - last[1]) > (stops - starts) / 8

        skipped = CELL * (position[starts[1:] // CELL] - position[(stops[:-1] - 1) // CELL])
        skipped -= CELL * (starts[1:] // CELL - (stops[:-1] - 1) // CELL)
        joined = _false_gaps(energy, starts, stops, skipped, memory)
        joined |= _deep_fades(energy, amplitude, starts, stops, skipped, pieces)
        starts, stops = join_runs(starts, stops, joined)
        if not joined.any() and not moved.any():
            break
    return starts, stops


def _mean(sums: FloatArray, starts: IntArray, stops: IntArray) -> FloatArray:
    return (sums[stops] - sums[starts]) / np.maximum(stops - starts, 1)


def _extreme(
    amplitude: FloatArray, half: FloatArray, lows: IntArray, highs: IntArray, operation: np.ufunc
) -> IntArray:
    """The likeliest step through `half` in each range: where the sum of the excess turns."""
    at, offsets = indices_of(lows, highs), offsets_of(highs - lows)
    excess = amplitude[at] - at * np.repeat(half, highs - lows)
    best = reduce_runs(operation, excess, offsets[:-1], offsets[1:])
    matches = np.flatnonzero(excess == np.repeat(best, highs - lows))
    return at[matches[matches.searchsorted(offsets[:-1])]]


def _false_gaps(
    energy: FloatArray, starts: IntArray, stops: IntArray, skipped: IntArray, memory: float
) -> BoolArray:
    """Which gaps lie within one pulse: chance dips of a weak one, and fades of a modulated one.

    A gap has `skipped` more samples, all noise, than `energy` holds.
    """
    levels, widths = _mean(energy, starts, stops), stops - starts
    weaker, stronger = np.minimum(levels[:-1], levels[1:]), np.maximum(levels[:-1], levels[1:])
    lows, highs = stops[:-1], starts[1:]
    length = np.maximum(highs - lows + skipped, 1)
    whole = (energy[highs] - energy[lows] + skipped) / length
    quarter = (highs - lows) // 4
    middle = np.where(skipped > 0, 1, _mean(energy, lows + quarter, highs - quarter))

    root = np.sqrt(np.minimum(whole, middle))
    evidence = length / memory * ((np.sqrt(weaker) - root) ** 2 - np.maximum(root - 1, 0) ** 2)
    chance = 1 + 4 * np.sqrt(memory / length)
    sloping = (whole - middle > FADE * stronger / 2) | (length < 32 * memory)
    shallow = middle > 1.4 * chance + weaker / 8
    fades = shallow | (sloping & (whole > chance + FADE * stronger))
    close = length < 4 * np.maximum(widths[:-1], widths[1:]) + 16 * memory
    # The shorter a gap beside its neighbours, the more chances they had to dip that far.
    brief = np.where(length < np.minimum(widths[:-1], widths[1:]) / 3, 3, 1)
    chances = np.maximum(widths[:-1], widths[1:]) / (10 * length) * (stronger < 8 * weaker)
    needed = GAP_EVIDENCE * np.clip(chances, brief, 10)
    return (length < CELL) | (close & (fades | (evidence < needed)))


def _deep_fades(
    energy: FloatArray,
    amplitude: FloatArray,
    starts: IntArray,
    stops: IntArray,
    skipped: IntArray,
    pieces: IntArray,
) -> BoolArray:
    """Which gaps a burst that keeps fading would make: it now and then sinks into the noise.

    `pieces` holds the middle of each stretch between dips.
    """
    levels, widths = _mean(energy, starts, stops), stops - starts
    fluctuating = levels - _mean(amplitude, starts, stops) ** 2 > 0.5 + levels / 40
    count = pieces.searchsorted(stops) - pieces.searchsorted(starts)
    reach = np.minimum(2 * widths / np.maximum(count, 1), widths / 12) * (fluctuating & (count > 5))
    alike = np.maximum(levels[:-1], levels[1:]) < 8 * np.minimum(levels[:-1], levels[1:])
    return alike & (starts[1:] - stops[:-1] + skipped < np.maximum(reach[:-1], reach[1:]))
