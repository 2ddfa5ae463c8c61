"""Pulses among other signals, and the stream."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

from pulseprint.files.errors import InputError
from pulseprint.pulses.descriptors import Descriptors
from pulseprint.pulses.detection import cfar, detector
from pulseprint.pulses.extraction import Extractor, extract
from pulseprint.pulses.recording import Annotation, Capture, Recording
from tests.pulses.signals import RATE, assert_found, chirp, described, noise, spaced, train

LENGTH = 1 << 17
TIME = np.arange(LENGTH)
STARTS = spaced(LENGTH, 100, 0.02)
RADAR = train(LENGTH, STARTS, chirp(100, -0.15), 20)


def wideband(centre, width, snr_db, seed=5):
    filtered = signal.fftconvolve(noise(LENGTH, seed), signal.firwin(255, width), "same")
    return 10 ** (snr_db / 20) * filtered / filtered.std() * chirp(LENGTH, centre)


def swept(frequency, snr_db=25):
    return 10 ** (snr_db / 20) * np.exp(2j * np.pi * np.cumsum(frequency))


def found_in(samples, **keywords):
    return extract(Recording.from_samples(samples, RATE), **keywords)


def stored_as(parts):
    stored = parts.reshape(-1, 1, 2)
    return Recording("q", lambda a, b: stored[a:b], (Capture(0, len(stored)),), RATE)


CONTINUOUS = {
    "carrier": (100 * chirp(LENGTH, 0.2), "carrier", (0.2, 0.2), 40),
    "wideband": (wideband(0.25, 0.2, 30), "wideband", (0.15, 0.35), 30),
    "sawtooth": (swept(0.05 + 0.35 * (TIME / 9000 % 1)), "fmcw", (0.05, 0.4), 25),
    "triangle": (swept(0.05 + 0.7 * abs(TIME / 9000 % 1 - 0.5)), "fmcw", (0.05, 0.4), 25),
}


@pytest.mark.parametrize("name", CONTINUOUS)
def test_a_continuous_signal_is_listed_and_filtered_out(name):
    interferer, kind, band, level_db = CONTINUOUS[name]
    found = found_in(noise(LENGTH) + RADAR + interferer)
    assert_found(found.descriptors, STARTS, 100, 2)
    assert found.descriptors.snr_db.mean() == pytest.approx(20, abs=1)
    assert found.continuous.kind.tolist() == [kind]
    np.testing.assert_allclose(found.continuous.low_hz / RATE, band[0], atol=0.02)
    np.testing.assert_allclose(found.continuous.high_hz / RATE, band[1], atol=0.02)
    np.testing.assert_allclose(found.continuous.amplitude_db, level_db, atol=1)
    measured = found.pulses.measurement
    assert np.all((measured.clear_low_hz < -0.2 * RATE) & (measured.clear_high_hz > -0.1 * RATE))
    assert np.all(measured.clear_high_hz < band[1] * RATE)
    assert np.mean([np.abs(cut[:30]) ** 2 for cut in found.pulses]) < 1.2


@pytest.mark.parametrize(("width", "snr_db"), [(8, 30), (60, 15), (60, 40), (600, 25)])
def test_a_pulse_that_a_sweep_runs_through_is_found(width, snr_db):
    frequency = -0.3 + 0.6 * (TIME / 30_000 % 1)
    background = noise(LENGTH) + swept(frequency) * (1 + 0.1 * np.cos(20 * frequency))
    starts = np.add.outer(30_000 * np.arange(4), 20_000 + np.array([-2500, 0, 2500])).ravel()
    found = found_in(background + train(LENGTH, starts, chirp(width, 0.1), snr_db))
    heard = starts[np.abs(starts[:, None] - found.descriptors.start).min(axis=1) < 100]
    assert len(heard) >= 10  # of 12: at some phases, a short pulse leaves the amplitude as it was
    assert_found(found.descriptors, heard, width, 3)
    np.testing.assert_allclose(found.descriptors.frequency_hz, 0.1 * RATE, rtol=0.05)
    np.testing.assert_allclose(found.descriptors.amplitude_db, snr_db, atol=1.5)
    np.testing.assert_allclose(found.continuous.masking_db, 25 + 10 * np.log10(2 / 30), atol=1)


def test_a_pulse_in_a_masked_band_is_found_once_it_is_strong_enough():
    background = noise(LENGTH) + wideband(-0.15, 0.2, 30)
    hidden = found_in(background + RADAR / 10)
    assert len(hidden.descriptors) == 0
    np.testing.assert_allclose(hidden.continuous.masking_db, 37, atol=1)  # 30 dB in a fifth
    assert_found(described(background + RADAR * 20), STARTS, 100, 4)


@pytest.mark.parametrize(("width", "other_db"), [(20, 25), (100, 20), (100, 35), (2000, 50)])
def test_pulses_at_once_in_different_bands_are_two(width, other_db):
    starts = STARTS + 43 - width // 3
    other = train(LENGTH, starts, chirp(width, 0.25), other_db)
    pulses = described(noise(LENGTH) + RADAR + other)
    assert_found(pulses.take(pulses.frequency_hz < 0), STARTS, 100, 3)
    assert_found(pulses.take(pulses.frequency_hz > 0), starts, width, 2)
    assert pulses.overlapped.all()


@pytest.mark.parametrize("shape", [chirp(12), chirp(300), chirp(3000, 0.2, 0.2)])
@pytest.mark.parametrize("rail", [np.inf, 500, 100])
def test_the_image_and_the_harmonics_of_clipping_belong_to_their_pulse(shape, rail):
    starts = spaced(LENGTH, len(shape), len(shape) / 9000)
    samples = noise(LENGTH) + train(LENGTH, starts, shape, 60)
    samples = (samples + 0.05 * samples.conj()).view(np.float32).clip(-rail, rail)
    pulses = described(samples.view(np.complex64))
    assert_found(pulses, starts, len(shape), 1)
    assert np.all(pulses.clipped == (rail < np.inf))
    assert not pulses.overlapped.any()


def test_communication_is_a_burst_and_a_phase_code_is_a_pulse():
    rng, starts = np.random.default_rng(0), 3000 + 20_000 * np.arange(6)
    code = rng.choice([-1, 1], 500).repeat(8) * chirp(4000, -0.2)
    samples = train(LENGTH, starts, wideband(0.2, 0.25, 0)[500:4500], 25)
    pulses = described(noise(LENGTH) + samples + train(LENGTH, starts + 9000, code, 40))
    assert pulses.kind.tolist() == ["burst", "pulse"] * 6


@pytest.mark.parametrize(("symbol", "deviation"), [(26, 0.08), (100, 0.15), (500, 0.1)])
def test_the_tones_of_a_frequency_keyed_burst_are_one(symbol, deviation):
    keys = np.random.default_rng(0).choice([-1, 1], 5000 // symbol).repeat(symbol)
    starts = spaced(LENGTH, len(keys), 0.3)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, swept(0.05 + deviation * keys), 20))
    assert_found(pulses, starts, len(keys), 2)


@pytest.mark.parametrize(("symbol", "deviation"), [(26, 0.08), (100, 0.1), (500, 0.08)])
def test_they_are_one_beside_another_signal_too(symbol, deviation):
    keys = np.random.default_rng(0).choice([-1, 1], 2500 // symbol).repeat(symbol)
    starts = spaced(LENGTH, len(keys), 0.3)
    samples = noise(LENGTH) + train(LENGTH, starts, swept(0.2 + deviation * keys), 22)
    pulses = described(samples + train(LENGTH, starts - 700, chirp(2000, -0.28), 25))
    assert_found(pulses.take(pulses.frequency_hz > 0), starts, len(keys), 3)


@pytest.mark.parametrize("shape", [chirp(1000, 0.07), chirp(3000, 0.1, 0.2)])
def test_the_harmonics_of_soft_saturation_belong_to_their_pulse(shape):
    starts = spaced(LENGTH, len(shape), 0.25)
    parts = (noise(LENGTH) + train(LENGTH, starts, shape, 45)).view(np.float32)
    assert_found(described((60 * np.tanh(parts / 60)).view(np.complex64)), starts, len(shape), 1)


def test_the_threshold_bounds_the_tail_of_the_gamma_distribution():
    for count in (1, 8, 512):
        level = cfar.threshold(np.ones(1), count) - cfar.FLOOR_ERROR * count
        assert np.exp(-23) / 100 < stats.gamma.sf(level, count) < np.exp(-23)


@pytest.mark.parametrize(("width", "snr_db"), [(20_000, -10), (2000, -5), (4, 14), (1, 20)])
def test_long_weak_pulses_and_very_short_ones(width, snr_db):
    starts = 5000 + 41_111 * np.arange(3)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, chirp(width), snr_db))
    assert_found(pulses, starts, width, 1 + width // 20)


def test_a_band_keeps_its_own_pulses_and_signals():
    samples = noise(LENGTH) + RADAR + 10 * chirp(LENGTH, 0.4)
    samples += train(LENGTH, STARTS + 900, chirp(100, 0.1), 20)
    recording = Recording.from_samples(samples, RATE, center_frequency_hz=9e9)
    found = extract(recording, band_hz=(9e9 - 0.2 * RATE, 9e9))
    assert_found(found.descriptors, STARTS, 100, 1)
    assert len(found.continuous) == 0
    with pytest.raises(InputError, match="none of the band"):
        extract(recording, band_hz=(0, RATE))


def test_an_annotation_is_filtered_to_its_band():
    samples = noise(LENGTH) + RADAR + train(LENGTH, STARTS, chirp(100, 0.2), 35)
    marks = tuple(Annotation(at, at + 100, "a", -0.2 * RATE, -0.1 * RATE) for at in STARTS)
    recording = replace(Recording.from_samples(samples, RATE), annotations=marks)
    pulses = extract(recording, annotations=True).descriptors
    np.testing.assert_allclose(pulses.frequency_hz, -0.15 * RATE, rtol=0.005)
    np.testing.assert_allclose(pulses.amplitude_db, 20, atol=0.6)


def test_the_pulses_do_not_depend_on_how_the_samples_are_split(monkeypatch):
    monkeypatch.setattr(detector, "MOST", 1 << 15)
    samples = noise(LENGTH) + RADAR + train(LENGTH, [40_000], chirp(50_000, 0.2), 15)
    whole = found_in(samples).descriptors
    assert len(whole) == len(STARTS) + 1
    extractor, parts = Extractor(RATE), []
    for block in np.split(samples, np.sort(np.random.default_rng(0).integers(LENGTH, size=90))):
        parts += extractor.push(block)
    parts += extractor.finish()
    assert sum(part.span for part in parts) == LENGTH
    pushed = Descriptors.concatenate([part.descriptors for part in parts])
    np.testing.assert_equal(pushed.columns(), whole.columns())


def test_a_carrier_that_comes_on_and_stays_on_is_continuous(monkeypatch):
    monkeypatch.setattr(detector, "MOST", 1 << 16)
    monkeypatch.setattr(detector, "LONGEST", 1 << 19)
    length, starts = 1 << 21, np.arange(1000, 1 << 21, 9973)
    carrier = 20 * chirp(length, 0.3) * (np.arange(length) > 200_000)
    found = found_in(noise(length) + carrier + train(length, starts, chirp(100, -0.15), 20))
    assert_found(found.descriptors, starts, 100, 2)
    assert found.continuous.kind.tolist() == ["carrier"]
    assert found.continuous.start_s[0] == pytest.approx(0.2, abs=0.02)
    assert found.continuous.stop_s[0] == length / RATE


@pytest.mark.parametrize(
    ("dtype", "scale", "rail", "steps", "snr_db"),
    [
        (np.float32, 1 / 128, 128, 0.7, 22),
        (np.float32, 1 / 128, 128, 3, 22),
        (np.int16, 16, 2048, 0.3, 55),
        (np.int16, 1, 2048, 4, 45),
        (np.int8, 1, 128, 5, 20),
    ],
)
def test_clipping_is_told_from_coarse_steps(dtype, scale, rail, steps, snr_db):
    for gain, clipped in ((steps * 10 ** (snr_db / 20), False), (1.1 * rail, True)):
        pulses = train(LENGTH, STARTS, chirp(100, 0.003), 0) * gain
        parts = np.round((steps * noise(LENGTH) + pulses).view(np.float32)).clip(-rail, rail - 1)
        found = extract(stored_as((parts * scale).astype(dtype))).descriptors
        assert found.clipped.tolist() == [clipped] * len(STARTS)
