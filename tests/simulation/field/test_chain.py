from dataclasses import replace

import numpy as np
import pytest

from pulseprint.simulation.field import capture as capture_module
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import LEAD_S, Conditions, intercept, radiate
from pulseprint.simulation.field.channel import Channel
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import TOLERANCES, Emitter, draw_emitters
from pulseprint.simulation.field.modes import CONSTANT, UNHEARD_MODES
from pulseprint.simulation.field.transmitters import perturb
from pulseprint.simulation.field.waveforms import WAVEFORMS

RATE_HZ = 100e6
UNIT = draw_emitters(100, 1)[0]


def distance(first, second):
    """The share of energy by which two pulses differ, gain and phase aside."""
    return 1 - abs(np.vdot(first, second)) ** 2 / np.vdot(first, first).real / np.sum(
        np.abs(second) ** 2
    )


@pytest.mark.parametrize("name", sorted(TOLERANCES.keys() - {"clock_ppm"}))
def test_every_tolerance_acts(name):
    moved = replace(UNIT, **{name: getattr(UNIT, name) + TOLERANCES[name]})
    assert distance(radiate(UNIT, CONSTANT, RATE_HZ), radiate(moved, CONSTANT, RATE_HZ)) > 1e-8


def test_units_scatter_by_their_tolerances_and_keep_their_names():
    units = draw_emitters(100, 500)
    assert units[:3] == draw_emitters(100, 3) != draw_emitters(101, 3)
    for name, tolerance in TOLERANCES.items():
        steps = np.real([getattr(unit, name) - getattr(Emitter(), name) for unit in units])
        assert np.sqrt(np.mean(steps**2)) / tolerance == pytest.approx(1, abs=0.12)


def test_drift_and_multipath_are_smaller_than_the_spread_between_units():
    rng, design = np.random.default_rng(0), radiate(Emitter(), CONSTANT, RATE_HZ)

    def spread(share):
        units = [perturb(Emitter(), share, rng) for _ in range(40)]
        return np.mean([distance(design, radiate(unit, CONSTANT, RATE_HZ)) for unit in units])

    nuisance = spread(Conditions().drift) + 10 ** (Channel().scatter_db / 10)
    assert spread(1) / 50 < nuisance < spread(1) / 5


def test_retuning_the_radar_turns_its_echo_and_retuning_the_receiver_does_not():
    unit = Emitter(echo=0.05 + 0j)
    retuned = radiate(unit, replace(CONSTANT, frequency_hz=0.5 / unit.echo_delay_s), RATE_HZ)
    assert retuned == pytest.approx(radiate(Emitter(echo=-0.05 + 0j), CONSTANT, RATE_HZ))
    shifted = np.roll(radiate(unit, CONSTANT, RATE_HZ, 50 * RATE_HZ / 1024), -50)
    assert distance(shifted, radiate(unit, CONSTANT, RATE_HZ)) < 1e-6


def test_more_drive_gives_less_than_proportionally_more_power():
    harder = radiate(Emitter(), replace(CONSTANT, drive_db=3), RATE_HZ)
    power = 10 ** np.array([-0.12, 0.18])
    design, driven = power / np.sqrt(1 + power**2)
    ratio = np.sum(np.abs(harder) ** 2) / np.sum(np.abs(radiate(Emitter(), CONSTANT, RATE_HZ)) ** 2)
    assert ratio == pytest.approx(driven / design, rel=0.02)


@pytest.mark.parametrize("waveform", WAVEFORMS)
def test_snr_is_within_a_tenth_of_a_decibel(waveform):
    mode = replace(CONSTANT, waveform=waveform)
    cuts = record_cuts([UNIT], [mode], Conditions(10.0), recordings=1, pulses=200, seed=100)
    power = np.abs(cuts.pulses.windows(1024)) ** 2
    snr = power[:, 80:480].mean() / power[:, 600:].mean() - 1
    assert 10 * np.log10(snr) == pytest.approx(10, abs=0.1)


def test_a_fraction_of_a_sample_delays_the_pulse_by_that_much():
    rng = np.random.default_rng(0)
    power = (
        np.abs(intercept(UNIT, CONSTANT, Conditions(), rng).pulses(np.array([0, 0.3]), rng)) ** 2
    )
    assert np.diff(power @ np.arange(1024) / power.sum(axis=1)) == pytest.approx(0.3, abs=0.002)


def test_power_carrier_and_phase_say_nothing_of_the_emitter():
    from scipy.stats import ks_2samp

    cuts = record_cuts(
        draw_emitters(100, 2), [CONSTANT], Conditions(), recordings=150, pulses=1, seed=100
    )
    windows = cuts.pulses.windows(1024)
    power = np.abs(windows) ** 2
    arrival = (power > power[:, 100:400].mean(axis=1, keepdims=True) / 2).argmax(axis=1)
    for clue in (power.sum(1), power[:, 600:].sum(1), np.angle(windows[:, 280]), arrival):
        assert ks_2samp(clue[:150], clue[150:], method="asymp").pvalue > 0.005
    assert ks_2samp(cuts.carrier_hz[:150], cuts.carrier_hz[150:]).pvalue > 0.005


def test_a_recording_depends_on_what_it_is_and_not_on_its_neighbours():
    units, sizes = draw_emitters(100, 2), {"recordings": 1, "pulses": 2, "seed": 100}
    both = record_cuts(units, UNHEARD_MODES, Conditions(), **sizes)
    last = record_cuts(units[1:], UNHEARD_MODES[2:], Conditions(), **sizes)
    assert np.array_equal(both.pulses[-1], last.pulses[-1])


def test_intervals_are_fixed_staggered_or_jittered():
    rng = np.random.default_rng(0)
    fixed, staggered, jittered = (np.diff(mode.arrivals_s(2001, rng)) for mode in UNHEARD_MODES)
    assert fixed == pytest.approx(223e-6)
    assert np.sort(staggered.reshape(-1, 2)) == pytest.approx(np.tile([291e-6, 339e-6], (1000, 1)))
    assert [jittered.min(), jittered.max()] == pytest.approx([161.1e-6, 196.9e-6], rel=0.002)


def test_interleaved_pulses_lie_where_the_truth_says_across_blocks(monkeypatch):
    monkeypatch.setattr(capture_module, "BLOCK_SAMPLES", 300)
    trains = [
        Train(UNIT, UNHEARD_MODES[0], 4),
        Train(UNIT, UNHEARD_MODES[2], 5, start_s=1.2e-4, gain_db=-6),
    ]
    capture = Capture(trains, Conditions(50.0), np.random.default_rng(1))
    samples = capture.samples()
    assert len(samples) == capture.length and np.array_equal(samples, capture.samples())
    edges = np.flatnonzero(np.diff(np.abs(samples) > 80)).reshape(-1, 2)
    truth = np.column_stack([capture.toa_s, capture.toa_s + capture.width_s]) * RATE_HZ
    assert edges == pytest.approx(truth, abs=8)
    level_db = [10 * np.log10(np.mean(np.abs(samples[a:b]) ** 2)) for a, b in truth.astype(int)]
    assert level_db == pytest.approx(50 - 6 * capture.train, abs=0.1)
    assert capture.toa_s[0] > LEAD_S
