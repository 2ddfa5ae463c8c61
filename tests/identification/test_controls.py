import numpy as np
import pytest

from pulseprint.identification.controls import CONTROLS
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.randomness import complex_noise


def two_emitters(seed, noise=1e-3, carrier=0.3, power=1.0):
    """The first emitter has the default values, and the second the given ones."""
    rng, cuts = np.random.default_rng(seed), []
    for floor, step, level in ((1e-3, 0.3, 1.0), (noise, carrier, power)):
        pulse = np.sqrt(level) * np.exp(1j * step * np.arange(100))
        window = complex_noise(rng, (150, 200), floor)
        window[:, 50:150] = pulse + complex_noise(rng, (150, 100), level * 1e-3)
        cuts.append(window)
    return Pulses.from_cuts(np.concatenate(cuts), 1e6), Labels.of(np.repeat(["a", "b"], 150))


@pytest.mark.parametrize(("clue", "value"), [("noise", 4e-3), ("carrier", 0.32), ("power", 1.5)])
def test_each_control_sees_its_own_clue_and_no_other(clue, value):
    known, (pulses, labels) = (two_emitters(seed, **{clue: value}) for seed in (0, 1))
    for name, kind in CONTROLS.items():
        control = kind()
        scores = control.score(control.enroll(control.train(*known), *known), pulses)
        accuracy = np.mean(scores.argmax(axis=1) == labels.codes)
        assert accuracy == pytest.approx(1 if name == clue else 0.5, abs=0.1), name


@pytest.mark.parametrize("name", CONTROLS)
def test_cuts_without_a_pulse_or_margins_give_finite_features(name):
    pulses = Pulses.from_cuts([np.zeros(0), np.zeros(50), np.ones(50), np.full(50, np.nan)], 1e6)
    assert np.isfinite(CONTROLS[name]().features(pulses)).all()
