"""Real remote controls, enrolled on short pulses and tested on long ones at another carrier."""

import numpy as np

from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint.method import Fingerprint
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.manifest import read_manifest

LONG_SAMPLES = 150
LARGEST_SHIFT_HZ = 50e3


def load(folder, takes, long):
    batches, names = [], []
    for number, entry in enumerate(read_manifest(folder / "ook433" / "manifest.csv")):
        if entry.emitter != "tx1" and entry.path.stem.endswith(takes):
            found = extract(entry, number)
            samples = found.descriptors.width_s * found.pulses.sample_rate_hz
            chosen = ((samples >= LONG_SAMPLES) == long) & ~found.descriptors.partial
            batches.append(found.pulses.take(chosen))
            names += [entry.emitter] * chosen.sum()
    return Pulses.concatenate(batches), Labels.of(names)


def shifted(pulses):
    rng = np.random.default_rng(0)
    cycles = rng.uniform(-1, 1, len(pulses)) * LARGEST_SHIFT_HZ / pulses.sample_rate_hz
    cuts = [
        cut * np.exp(2j * np.pi * shift * np.arange(len(cut)))
        for cut, shift in zip(pulses, cycles, strict=True)
    ]
    return Pulses.from_cuts(cuts, pulses.sample_rate_hz)


def test_short_pulses_identify_long_ones_at_another_carrier(real_data):
    known = load(real_data, ("take1", "take2"), long=False)
    pulses, labels = load(real_data, ("take4",), long=True)
    pulses = shifted(pulses)
    accuracy = {}
    for name, kind in {"fingerprint": Fingerprint, **CONTROLS}.items():
        method = kind()
        scores = method.score(method.enroll(method.train(*known), *known), pulses)
        correct = scores.argmax(axis=1) == labels.codes
        accuracy[name] = np.mean([correct[labels.codes == code].mean() for code in range(4)])
    print({name: round(float(value), 3) for name, value in accuracy.items()}, len(pulses))
    assert accuracy["fingerprint"] >= 0.8
    assert accuracy["fingerprint"] > max(accuracy[name] for name in CONTROLS)
