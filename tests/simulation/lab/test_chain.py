import numpy as np
import pytest
from scipy import stats

from benchmarks.lab import simulation
from pulseprint.simulation.lab.receiver import clean_pulse, delayed, receive
from pulseprint.simulation.lab.settings import EmitterSettings, SimulationSettings

SETTINGS = simulation(10)
MODE = SETTINGS.modes.mode("constant", 0)
ROWS = [
    (device, key)
    for device, values in EmitterSettings().model_dump().items()
    if isinstance(values, dict)
    for key in values
]


@pytest.mark.parametrize(("device", "key"), ROWS)
def test_every_row_of_table_1_reaches_the_receiver(device, key):
    typical = getattr(getattr(EmitterSettings(), device), key)
    changed = -10 if typical == -200 else typical + (1 if key.endswith("lsb") else -2)
    # The RF amplifier's IP2 acts only on low-frequency leakage, so some is let through.
    leaky = {"mixer": {"input_to_output_db": -20}}
    other = leaky | {device: leaky.get(device, {}) | {key: changed}}
    settings = SimulationSettings(emitters=[leaky, other], chain={"rf_stopband_db": -10})
    difference = clean_pulse(settings, 0, MODE) - clean_pulse(settings, 1, MODE)
    assert np.abs(difference).max() > 1e-4


@pytest.mark.parametrize("snr_db", [10, 30])
def test_snr_is_in_pulse_power_over_noise_power(snr_db):
    power = np.abs(receive(SETTINGS, 0, MODE, snr_db, 500, np.random.default_rng(0))) ** 2
    noise = power[:, 700:].mean()
    measured = 10 * np.log10(power[:, 50:550].mean() / noise - 1)
    assert measured == pytest.approx(snr_db, abs=0.1)


def test_pulse_has_the_frequency_width_and_bandwidth_of_its_mode():
    linear = {"p1db_dbm": 70, "ip2_dbm": 120, "ip3_dbm": 90}
    emitter = {
        "if_amplifier": linear,
        "rf_amplifier": linear,
        "mixer": {"ip2_dbm": 120, "ip3_dbm": 90},
    }
    settings = SimulationSettings(emitters=[emitter] * 2)
    pulse = clean_pulse(settings, 0, settings.modes.mode("f+tau+B", 10))
    inside = np.flatnonzero(np.abs(pulse) > 0.5)
    assert len(inside) == pytest.approx(900, abs=2)
    hz = np.angle(pulse[inside + 1] * pulse[inside].conj()) / (2 * np.pi) * 500e6 + 125e6
    slope, centre = np.polyfit(np.linspace(-0.5, 0.5, len(hz))[60:-60], hz[60:-60], 1)
    assert (centre, slope) == pytest.approx((70e6, 30e6), rel=0.01)


def test_carrier_phase_is_uniform():
    pulses = receive(SETTINGS, 0, MODE, 30, 400, np.random.default_rng(0))
    assert stats.kstest(np.angle(pulses[:, 300]), "uniform", (-np.pi, 2 * np.pi)).pvalue > 0.01


def test_a_whole_delay_is_a_shift():
    pulse = clean_pulse(SETTINGS, 0, MODE)
    np.testing.assert_allclose(delayed(pulse, np.array([3.0]))[0], np.roll(pulse, 3), atol=1e-5)
