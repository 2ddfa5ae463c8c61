from dataclasses import replace

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from pulseprint.simulation.field.antenna import Antenna
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import Conditions, radiate
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import Emitter, draw_emitters
from pulseprint.simulation.field.magnetrons import TOLERANCES, Magnetron, draw_magnetrons
from pulseprint.simulation.field.modes import CONSTANT, MARINE_MODES
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.field.sigmf_files import write_capture

SHORT, MEDIUM, LONG = MARINE_MODES


def test_the_closed_form_solves_van_der_pols_equation():
    unit, time_s = Magnetron(), np.arange(0, 450e-9, 1e-9)
    start_s = time_s[np.argmax(unit.current(MEDIUM, time_s) > 0)] - 0.5e-9
    later_s = time_s[time_s > start_s]

    def slope(at_s, log_power):
        return (max(unit.current(MEDIUM, np.array(at_s)), -1) - np.exp(log_power)) / unit.cavity_s

    span = start_s, time_s[-1] + 1e-9
    solved = solve_ivp(slope, span, [np.log(unit.noise)], t_eval=later_s + 0.5e-9, max_step=1e-9)
    assert np.abs(unit.transmit(MEDIUM, later_s)) ** 2 == pytest.approx(
        np.exp(solved.y[0]), abs=0.01
    )


def test_droop_is_magnified_in_the_power_and_pushes_the_frequency():
    unit = Magnetron(ringing_depth=0, chirp_hz_per_us=0, droop_per_us=0.02)
    first, second = unit.transmit(LONG, np.array([600e-9, 601e-9]))
    current = (np.exp(-0.02 * 0.6) - 0.85) / 0.15
    assert abs(first) ** 2 == pytest.approx(current, abs=0.002)
    assert np.angle(second / first) / 2e-9 / np.pi == pytest.approx(3e6 * (current - 1), rel=0.01)


def test_only_the_leading_edge_jitters():
    """Noise of exponential power has a logarithm that scatters by π / √6."""
    unit, rng = Magnetron(cavity_s=5e-9), np.random.default_rng(0)
    leading, trailing = np.std([unit.fired(rng).edges_s(LONG) for _ in range(300)], axis=0)
    assert leading == pytest.approx(5e-9 * np.pi / np.sqrt(6), rel=0.2) and trailing < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_every_unit_sends_about_the_width_asked(seed):
    for mode in MARINE_MODES:
        widths_s = np.diff([unit.edges_s(mode) for unit in draw_magnetrons(seed, 30)])
        assert widths_s == pytest.approx(mode.width_s, abs=35e-9 + 0.15 * mode.width_s)


@pytest.mark.parametrize("name", sorted(TOLERANCES.keys() - {"clock_ppm"}))
def test_every_tolerance_acts(name):
    unit = draw_magnetrons(100, 1)[0]
    moved = replace(unit, **{name: getattr(unit, name) + TOLERANCES[name]})
    assert np.abs(radiate(unit, LONG, 1e8) - radiate(moved, LONG, 1e8)).max() > 1e-3


def test_a_capture_has_the_snr_the_edges_and_the_clock_that_its_truth_gives():
    train = Train(Magnetron(clock_ppm=50), LONG, 4)
    capture = Capture([train], Conditions(40.0, drift=0), np.random.default_rng(0))
    amplitude = np.abs(capture.samples())
    edges = np.flatnonzero(np.diff(amplitude > 50)).reshape(-1, 2)
    truth = np.column_stack([capture.toa_s, capture.toa_s + capture.width_s]) * 1e8
    assert edges + 0.5 == pytest.approx(truth, abs=1.5)
    assert np.mean(amplitude[slice(*edges[0] + 1)] ** 2) == pytest.approx(1e4, rel=0.05)
    assert np.diff(capture.toa_s) == pytest.approx(1.00005e-3, rel=1e-9)


def test_conventions_belong_to_a_model_and_tell_no_unit_from_another():
    lags = [{unit.gate_lag_s for unit in draw_emitters(0, 3, model=model)} for model in "ab"]
    assert len(lags[0]) == len(lags[1]) == 1 and lags[0] != lags[1]
    unit = Emitter(gate_lag_s=50e-9, thermal_deg=0, ringing_depth=0)
    before, after = unit.transmit(CONSTANT, 1.95e-6 + np.array([-1e-9, 1e-9]))
    assert np.angle(after / before) == pytest.approx(0, abs=1e-9)


def test_the_beam_has_its_width_and_a_cosine_tapers_sidelobes():
    gain_db = 20 * np.log10(Antenna().pattern(np.array([0, 0.9, 359.1, 180])))
    assert gain_db == pytest.approx([0, -3.01, -3.01, -40], abs=0.01)
    sidelobe = Antenna().pattern(np.linspace(2.3, 10, 1000)).max()
    assert 20 * np.log10(sidelobe) == pytest.approx(-23, abs=0.1)


def test_a_turning_beam_lights_the_receiver_for_its_width():
    antenna, sizes = Antenna(period_s=0.5), {"recordings": 1, "pulses": 60, "seed": 0}
    cuts = record_cuts([Emitter()], [CONSTANT], Conditions(40.0), antenna=antenna, **sizes)
    energy = np.sum(np.abs(cuts.pulses.windows(1024)) ** 2, axis=1)
    assert np.sum(energy > energy.max() / 2) == pytest.approx(0.5 * 1.8 / 360 / 240e-6, abs=1)
    train = Train(Emitter(), CONSTANT, 12, antenna=antenna)
    capture = Capture([train], Conditions(60.0), np.random.default_rng(0))
    middles = np.abs(capture.samples()[((capture.toa_s + 2e-6) * 1e8).astype(int)])
    assert middles / 1000 == pytest.approx(capture.beam, abs=0.03)


def test_a_clipped_recording_reaches_the_files_full_scale(tmp_path):
    conditions = Conditions(30.0, receiver=Receiver(clip_db=20))
    capture = Capture([Train(Emitter(), CONSTANT, 2)], conditions, np.random.default_rng(0))
    write_capture(capture, tmp_path / "a.sigmf-meta")
    at_rails = np.abs(np.fromfile(tmp_path / "a.sigmf-data", "<i2")) == 32767
    assert at_rails.sum() == pytest.approx(1600 * 2 / np.pi * np.arccos(10**-0.5), rel=0.05)
