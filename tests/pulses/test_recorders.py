"""Files as recorders and analysers write them."""

import json
import struct
from datetime import UTC, datetime

import h5py
import numpy as np
import pytest
from scipy.io import savemat

from pulseprint.files.errors import InputError, InputWarning
from pulseprint.pulses.annotating import copy_names, write_annotated
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.formats.names import Named, from_name
from pulseprint.pulses.manifest import Entry, list_recordings
from pulseprint.pulses.reading import open_recording
from pulseprint.pulses.recording import Annotation, Capture
from tests.pulses.signals import RATE, chirp, noise, train
from tests.pulses.test_reading import PARTS, SIGNAL, encoded, write_sigmf

pytestmark = pytest.mark.filterwarnings("error::pulseprint.files.errors.InputWarning")

NOON = datetime(2025, 3, 14, 12, tzinfo=UTC).timestamp()
SHORTS = encoded(PARTS, "<i2")
DATA = SHORTS.tobytes()
TIME = np.arange(len(SIGNAL)) / RATE


def opened(path, **fields):
    with open_recording(Entry(path, path.name, **fields)) as recording:
        return recording


def assert_holds(path, expected=SIGNAL, step=2**-15, channel=0, **fields):
    with open_recording(Entry(path, path.name, **fields)) as recording:
        samples = recording.read(0, len(recording), channel)
    np.testing.assert_allclose(samples, expected, atol=step, rtol=0)
    return recording


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body


def wav(path, *chunks, channels=2, width=2, bits=16):
    frame = channels * width
    layout = struct.pack("<HHIIHH", 1, channels, int(RATE), int(RATE) * frame, frame, bits)
    path.write_bytes(chunk(b"RIFF", b"WAVE" + chunk(b"fmt ", layout) + b"".join(chunks), 0))
    return path


@pytest.mark.parametrize(
    "chunks",
    [
        *([chunk(b"data", DATA + b"\1", size)] for size in (0, 2**32 - 1, 2**31, 0x7FFFF000)),
        [chunk(b"data", DATA, len(DATA) + 44)],
        [chunk(b"JUNK", b"odd") + b"\0", chunk(b"data", DATA), chunk(b"LIST", bytes(40))],
        [chunk(b"JUNK", b"odd"), chunk(b"data", DATA), b"TAG" + bytes(125)],
        [chunk(b"kiwi", bytes(10)) + chunk(b"data", DATA[a : a + 16]) for a in range(0, 24000, 16)],
    ],
)
def test_every_sample_of_a_wav_is_read(tmp_path, chunks):
    assert_holds(wav(tmp_path / "a.wav", *chunks))


def test_a_wav_whose_size_fell_behind(tmp_path):
    with pytest.warns(InputWarning, match="counts 4,000 of 24,000"):
        assert_holds(wav(tmp_path / "a.wav", chunk(b"data", DATA, 4000)))


def test_a_wav_whose_size_wrapped(tmp_path):
    with wav(tmp_path / "a.wav", chunk(b"data", DATA)).open("r+b") as file:
        file.seek(44 + 2**32)  # a hole, which takes no room
        file.write(DATA + chunk(b"LIST", bytes(40)))
    recording = opened(tmp_path / "a.wav")
    assert len(recording) == 2**30 + 6000
    np.testing.assert_array_equal(recording.stored(2**30, len(recording))[:, 0], SHORTS)


def test_a_wavs_bits_and_tuners(tmp_path):
    assert_holds(
        wav(tmp_path / "a.wav", chunk(b"data", (SHORTS & ~15).tobytes()), bits=12), step=1e-3
    )
    triples = (encoded(PARTS, "<i4") & ~0xFFF).view("u1").reshape(-1, 4)[:, 1:].tobytes()
    assert_holds(wav(tmp_path / "a.wav", chunk(b"data", triples), width=3, bits=20))
    both = np.hstack([SHORTS[::-1], SHORTS]).tobytes()
    assert_holds(wav(tmp_path / "a.wav", chunk(b"data", both), channels=4), channel=1)


@pytest.mark.parametrize(
    "auxi",
    [
        struct.pack("<8H16xI", 2025, 3, 5, 14, 12, 0, 0, 0, 3_050_000_000) + bytes(128),
        f'<?xml?><D RadioCenterFreq="3050000000" UTCSeconds="{NOON:.0f}"/>'.encode("utf-16-le"),
    ],
)
def test_auxi_gives_tuning_and_time(tmp_path, auxi):
    path = wav(tmp_path / "a.wav", chunk(b"auxi", auxi), chunk(b"data", DATA))
    with pytest.warns(InputWarning, match="3,050,000,000 Hz, and you gave 5 Hz"):
        recording = assert_holds(path, center_frequency_hz=5)
    assert recording.dated and recording.captures == (Capture(0, 6000, 3.05e9, NOON),)


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("g001_433.92M_250k.cu8", Named(250e3, 433.92e6)),
        ("g001_868M.cu8", Named(None, 868e6)),
        ("door_915MHz_2.4Msps.cs16", Named(2.4e6, 915e6)),
        ("door_2.4Msps_915MHz.cs16", Named(2.4e6, 915e6)),
        ("gqrx_20250314_120000_433920000_1800000_fc.raw", Named(1.8e6, 433.92e6, NOON)),
        ("SDRSharp_20250314_120000Z_433920000Hz_IQ.wav", Named(None, 433.92e6, NOON)),
        ("HDSDR_20250314_120000Z_7086kHz_RF.wav", Named(None, 7086e3, NOON)),
        ("baseband_433920000Hz_12-00-00_14-03-2025.wav", Named(None, 433.92e6, NOON, True)),
        ("HackRF-20250314_120000-2_45GHz-2_4MSps-2MHz.complex", Named(2.4e6, 2.45e9, NOON, True)),
        ("20250314T120000Z_10000000_site_iq.wav", Named(None, 1e7, NOON)),
        ("chirp_20MHz_100Msps.cf32", Named(1e8)),
        ("ship_300m_10k.cf32", Named()),
        ("tone_100kHz.cf32", Named()),
    ],
)
def test_recorders_names(name, said):
    assert from_name(name) == said


def test_the_user_corrects_a_name(tmp_path):
    path = tmp_path / "gqrx_20250314_120000_433920000_1800000_fc.raw"
    SIGNAL.tofile(path)
    assert assert_holds(path).captures == (Capture(0, 6000, 433.92e6, NOON),)
    with pytest.warns(InputWarning, match="its name gives a sample rate of 1,800,000"):
        assert opened(path, sample_rate_hz=2e6).sample_rate_hz == 2e6


def test_a_folder_says_what_it_passes_over(tmp_path):
    SIGNAL.tofile(tmp_path / "a.complex")
    encoded(PARTS, "<u2").tofile(tmp_path / "b.complex32u")
    SHORTS.tofile(tmp_path / "c.bin")
    (tmp_path / "notes.txt").touch()
    (tmp_path / "MANIFEST.TSV").write_text("path\tSample rate (MS/s)\nb.complex32u\t1\n")
    notes = []
    assert [e.sample_rate_hz for e in list_recordings([tmp_path], tell=notes.append)] == [None, 1e6]
    assert "passed over c.bin, notes.txt" in notes[0]
    entries = list_recordings([tmp_path], format="CI16_LE")
    assert [entry.format for entry in entries] == ["", "", "cs16"]
    for entry in entries:
        assert_holds(entry.path, format=entry.format, sample_rate_hz=RATE)


@pytest.mark.parametrize(
    ("true", "dtype", "called"),
    [
        ("cu8", "u1", "cs8"),
        ("cs8", "i1", "cu8"),
        ("cs8", "i1", "cs16"),
        ("cs16", "<i2", "cs8"),
        ("cs16", "<i2", "cf32"),
        ("big-endian cs16", ">i2", "cs16"),
        ("cf32", "<f4", "cs16"),
        ("cf32", "<f4", "cf64"),
    ],
)
def test_samples_of_another_type(tmp_path, true, dtype, called):
    path = tmp_path / f"a.{called}"
    encoded(PARTS / (8 if "16" in true else 1), dtype).tofile(path)
    with pytest.raises(InputError, match=f"look like {true},"):
        opened(path, sample_rate_hz=RATE)
    with pytest.warns(InputWarning, match=f"look like {true},"):
        opened(path, sample_rate_hz=RATE, format=called)


@pytest.mark.parametrize("name", ["cu8", "cs8", "cs16", "cf32"])
def test_odd_samples_of_the_right_type(tmp_path, name):
    tone = np.exp(0.63j * np.arange(6000)).astype("c8")
    for samples in (3 * tone, tone / 3, SIGNAL.real + 0j, SIGNAL / 4 + 0.3, 0 * tone):
        dtype = {"cu8": "u1", "cs8": "i1", "cs16": "<i2", "cf32": "<f4"}[name]
        encoded(samples.view("f4").clip(-1, 127 / 128), dtype).tofile(tmp_path / f"a.{name}")
        assert len(opened(tmp_path / f"a.{name}", sample_rate_hz=RATE)) == 6000


def save_hdf5(path, variables):
    def put(group, name, value):
        if isinstance(value, dict):
            for each in value.items():
                put(group.require_group(name), *each)
            return
        value = np.atleast_2d(value)
        if value.dtype.kind == "c":
            value = np.rec.fromarrays([value.real, value.imag], names="real,imag")
        group[name] = value.T

    with h5py.File(path, "w", userblock_size=512) as file:
        put(file, "/", variables)


@pytest.mark.parametrize("save", [savemat, save_hdf5])
@pytest.mark.parametrize(
    "variables",
    [
        {"rec": {"iq": SIGNAL}, "t": TIME, "fs": RATE},
        {"run": {"rx": {"Samples": SIGNAL, "Fs": RATE}, "tx": {"fs": 5.0}}},
        {"I": SHORTS[:, 0], "Q": SHORTS[:, 1], "x": TIME, "Sample_Rate": RATE},
        {"table": np.column_stack([TIME, PARTS]), "dt": 1 / RATE, "fc": 1e3},
        {"Y": SIGNAL[:, None], "XDelta": 1 / RATE, "InputCenter": 9.41e9},
        {"Ch1_Data": PARTS, "Ch1_Clock_Hz": RATE, "Ch1_CFrequency_Hz": 9.41e9},
    ],
)
def test_matlab_variables(tmp_path, save, variables):
    save(tmp_path / "a.mat", variables)
    recording = assert_holds(tmp_path / "a.mat")
    assert recording.sample_rate_hz == pytest.approx(RATE)
    tuned = 9.41e9 in [x for x in variables.values() if isinstance(x, float)]
    assert recording.captures[0].center_frequency_hz == (9.41e9 if tuned else None)


@pytest.mark.parametrize(("matlab_class", "scale"), [(10, 2**-15), (6, 1)])
def test_matlabs_class_sets_the_scale_however_it_is_stored(tmp_path, matlab_class, scale):
    def element(kind, body):
        return struct.pack("<II", kind, len(body)) + body + bytes(-len(body) % 8)

    flags = element(6, struct.pack("<II", 0x800 | matlab_class, 0))  # complex: int16, or double
    head = flags + element(5, struct.pack("<ii", 6000, 1)) + element(1, b"iq")
    matrix = element(14, head + b"".join(element(3, part.tobytes()) for part in SHORTS.T))
    (tmp_path / "a.mat").write_bytes(b"MATLAB 5.0".ljust(124) + b"\0\1IM" + matrix)
    assert_holds(tmp_path / "a.mat", SHORTS @ [1, 1j] * scale, sample_rate_hz=RATE)


def test_a_time_axis_is_never_the_signal(tmp_path):
    savemat(tmp_path / "a.mat", {"x": TIME, "volts": SIGNAL.real})
    np.save(tmp_path / "a.npy", np.stack([TIME, SIGNAL.real]))
    for name in ("a.mat", "a.npy"):
        stored = opened(tmp_path / name, sample_rate_hz=RATE).stored(0, 6000)
        np.testing.assert_array_equal(stored[:, 0, :], PARTS[:, :1])
    cells = np.array([SIGNAL, SIGNAL[:99]], dtype=object)
    for variables, cause in (({"x": TIME}, "no array"), ({"x": TIME, "c": cells}, r"c\(2\)")):
        savemat(tmp_path / "a.mat", variables)
        with pytest.raises(InputError, match=cause):
            opened(tmp_path / "a.mat", sample_rate_hz=RATE)


@pytest.mark.parametrize("shape", [(12, 500), (500, 64)])
@pytest.mark.parametrize("in_columns", [False, True])
def test_a_pulse_a_row_or_a_column(tmp_path, shape, in_columns):
    count, width = shape
    scan = 1 + np.sin(np.arange(count) / 9)[:, None] / 2
    rows = noise(count * width).reshape(shape) + scan * train(width, [20], chirp(24), 15)
    np.save(tmp_path / "a.npy", rows.T if in_columns else rows)
    assert (
        len(assert_holds(tmp_path / "a.npy", rows.ravel(), sample_rate_hz=RATE).captures) == count
    )


def stamped(starts, seconds, digits):
    stamps = (
        f"2025-03-14T12:00:{each:0{digits + 2 + bool(digits)}.{digits}f}Z" for each in seconds
    )
    return [{"sample_start": a, "datetime": b} for a, b in zip(starts, stamps, strict=True)]


@pytest.mark.parametrize(
    ("captures", "starts_s"),
    [
        (stamped(range(0, 6000, 1300), np.arange(0, 6000, 1300) / RATE, 3), [0]),
        (stamped(range(0, 6000, 260), np.arange(0, 6000, 260) / RATE, 3), [0]),
        (stamped([0, 3000], [0, 1], 0), [0, 1]),
        (stamped([0, 3000], [0, 0.00301], 6), [0, 0.00301]),
        (stamped([1000], [1], 0), [0.999]),
        (stamped([0, 6000], [0, 9], 0), [0]),
        ([{"sample_start": 0, "datetime": "2025-03-14T11:59:60.5Z"}], [0.5]),
    ],
)
def test_sigmf_times(tmp_path, captures, starts_s):
    recording = assert_holds(write_sigmf(tmp_path, captures=captures))
    times = [capture.time_s - NOON for capture in recording.captures]
    np.testing.assert_allclose(times, starts_s, atol=1e-6)


def test_sigmf_metadata_past_the_end(tmp_path):
    captures = [{"sample_start": 0}, {"sample_start": 7000, "header_bytes": 3}]
    marks = [{"sample_start": start, "sample_count": 20} for start in (5990, 8000)]
    with pytest.warns(InputWarning, match="may be truncated"):
        recording = assert_holds(write_sigmf(tmp_path, captures=captures, annotations=marks))
    assert recording.annotations == (Annotation(5990, 6000),)


def test_sigmf_finds_its_data(tmp_path):
    SIGNAL.tofile(tmp_path / "b.bin")
    assert_holds(write_sigmf(tmp_path, bytes(80), {"dataset": "b.bin"}))
    for file in (write_sigmf(tmp_path), tmp_path / "a.sigmf-data"):
        file.rename(tmp_path / file.name.upper())
    assert_holds(tmp_path / "A.SIGMF-META")


@pytest.mark.parametrize("origin", [0, 1e9])
def test_band_edges_are_offsets_and_mirror_with_the_samples(tmp_path, origin):
    mark = {"sample_start": 0, "freq_lower_edge": origin + 1e5, "freq_upper_edge": origin + 3e5}
    path = write_sigmf(tmp_path, captures=[{"frequency": 1e9}], annotations=[mark])
    assert opened(path).annotations == (Annotation(0, 6000, "", 1e5, 3e5),)
    inverted = assert_holds(path, SIGNAL.conj(), inverted=True)
    assert inverted.annotations == (Annotation(0, 6000, "", -3e5, -1e5),)


def test_a_copy_is_of_a_type_that_viewers_open(tmp_path):
    captures = stamped([0], [0], 0)
    captures[0] |= {"header_bytes": 3, "frequency": 1e9}
    data = b"abc" + encoded(PARTS, ">u2").tobytes()
    path = write_sigmf(tmp_path, data, {"datatype": "cu16_be"}, captures=captures)
    entry = Entry(path, "a", inverted=True)
    pulses = extract(entry).descriptors
    (copy,) = copy_names([entry], tmp_path / "copies")
    write_annotated(entry, pulses, np.array(["a"] * len(pulses)), copy)
    assert json.loads(copy.read_text())["global"]["core:datatype"] == "cf32_le"
    recording = assert_holds(copy)
    assert recording.captures == (Capture(0, 6000, 1e9, NOON),)
    assert recording.annotations[0].low_hz == pytest.approx(0.15 * RATE, rel=0.02)
