import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

from pulseprint.pulses.detection import detector
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.recording import Recording
from tests.pulses.signals import RATE, assert_found, chirp, described, noise, spaced, train

LENGTH = 1 << 17
TIME = np.linspace(0, 1, LENGTH, dtype=np.float32)


def band_limited(samples, share):
    filtered = signal.fftconvolve(samples, signal.firwin(255, share), "same")
    return filtered / filtered.std()


BACKGROUNDS = {
    "white": lambda n: n,
    "a fifth of the band": lambda n: band_limited(n, 0.2),
    "red": lambda n: signal.lfilter([0.436], [1, -0.9], n),
    "hump at 0 Hz": lambda n: 0.95 * n + 0.3 * signal.lfilter([0.1], [1, -0.995], n),
    "spur": lambda n: 0.7 * n + 0.7 * chirp(LENGTH, 0.05),
    "offset": lambda n: n + 30 - 10j,
    "rising 20 dB": lambda n: n * 10 ** (TIME - 1),
    "swelling": lambda n: n * 10 ** (np.sin(6 * TIME) / 4 - 0.25),
    "gain step": lambda n: n * np.where(TIME < 0.43, 0.4, 1),
    "hum": lambda n: n * (1 + 0.15 * np.sin(400 * TIME)),
    "dropouts": lambda n: n * (np.arange(LENGTH) % 50_000 > 9000),
    "silence": lambda n: 0 * n,
    "constant": lambda n: 0 * n + 0.3 + 0.1j,
}


@pytest.mark.parametrize("name", BACKGROUNDS)
def test_a_background_holds_no_pulse_and_hides_none(name):
    background = BACKGROUNDS[name](noise(LENGTH))
    assert len(described(background)) == 0
    for duty in (0.01, 0.6):
        starts = spaced(LENGTH, 200, duty)
        assert_found(described(background + train(LENGTH, starts, chirp(200), 20)), starts, 200, 5)


@pytest.mark.parametrize("steps", [0.2, 0.5, 2])
@pytest.mark.parametrize("as_floats", [False, True])
def test_quantised_noise_holds_no_pulse_and_hides_none(steps, as_floats):
    starts = spaced(LENGTH, 100, 0.05)
    for pulses, expected in ((0, []), (train(LENGTH, starts, chirp(100), 25), starts)):
        parts = np.round((noise(LENGTH) + pulses).view(np.float32) * steps * 2**0.5)
        stored = parts.astype(np.float32 if as_floats else np.int8).reshape(-1, 1, 2)
        like = Recording.from_samples(np.zeros(LENGTH), RATE)
        recording = Recording("q", lambda a, b, stored=stored: stored[a:b], like.captures, RATE)
        assert_found(extract(recording).descriptors, expected, 100, 1)


def test_a_short_file_whose_noise_rolls_off_holds_no_pulse():
    for seed in range(10):
        assert not len(described(band_limited(noise(1000, seed), 0.7)[300:700]))


@pytest.mark.parametrize("shape", [chirp(300), chirp(300) * np.hanning(300), noise(300, 2)])
def test_pulses_with_no_noise_between_them(shape):
    starts = spaced(20_000, 300, 0.1)
    assert_found(described(train(20_000, starts, shape, 0)), starts, 300, 90)


def test_no_false_pulse_in_ten_million_samples():
    assert len(described(noise(10_000_000))) == 0


def test_pulses_of_ten_samples_are_found_at_10_db():
    starts = np.arange(2000) * 301 + 150
    pulses = described(noise(602_300) + train(602_300, starts, chirp(10), 10))
    assert len(pulses) >= 0.99 * len(starts)
    assert np.abs((pulses.start + pulses.stop) // 2 % 301 - 155).max() <= 6


@pytest.mark.parametrize(
    ("width", "duty", "snr_db"),
    [(2, 1e-4, 20), (10, 0.6, 20), (100, 0.6, 10), (400, 0.05, 3), (30_000, 0.6, 10)],
)
def test_widths_and_duty_cycles(width, duty, snr_db):
    starts = spaced(LENGTH, width, duty)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, chirp(width), snr_db))
    assert_found(pulses, starts, width, 1 + width // 10)


def test_a_pulse_at_zero_hertz_is_not_taken_for_the_offset():
    starts = spaced(LENGTH, 200, 0.6)
    on = np.abs(train(LENGTH, starts, np.ones(200), 15))
    assert_found(described(noise(LENGTH) + on), starts, 200, 3)


def test_weak_pulses_between_strong_ones():
    starts = spaced(LENGTH, 200, 0.6)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, chirp(200), [60, 12, 35]))
    assert_found(pulses, starts, 200, 5)


@pytest.mark.parametrize(
    "envelope",
    [
        1 + 0.9 * np.cos(np.arange(2000) * np.pi / 125),
        np.cos(np.arange(2000) * np.pi / 125),
        noise(2000, seed=3),
        band_limited(noise(3000, seed=3), 0.2)[500:2500],
    ],
    ids=["deep AM", "two tones", "OFDM", "narrow OFDM"],
)
def test_a_burst_whose_envelope_varies_is_one_pulse(envelope):
    starts = spaced(LENGTH, 2000, 0.3)
    pulses = described(noise(LENGTH) + train(LENGTH, starts, envelope * chirp(2000), 25))
    assert_found(pulses, starts, 2000, 40)


def test_real_samples():
    starts = spaced(LENGTH, 100, 0.3)
    pulses = described((noise(LENGTH) + train(LENGTH, starts, chirp(100, 0.2), 20)).real)
    assert_found(pulses, starts, 100, 2)
    np.testing.assert_allclose(pulses.frequency_hz, 0.2 * RATE, rtol=0.005)
    assert np.median(pulses.snr_db) == pytest.approx(20, abs=0.5)


@pytest.mark.parametrize(
    ("length", "width"), [(200, 50), (1024, 500), (1024, 900), (50_000, 45_000)]
)
def test_a_file_of_one_pulse(length, width):
    starts = [(length - width) // 2]
    assert_found(
        described(noise(length) + train(length, starts, chirp(width), 12)), starts, width, 3
    )


def test_pulses_cut_by_the_ends_are_flagged_and_not_whole():
    samples = (noise(5200) + train(5200, [0, 2000, 5000], chirp(200), 20))[100:-100]
    found = extract(Recording.from_samples(samples, RATE))
    assert found.descriptors.partial.tolist() == [True, False, True]
    assert len(found.whole) == 1


def test_clipping_is_flagged_without_a_known_full_scale():
    samples = noise(20_000) + train(20_000, spaced(20_000, 200, 0.1), chirp(200), [30, 15])
    pulses = described(samples.view(np.float32).clip(-20, 20).view(np.complex64))
    assert pulses.clipped.tolist() == [True, False] * 5


@pytest.mark.parametrize("width", [300, 9000, 70_000, 150_000])
def test_pulses_that_lie_across_blocks_are_found_once(width, monkeypatch):
    monkeypatch.setattr(detector, "MOST", 1 << 16)
    starts = spaced(1 << 20, width, 0.55) if width < 100_000 else [30_000, 400_000]
    assert_found(
        described(noise(1 << 20) + train(1 << 20, starts, chirp(width), 20)), starts, width, 2
    )


def test_cuts_keep_clear_of_their_neighbours():
    starts = [1000, 1130, 3000]
    found = extract(Recording.from_samples(noise(6000) + train(6000, starts, chirp(100), 30), RATE))
    assert found.pulses.lengths.tolist() == [48 + 100 + 15, 15 + 100 + 48, 48 + 100 + 48]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(
        st.tuples(st.integers(1, 700), st.sampled_from([0, 0, 1e-30, 1, 30, 1e12])), min_size=1
    ),
    st.sampled_from(["noise", "tone", "real"]),
)
@pytest.mark.filterwarnings("error")
def test_any_samples_give_ordered_pulses_and_finite_measurements(stretches, kind):
    gain = np.concatenate([np.full(length, level) for length, level in stretches])
    samples = gain * (chirp(len(gain)) if kind == "tone" else noise(len(gain)))
    pulses = described(samples.real if kind == "real" else samples)
    assert np.all(np.diff(pulses.start) >= 0)
    assert np.all((pulses.start[1:] >= pulses.stop[:-1]) | pulses.overlapped[1:])
    assert np.all((pulses.stop > pulses.start) & (pulses.stop <= len(gain)))
    measured = [
        pulses.toa_s,
        pulses.width_s,
        pulses.frequency_hz,
        pulses.bandwidth_hz,
        pulses.snr_db,
    ]
    assert np.isfinite(measured).all()
