"""The field simulator against the plain way to write it: the whole chain for every pulse."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import sigmf

from benchmarks.harness import Case
from pulseprint.files.arrays import ComplexArray
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import LEAD_S, OVERSAMPLING, Conditions
from pulseprint.simulation.field.channel import Channel
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.impairments import echo_response
from pulseprint.simulation.field.modes import CONSTANT
from pulseprint.simulation.field.sigmf_files import write_capture

RATE_HZ, WINDOW, PULSES, WIDTH = 100e6, 1024, 16, 400
CONDITIONS = Conditions(drift=0, tuning_error_hz=0, channel=Channel(speed_m_per_s=0))
EMITTER = draw_emitters(0, 1)[0]
FREQUENCY_HZ = np.fft.fftfreq(WINDOW, 1 / RATE_HZ)
TIME_S = np.arange(OVERSAMPLING * WINDOW) / (OVERSAMPLING * RATE_HZ) - LEAD_S
BODY = slice(80, 480)


def plain_train(count: int, rng: np.random.Generator) -> Iterator[ComplexArray]:
    """Noiseless pulses of one recording, with its filters worked out once."""
    response = echo_response(FREQUENCY_HZ, EMITTER.echo, EMITTER.echo_delay_s)
    response *= CONDITIONS.channel.draw_response(FREQUENCY_HZ, rng)
    response *= CONDITIONS.receiver.response(FREQUENCY_HZ)
    for _ in range(count):
        wide = np.fft.fft(EMITTER.transmit(CONSTANT, TIME_S - rng.random() / RATE_HZ))
        pulse = np.fft.ifft(np.r_[wide[: WINDOW // 2], wide[-WINDOW // 2 :]] * response)
        yield (
            pulse
            * 10
            * np.exp(2j * np.pi * rng.random())
            / np.sqrt(np.mean(np.abs(pulse[BODY]) ** 2))
        )


def plain_noise(count: int, rng: np.random.Generator) -> ComplexArray:
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) * 0.5**0.5


def our_cuts(recordings: int) -> ComplexArray:
    cuts = record_cuts(
        [EMITTER], [CONSTANT], CONDITIONS, recordings=recordings, pulses=PULSES, seed=0
    )
    return cuts.pulses.windows(WINDOW)


def plain_cuts(recordings: int) -> ComplexArray:
    rng = np.random.default_rng(0)
    trains = (plain_train(PULSES, rng) for _ in range(recordings))
    return np.array([pulse + plain_noise(WINDOW, rng) for train in trains for pulse in train])


def our_recording(pulses: int, path: Path) -> Path:
    capture = Capture([Train(EMITTER, CONSTANT, pulses)], CONDITIONS, np.random.default_rng(0))
    write_capture(capture, path)
    return path


def plain_recording(pulses: int, path: Path) -> Path:
    rng, interval = np.random.default_rng(0), round(CONSTANT.intervals_s[0] * RATE_HZ)
    data = path.with_suffix(".sigmf-data")
    with data.open("wb") as file:
        for pulse in plain_train(pulses, rng):
            samples = plain_noise(interval, rng)
            samples[:WINDOW] += pulse
            np.rint(1000 * samples.view(np.float32)).astype("<i2").tofile(file)
    described = {"core:datatype": "ci16_le", "core:sample_rate": RATE_HZ}
    recording = sigmf.SigMFFile(data_file=data, global_info=described, skip_checksum=True)
    recording.add_capture(0)
    for start in range(round(LEAD_S * RATE_HZ), pulses * interval, interval):
        recording.add_annotation(start, WIDTH, {"core:label": EMITTER.name})
    recording.tofile(path, overwrite=True)
    return path


def same_pulses(ours: ComplexArray, theirs: ComplexArray) -> None:
    """As many pulses, with the same SNR and the same spectrum."""
    assert ours.shape == theirs.shape
    snrs, spectra = [], []
    for windows in (ours, theirs):
        power = np.abs(windows) ** 2
        snrs.append(np.mean(power[:, BODY].mean(axis=1) / power[:, 600:].mean(axis=1)))
        spectra.append(np.abs(np.fft.fft(windows)).mean(axis=0))
    np.testing.assert_allclose(*snrs, rtol=0.05)
    assert np.corrcoef(spectra)[0, 1] > 0.99


def same_recordings(*paths: Path) -> None:
    def windows(path: Path) -> ComplexArray:
        recording = sigmf.fromfile(str(path), skip_checksum=True)
        starts = [note["core:sample_start"] for note in recording.get_annotations()]
        return np.array([recording.read_samples(start - 80, WINDOW) for start in starts])

    same_pulses(*map(windows, paths))


def cases() -> Iterator[Case]:
    for recordings in (4, 400):
        runs = partial(our_cuts, recordings), partial(plain_cuts, recordings)
        yield Case("field_pulses", f"{recordings * PULSES} pulses", "NumPy", *runs, same_pulses)
    with TemporaryDirectory() as folder:
        for pulses in (24, 2000):
            yield Case(
                "field_recording",
                f"{pulses} pulses",
                "NumPy and sigmf",
                partial(our_recording, pulses, Path(folder, "ours.sigmf-meta")),
                partial(plain_recording, pulses, Path(folder, "theirs.sigmf-meta")),
                same_recordings,
            )
