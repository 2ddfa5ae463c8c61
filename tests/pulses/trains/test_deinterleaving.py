import numpy as np
import pytest

from pulseprint.pulses.trains.deinterleaving import deinterleave
from pulseprint.pulses.trains.report import signal_report
from tests.pulses.trains.descriptors import MHZ, MS, US, beam_db, clock, heard, jittered, sent

THREE = (
    clock(0.6 * MS, count=100),
    clock(0.747 * MS, count=80),
    clock(0.823 * MS, 0.991 * MS, count=66),
)
STAGGER = np.array([0.95, 1.02, 1.05, 0.98]) * MS


def assert_sources(*trains, seed=0, share=1.0):
    """Each of `trains` is one source."""
    pulses, truth = heard(*trains, seed=seed)
    found = deinterleave(pulses)
    assert found.source.max() + 1 == len(trains)
    table = np.histogram2d(truth, found.source, len(trains))[0]
    assert len(set(table.argmax(axis=1))) == len(trains)
    assert table.max(axis=1).sum() >= share * len(truth)
    assert not found.echo.any()
    return found


@pytest.mark.parametrize(
    "waveforms",
    [
        [{"width_s": width * US} for width in (1, 1.5, 2)],
        [{"carrier_hz": carrier * MHZ} for carrier in (0, 1, -9)],
        [{"width_s": 5 * US, "sweep_hz": sweep * MHZ} for sweep in (5, -5, 10)],
        [{"snr_db": snr} for snr in (20, 30, 40)],
        [{}] * 3,
    ],
    ids=["width", "carrier", "sweep", "amplitude", "timing alone"],
)
def test_interleaved_trains_come_apart(waveforms):
    trains = [sent(times, **each) for times, each in zip(THREE, waveforms, strict=True)]
    assert assert_sources(*trains, share=0.97).concurrent(0, 1)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("timing", ["fixed", "staggered", "jittered"])
def test_two_radars_of_one_model_are_two_sources(timing, seed):
    first, second = {
        "fixed": (clock(MS, count=40),) * 2,
        "staggered": (clock(*STAGGER, count=40), clock(*np.roll(STAGGER, seed), count=40)),
        "jittered": (jittered(MS, 0.05, 40, seed), jittered(MS, 0.05, 40, seed + 99)),
    }[timing]
    second = second * (1 + 3e-6) + (0.05 + 0.1 * seed) * MS
    assert_sources(sent(first), sent(second, carrier_hz=20 * MHZ), seed=seed)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("count", [20, 300])
@pytest.mark.parametrize(
    "hops", ["random", "anywhere", "cyclic", "batches", "half heard", "jittered, half heard"]
)
def test_a_hopper_is_one_source(hops, count, seed):
    rng = np.random.default_rng(seed)
    channels = {
        "anywhere": rng.uniform(0, 8, count),
        "cyclic": np.arange(count) % 4,
        "batches": np.arange(count) // 5 % 8,
    }.get(hops, rng.integers(8, size=count))
    times = (
        jittered(MS, 0.1, count, seed)
        if hops not in ("cyclic", "batches", "half heard")
        else clock(MS, count=count)
    )
    hopper = sent(times, carrier_hz=4 * MHZ * channels)
    hopper = hopper[channels < 5] if "heard" in hops else hopper
    assert_sources(hopper, seed=seed)
    assert_sources(hopper, sent(clock(0.77 * MS, count=count), 3 * US, 9 * MHZ), seed=seed)


def two_hoppers(seed, interval_s, share, apart_db=0, apart_hz=0):
    rng = np.random.default_rng(seed)
    times = jittered(MS, share, 150, seed), jittered(interval_s, share, 150, seed + 99) + 0.4 * MS
    carriers_hz = 4 * MHZ * rng.integers(6, size=(2, 150)) + [[0], [apart_hz]]
    return sent(times[0], US, carriers_hz[0]), sent(times[1], US, carriers_hz[1], 30 + apart_db)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("clue", [(0.05, 8, 0), (0.05, 0, 28 * MHZ), (0, 0, 0)], ids=str)
def test_two_hoppers_of_one_width_part_by_amplitude_band_or_period(clue, seed):
    assert_sources(*two_hoppers(seed, 0.93 * MS, *clue), seed=seed, share=0.97)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("interval_s", "share"), [(MS, 0.02), (MS, 0.1), (0.93 * MS, 0.1)])
def test_two_hoppers_that_nothing_parts_are_one_row_that_says_so(interval_s, share, seed):
    pulses = heard(*two_hoppers(seed, interval_s, share), seed=seed)[0]
    found = deinterleave(pulses)
    row = signal_report(pulses, found, found.source == 0)
    assert (row["pulses"], row["pri_kind"]) == (300, "irregular")
    assert "several radars" in row["reason"] and np.isnan(row["pri_low_s"])


def test_long_pulses_show_two_clocks_a_millionth_apart():
    times = clock(MS, count=40)
    assert_sources(sent(times, 100 * US), sent(times * (1 + 1e-6) + 0.3 * MS, 100 * US, 9 * MHZ))


def test_a_radar_at_half_anothers_rate_is_no_frame():
    assert_sources(sent(clock(MS)), sent(clock(2 * MS, count=30) + 0.3 * MS, 3 * US, 9 * MHZ))


def test_a_frame_is_one_source_beside_another_radar():
    starts = jittered(MS, 0.1)
    frame = [
        sent(starts, 0.3 * US, -8 * MHZ, 20),
        sent(starts + 30 * US, 5 * US, 0, 30, 5 * MHZ),
        sent(starts + 150 * US, 40 * US, 0, 25, 5 * MHZ),
    ]
    assert_sources(np.vstack(frame), sent(clock(0.9 * MS), US, 15 * MHZ))


def test_a_group_of_equal_pulses_is_one_source():
    assert_sources(sent(np.add.outer(jittered(MS, 0.2), [0, 12 * US]).ravel()))


@pytest.mark.parametrize("seed", range(5))
def test_a_turning_antenna_is_one_source_though_its_main_lobe_clips(seed):
    times = jittered(MS, 0.05, 6000, seed)
    snr_db = 60 + beam_db(times, 2.4)
    width_s = np.where(snr_db > 50, 1.3 * US, US)
    pulses = heard(sent(times, width_s, 0, np.minimum(snr_db, 50))[snr_db > 12], seed=seed)[0]
    found = deinterleave(pulses)
    assert not found.source.any() and not found.echo.any()
    row = signal_report(pulses, found, found.source == 0)
    assert (row["pri_kind"], row["scan_period_s"]) == ("jittered", pytest.approx(2.4, rel=1e-3))
    assert (row["pri_low_s"], row["pri_high_s"]) == pytest.approx((0.95 * MS, 1.05 * MS), rel=0.01)


def test_a_keyed_transmitter_is_one_source_though_most_of_its_bits_are_alike():
    bits = np.random.default_rng(2).random(80) < 0.2
    assert_sources(sent(np.cumsum(np.where(bits, 4.41 * MS, 2.44 * MS)), 0.5 * MS))


def test_a_radar_that_switches_carrier_and_interval_together_is_one_source():
    batch = np.arange(120) // 10 % 3
    assert_sources(sent(np.cumsum((0.4 + 0.15 * batch) * MS), carrier_hz=4 * MHZ * batch))


def test_modes_that_take_turns_are_not_concurrent():
    modes = sent(clock(MS, count=9)), sent(clock(0.4 * MS, count=9, first_s=12 * MS), 3 * US)
    assert not assert_sources(*modes).concurrent(0, 1)


@pytest.mark.parametrize("count", [5, 60])
@pytest.mark.parametrize("reflectors", ["fixed", "clutter"])
def test_echoes_are_left_out_of_intervals_and_amplitudes(reflectors, count):
    times, rng = jittered(MS, 0.05, count), np.random.default_rng(0)
    delays = {
        "fixed": [3 * US, 11 * US, 200 * US],
        "clutter": rng.uniform(2 * US, 90 * US, (6, count)),
    }
    echoes = [
        sent(times + delay, snr_db=24 - 4 * (at % 3)) for at, delay in enumerate(delays[reflectors])
    ]
    pulses, truth = heard(sent(times, snr_db=35), *echoes)
    found = deinterleave(pulses)
    np.testing.assert_array_equal(found.echo, truth > 0)
    row = signal_report(pulses, found, found.source == 0)
    assert (row["pulses"], row["echoes"]) == (count, count * len(echoes))
    assert row["pri_low_s"] > 0.95 * MS and row["amplitude_db"] == pytest.approx(-25, abs=0.1)


def test_no_pulse_and_one_pulse():
    pulses = heard(sent(clock(MS, count=1)))[0]
    assert deinterleave(pulses).source.tolist() == [0]
    assert not len(deinterleave(pulses.take(slice(0))).source)
