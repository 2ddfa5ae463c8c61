"""Sorts interleaved pulses into trains by their descriptors, and reports on each train.

A train is one mode of one emitter. Whether two trains share an emitter is for the fingerprint.
"""

from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.timing import in_holes, is_regular, periodic_sequence, rank, without_holes

MOST_TRAINS = 64
VALLEY = 7.0  # how much sparser than both of its sides a cut must be
OUTLYING = 6.0  # spreads from a train's median
WIDTH, FREQUENCY, SWEEP, AMPLITUDE = range(4)
REPORT_COLUMNS = (
    "pri_low_s",
    "pri_high_s",
    "frequency_low_hz",
    "frequency_high_hz",
    "width_low_s",
    "width_high_s",
    "amplitude_db",
)


@dataclass(frozen=True)
class Trains:
    """A row a pulse. `train` counts from 0, and `time` runs through one channel after another.

    A pulse that is not `typical`, such as two that collide, counts for its train and no more.
    """

    train: IntArray
    typical: BoolArray
    time: FloatArray

    def times(self, members: BoolArray) -> FloatArray:
        return np.sort(self.time[members])


def separate(pulses: Descriptors, sample_rate_hz: float) -> Trains:
    """Split at the valleys of width, frequency and sweep, and then by amplitude and timing."""
    time = pulses.start + pulses.channel * 2.0 * pulses.stop.max(initial=0)
    values, errors = _coordinates(pulses, sample_rate_hz)
    pending: list[IntArray] = (
        [np.flatnonzero(~pulses.partial | pulses.partial.all())] if len(pulses) else []
    )
    groups: list[IntArray] = []
    while pending:
        members = pending.pop()
        side = None
        if len(groups) + len(pending) < MOST_TRAINS:
            side = _split(values[members], errors[members], time[members])
        if side is None:
            groups.append(members)
        else:
            pending += [members[side], members[~side]]

    cores = [members[~_outlying(values[members], errors[members])] for members in groups]
    cores = _without_collisions(sorted(cores, key=len, reverse=True), pulses, time)
    train = np.full(len(pulses), -1)
    for number, members in enumerate(cores):
        train[members] = number
    typical = train >= 0
    if not typical.all():
        _place_strays(train, typical, cores, pulses, values, time)
    return Trains(train, typical, time)


def signal_report(pulses: Descriptors, typical: BoolArray) -> dict[str, float]:
    """The `REPORT_COLUMNS` of one emitter's pulses. Frequencies are those of pulse centres."""
    unbroken = (np.diff(pulses.channel) == 0) & (np.diff(pulses.capture) == 0)
    intervals = without_holes(np.diff(pulses.toa_s)[unbroken])
    report = [
        rank(values, share) if len(values) else np.nan
        for values in (intervals, pulses.frequency_hz[typical], pulses.width_s[typical])
        for share in (0.01, 0.99)
    ]
    return dict(
        zip(REPORT_COLUMNS, [*report, rank(pulses.amplitude_db[typical], 0.5)], strict=True)
    )


def _coordinates(pulses: Descriptors, sample_rate_hz: float) -> tuple[FloatArray, FloatArray]:
    """Shape (pulses, 4): what tells trains apart, and roughly how well each is measured."""
    width, bandwidth, snr = pulses.width_s, pulses.bandwidth_hz, 10 ** (pulses.snr_db / 10)
    swept = np.char.startswith(pulses.modulation, "lfm")
    lawful = swept | (pulses.modulation == "none")
    edge = (0.4 + 8 / snr) / sample_rate_hz + width * np.where(lawful, 0.002, 0.01)
    cycles = 0.02 + 1 / np.sqrt(snr * width * sample_rate_hz)
    frequency = cycles / width + bandwidth * np.where(lawful, edge / width, 0.05)
    sweep = np.where(pulses.modulation == "lfm_down", -bandwidth, bandwidth)
    values = [width, pulses.frequency_hz, sweep, pulses.amplitude_db]
    errors = [edge, frequency, 3 * frequency + 0.3 / width, np.full(len(pulses), 0.4)]
    return np.column_stack(values), np.column_stack(errors)


def _split(values: FloatArray, errors: FloatArray, time: FloatArray) -> BoolArray | None:
    """One side of the clearest division of these pulses, if they have any."""
    if len(time) < 6:
        return None
    regular = is_regular(time)
    axes = (WIDTH, FREQUENCY, SWEEP) if regular else (WIDTH, FREQUENCY, SWEEP, AMPLITUDE)
    depth, cut, axis = max((*_valley(values[:, axis], errors[:, axis]), axis) for axis in axes)
    if depth > VALLEY:
        return values[:, axis] < cut
    side = None if regular else periodic_sequence(time, 2 + 0.002 * rank(np.diff(time), 0.9))
    return side if side is not None and 3 <= side.sum() <= len(side) - 3 else None


def _valley(values: FloatArray, errors: FloatArray) -> tuple[float, float]:
    """The depth and place of the sparsest stretch that has a dense one on each side."""
    order = np.argsort(values)
    ordered, k = values[order], max(2, int(np.sqrt(len(values)) / 3))
    spans = ordered[k:] - ordered[:-k]
    dense = spans + 0.2 * (errors[order[k:]] + errors[order[:-k]])
    left, right = np.minimum.accumulate(dense), np.minimum.accumulate(dense[::-1])[::-1]
    # Stretches of k - 1 steps, between a dense stretch that ends and one that begins there.
    sparse = ordered[2 * k - 1 : -k] - ordered[k : 1 - 2 * k]
    depths = sparse / np.maximum(left[: len(sparse)], right[2 * k - 1 :])
    if not len(depths):
        return 0.0, 0.0
    stretch = ordered[k + depths.argmax() :][:k]
    return float(depths.max()), float(stretch[np.diff(stretch).argmax() + 1])


def _outlying(values: FloatArray, errors: FloatArray) -> BoolArray:
    distance = np.abs(values - np.sort(values, axis=0)[len(values) // 2])[:, :AMPLITUDE]
    spread = np.sort(distance, axis=0)[3 * len(values) // 4]
    error = np.sort(errors[:, :AMPLITUDE], axis=0)[len(values) // 2]
    outlying = np.any(distance > OUTLYING * (spread + error / 2), axis=1)
    return outlying & ~outlying.all()


def _without_collisions(
    cores: list[IntArray], pulses: Descriptors, time: FloatArray
) -> list[IntArray]:
    """Drop the groups of shapeless pulses that lie where larger trains miss theirs."""
    kept = cores[:1]
    for members in cores[1:]:
        missing = np.sum([in_holes(time[members], time[other], 20) for other in kept], axis=0)
        shapeless = np.isin(pulses.modulation[members], ("other", "fm", "bpsk"))
        holes = missing >= (2 if len(members) > 0.3 * len(kept[0]) else 1)
        if min(holes.mean(), shapeless.mean()) < 0.5:
            kept.append(members)
    return kept


def _place_strays(
    train: IntArray,
    typical: BoolArray,
    cores: list[IntArray],
    pulses: Descriptors,
    values: FloatArray,
    time: FloatArray,
) -> None:
    """Give each pulse of no train to the nearest, or let a clean one start a train of its own."""
    strays = np.flatnonzero(~typical)

    def distance(members: IntArray) -> FloatArray:
        centre = np.median(values[members], axis=0)
        band = np.abs(centre[SWEEP]) + 1 / centre[WIDTH]
        detuning = np.abs(values[strays, FREQUENCY] - centre[FREQUENCY]) / band
        return detuning + 2 * np.abs(np.log(values[strays, WIDTH] / centre[WIDTH]))

    holes = np.array([in_holes(time[strays], time[members]) for members in cores])
    distances = np.array([distance(members) for members in cores])
    train[strays] = np.argmin(np.minimum(distances, 3) + 0.01 * distances - 3 * holes, axis=0)
    clean = ~pulses.partial[strays] & (pulses.modulation[strays] != "other")
    apart = clean & ~holes.any(axis=0) & (distances.min(axis=0) > 1)
    for number in range(len(cores), MOST_TRAINS):
        if not apart.any():
            break
        alike = apart & (distance(strays[apart][:1]) < 0.3)
        train[strays[alike]], typical[strays[alike]] = number, True
        apart &= ~alike
