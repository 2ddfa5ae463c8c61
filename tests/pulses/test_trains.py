import numpy as np
import pytest

from pulseprint.pulses.collisions import resolve
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.timing import are_independent, fill_each_other
from pulseprint.pulses.trains import separate, signal_report
from tests.pulses.signals import RATE, chirp, described, noise, train

LENGTH = 150_000


def arrivals(*intervals, first=300):
    starts = first + np.cumsum(np.resize(intervals, 200))
    return starts[starts < LENGTH - 1000]


@pytest.mark.parametrize(
    "shapes",
    [
        (chirp(100, 0.1, 0.1), chirp(200, 0.1, 0.1), chirp(150, 0.1, 0.1)),
        (chirp(100, 0.1), chirp(100, 0.12), chirp(100, -0.2)),
        (chirp(100, 0, 0.1), chirp(100, 0, -0.1), chirp(100, 0, 0.2)),
        (chirp(30, 0, 0.2),) * 3,
    ],
    ids=["width", "frequency", "sweep", "timing alone"],
)
def test_interleaved_trains_come_apart(shapes):
    starts = [arrivals(3001), arrivals(3733, first=900), arrivals(4100, 4900, first=50)]
    samples = noise(LENGTH) + sum(map(train, [LENGTH] * 3, starts, shapes, [20] * 3))
    recording = Recording.from_samples(samples, RATE)
    pulses = extract(recording).descriptors
    pulses, trains, _ = resolve(recording, pulses, separate(pulses, RATE))
    assert trains.train.max() == 2
    for own in starts:
        hits = np.abs(pulses.start[:, None] - own).min(axis=1) <= 2
        assert np.bincount(trains.train[hits]).max() >= 0.95 * len(own)


def test_pulses_that_collide_are_recovered():
    long, short = arrivals(4000), arrivals(4030, first=50)
    samples = train(LENGTH, long, chirp(300, 0, 0.1), 20) + train(LENGTH, short, chirp(120), 20)
    recording = Recording.from_samples(samples + noise(LENGTH), RATE)
    detected = extract(recording).descriptors
    pulses, trains, moved = resolve(recording, detected, separate(detected, RATE))
    assert len(detected) < len(long) + len(short) - 10
    for starts, width in ((long, 300), (short, 120)):
        own = np.abs(pulses.stop - pulses.start - width) < 3
        np.testing.assert_allclose(pulses.start[own], starts, atol=8)
        assert len(set(trains.train[own])) == 1
    np.testing.assert_array_equal(pulses.start[moved[moved >= 0]], detected.start[moved >= 0])


def test_the_report_of_a_stagger_ignores_a_lost_pulse():
    starts = np.delete(arrivals(2000, 2600, 2300), 9)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, chirp(100, 0.1), 30))
    report = signal_report(pulses, separate(pulses, RATE).typical)
    expected = [2000 / RATE, 2600 / RATE, 0.1 * RATE, 0.1 * RATE, 100 / RATE, 100 / RATE, 30]
    assert list(report.values()) == pytest.approx(expected, rel=0.003)


def test_only_trains_that_slide_past_each_other_are_independent():
    clock = np.arange(60) * 100.0
    assert are_independent(clock, np.arange(50) * 117.0 + 5)
    assert are_independent(100 * clock[:10], 102 * clock[:10] + 4000)
    assert not are_independent(clock[:30], clock[30:])
    assert not are_independent(clock[::5], clock[1::5])
    hops = np.random.default_rng(0).random(60) < 0.5
    assert not are_independent(clock[hops], clock[~hops])
    assert fill_each_other(clock[hops], clock[~hops])
    assert not fill_each_other(clock[::2], clock[1::2])
