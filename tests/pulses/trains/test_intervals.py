from dataclasses import replace

import numpy as np
import pytest

from pulseprint.pulses.trains.antenna import scan_period_s
from pulseprint.pulses.trains.intervals import measure_intervals
from tests.pulses.trains.descriptors import MS, RATE, US, beam_db, clock, heard, jittered, sent


def measured(time_s, lost=0.0, seed=0, **waveform):
    kept = np.random.default_rng(seed).random(len(time_s)) >= lost
    return measure_intervals(heard(sent(time_s[kept], **waveform), seed=seed)[0])


@pytest.mark.parametrize("lost", [0, 0.2, 0.5])
@pytest.mark.parametrize("seed", range(5))
def test_a_fixed_interval_shows_a_clock_one_part_in_a_million_off(lost, seed):
    found = measured(clock(MS * (1 + 1e-6)), lost, seed)
    assert found.kind == "fixed"
    assert found.mean_s / MS - 1 == pytest.approx(1e-6, abs=1e-7)
    assert (found.low_s, found.high_s) == pytest.approx((MS, MS), rel=1e-4)


def test_the_error_is_that_of_a_fitted_line():
    each = [measured(clock(MS), seed=seed) for seed in range(60)]
    theory = 2 / RATE / 10**1.5 * np.sqrt(12 / (60**3 - 60))
    assert np.median([found.error_s for found in each]) == pytest.approx(theory, rel=0.15)
    assert np.std([found.mean_s for found in each]) == pytest.approx(theory, rel=0.25)


@pytest.mark.parametrize("share", [1e-4, 0.005, 0.05, 0.3])
def test_the_error_covers_a_clock_that_wanders_or_jitters(share):
    each = [measured(jittered(MS, share, seed=seed), 0.05, seed) for seed in range(60)]
    assert {found.kind for found in each} == {"fixed" if share < 0.01 else "jittered"}
    scores = [(found.mean_s - MS) / found.error_s for found in each]
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.7


@pytest.mark.parametrize("lost", [0, 0.2])
@pytest.mark.parametrize(
    "levels",
    [
        (291, 339),
        (200, 260, 230),
        (100, 200),
        (500, 500, 520),
        (20, 30, 950),
        tuple(range(900, 1060, 10)),
    ],
)
def test_a_stagger_gives_its_levels_in_order(levels, lost):
    found = measured(clock(*np.multiply(levels, US), count=203), lost)
    assert found.kind == "staggered"
    turns = [np.roll(levels, at) * US for at in range(len(levels))]
    assert any(found.levels_s == pytest.approx(tuple(turn), rel=1e-3) for turn in turns)
    assert found.mean_s == pytest.approx(np.mean(levels) * US, rel=1e-7)


def test_the_clock_of_a_keyed_transmitter_does_not_depend_on_its_data():
    for ones in (0.3, 0.7):
        bits = np.random.default_rng(1).random(150) < ones
        found = measured(np.cumsum(np.where(bits, 4.5 * MS, 2.5 * MS)), width_s=0.5 * MS)
        assert found.levels_s == pytest.approx((2.5 * MS, 4.5 * MS), rel=1e-6)
        assert found.clock_s == pytest.approx(2.5 * MS, rel=1e-6)


def test_a_frame_of_several_widths_is_timed_by_its_frames():
    starts = clock(MS)
    frame = [
        sent(starts, 0.3 * US),
        sent(starts + 30 * US, 5 * US),
        sent(starts + 150 * US, 40 * US),
    ]
    found = measure_intervals(heard(*frame)[0])
    assert (found.kind, found.mean_s) == ("fixed", pytest.approx(MS, rel=1e-6))


def test_random_arrivals_give_their_mean_without_a_long_silence():
    intervals = np.random.default_rng(0).exponential(MS, 400)
    found = measured(np.cumsum(np.insert(intervals, 200, 5.0)))
    assert (found.kind, found.mean_s) == ("irregular", pytest.approx(intervals.mean(), rel=0.05))
    assert np.isnan([found.low_s, found.high_s, found.clock_s]).all()


@pytest.mark.parametrize("levels", [(950, 1050, 1010), (900, 1100, 970, 1040, 1130)])
def test_a_stagger_shows_in_eight_pulses(levels):
    found = measured(clock(*np.multiply(levels, US), count=8))
    assert found.kind == "staggered"
    assert found.levels_s == pytest.approx(tuple(np.multiply(levels, US)), rel=1e-4)


def test_jitter_is_claimed_only_once_a_long_stagger_would_have_repeated():
    assert measured(clock(*np.arange(900, 1060, 10) * US, count=17)).kind == ""
    assert measured(jittered(MS, 0.1, 17)).kind == ""
    assert measured(jittered(MS, 0.1, 19)).kind == "jittered"


def test_few_pulses_claim_little():
    assert np.isnan(measured(clock(MS, count=1)).mean_s)
    found = measured(clock(MS, count=2))
    assert (found.kind, found.mean_s) == ("", pytest.approx(MS, rel=1e-4))
    pulses = heard(sent(clock(MS)))[0]
    assert np.isnan(measure_intervals(replace(pulses, capture=np.arange(60))).mean_s)


def test_an_antenna_shows_its_period_after_two_passes():
    time_s = clock(MS, count=8000)
    gain_db = beam_db(time_s, 2.4)
    seen = gain_db > -35
    assert scan_period_s(time_s[seen], gain_db[seen]) == pytest.approx(2.4, rel=1e-3)
    assert np.isnan(scan_period_s(time_s[:2000], gain_db[:2000]))
    keyed = time_s[time_s % 2 < 0.03]
    assert np.isnan(scan_period_s(keyed, np.random.default_rng(0).normal(0, 0.3, len(keyed))))
