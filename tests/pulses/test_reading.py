import hashlib
import json
import struct
import tarfile
import wave
import zipfile

import h5py
import numpy as np
import pytest
import sigmf
from scipy.io import savemat, wavfile

from pulseprint.files.errors import InputError
from pulseprint.pulses.annotating import copy_names, write_annotated
from pulseprint.pulses.extraction import extract
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.reading import open_recording
from tests.pulses.signals import RATE, assert_found, chirp, noise, train

STARTS, WIDTH = [500, 2100, 4000], 150
SIGNAL = (noise(6000) + train(6000, STARTS, chirp(WIDTH, 0.2, 0.1), 25)) / 32
PARTS = SIGNAL.view(np.float32).reshape(-1, 2)
DATATYPES = [
    f"{kind}{number}{order}"
    for kind in "cr"
    for number in ("f64", "f32", "i32", "u32", "i16", "u16", "i8", "u8")
    for order in (("",) if number.endswith("8") else ("_le", "_be"))
]


def encoded(parts, dtype):
    dtype = np.dtype(dtype)
    if dtype.kind == "f":
        return parts.astype(dtype)
    scale = 2.0 ** (8 * dtype.itemsize - 1)
    return np.round((parts.astype(float) + (dtype.kind == "u")) * scale).astype(dtype)


def write_sigmf(folder, data=None, header=(), **lists):
    data = PARTS.tobytes() if data is None else data
    fields = {"version": "1.2.0", "datatype": "cf32_le", "sample_rate": RATE} | dict(header)

    def core(item):
        return {f"core:{key}": value for key, value in item.items() if value is not None}

    metadata = {"global": core(fields), "captures": [{"core:sample_start": 0}], "annotations": []}
    metadata |= {key: [core(item) for item in items] for key, items in lists.items()}
    (folder / "a.sigmf-data").write_bytes(data)
    (folder / "a.sigmf-meta").write_text(json.dumps(metadata))
    return folder / "a.sigmf-meta"


def pulses_of(path, rate=RATE, annotations=False, **fields):
    entry = Entry(path, path.name, sample_rate_hz=rate, **fields)
    return extract(entry, annotations=annotations).descriptors


def assert_same_pulses(path, level_db=25 - 30.1):
    pulses = pulses_of(path)
    assert_found(pulses, STARTS, WIDTH, 1)
    np.testing.assert_allclose(pulses.frequency_hz, 0.2 * RATE, rtol=0.005)
    np.testing.assert_allclose(pulses.bandwidth_hz, 0.1 * RATE, rtol=0.02)
    np.testing.assert_allclose(pulses.amplitude_db, level_db, atol=0.3)


@pytest.mark.parametrize("datatype", DATATYPES)
def test_every_sigmf_datatype(datatype, tmp_path):
    dtype = sigmf.sigmffile.dtype_info(datatype)["component_dtype"]
    data = encoded(PARTS if datatype[0] == "c" else PARTS[:, 0], dtype).tobytes()
    path = write_sigmf(tmp_path, data, {"datatype": datatype})
    assert_same_pulses(path)
    with open_recording(Entry(path, "a")) as recording:
        samples = recording.read(100, 5000)
    theirs = sigmf.fromfile(path).read_samples(100, 4900)
    np.testing.assert_allclose(samples if datatype[0] == "c" else samples.real, theirs, atol=1e-6)


def write_mat73(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["iq"] = SIGNAL.view([("real", "f4"), ("imag", "f4")])[None]
        file["Fs"] = [[RATE]]


def write_wav24(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 3, int(RATE), 0, "NONE", ""))
        file.writeframes(encoded(PARTS, "<i4").view("u1").reshape(-1, 4)[:, 1:].tobytes())


def write_archive(path):
    meta = write_sigmf(path.parent, header={"sha512": hashlib.sha512(PARTS).hexdigest()})
    members = [meta, meta.with_suffix(".sigmf-data")]
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for member in members:
                archive.write(member, f"a/{member.name}")
    else:
        with tarfile.open(path, "w:" + path.suffix[1:].replace("sigmf", "")) as archive:
            for member in members:
                archive.add(member, f"a/{member.name}")


WRITERS = {
    "a.cu8": encoded(PARTS, "u1").tofile,
    "a.cs8": encoded(PARTS, "i1").tofile,
    "a.CS16": encoded(PARTS, "<i2").tofile,
    "a.cf32": SIGNAL.tofile,
    "a.cfile": SIGNAL.tofile,
    "complex.npy": lambda path: np.save(path, SIGNAL.astype(">c16")),
    "columns.npy": lambda path: np.save(path, np.asfortranarray(encoded(PARTS, "i2"))),
    "rows.npy": lambda path: np.save(path, PARTS.T),
    "real.npy": lambda path: np.save(path, SIGNAL.real),
    "a.mat": lambda path: savemat(path, {"rx": SIGNAL, "t": np.arange(6000), "note": "x"}),
    "pair.mat": lambda path: savemat(path, {"I": SIGNAL.real, "Q": SIGNAL.imag}, oned_as="column"),
    "v73.mat": write_mat73,
    "16.wav": lambda path: wavfile.write(path, int(RATE), encoded(PARTS, "i2")),
    "8.wav": lambda path: wavfile.write(path, int(RATE), encoded(PARTS, "u1")),
    "24.wav": write_wav24,
    "mono.wav": lambda path: wavfile.write(path, int(RATE), SIGNAL.real),
    "a.sigmf-data": lambda path: write_sigmf(path.parent),
    **dict.fromkeys(("b.sigmf", "b.sigmf.gz", "b.sigmf.xz", "b.sigmf.zip"), write_archive),
}


@pytest.mark.parametrize("name", WRITERS)
def test_one_signal_in_every_format_and_in_its_annotated_copy(name, tmp_path):
    WRITERS[name](tmp_path / name)
    assert_same_pulses(tmp_path / name)

    entry, pulses = Entry(tmp_path / name, name, sample_rate_hz=RATE), pulses_of(tmp_path / name)
    (copy,) = copy_names([entry], tmp_path / "copies")
    write_annotated(entry, pulses, np.array(["a", "b", "a"]), copy)
    sigmf.fromfile(copy).validate()
    assert_same_pulses(copy)
    assert pulses_of(copy, annotations=True).label.tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("data")])
def test_an_empty_or_truncated_file_is_refused(name, tmp_path):
    path = tmp_path / name
    WRITERS[name](path)
    whole = path.read_bytes()
    for size, cause in ((len(whole) // 4 * 2 + 1, "truncated"), (3, "truncated"), (0, "empty")):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            pulses_of(path)


def test_channels(tmp_path):
    data = np.stack([noise(6000, seed=5) / 32, SIGNAL, np.roll(SIGNAL, 300)], axis=1).tobytes()
    path = write_sigmf(tmp_path, data, {"num_channels": 3})
    assert pulses_of(path).channel.tolist() == [1, 1, 1, 2, 2, 2]
    assert_found(pulses_of(path, channel=2), np.add(STARTS, 300), WIDTH, 1)
    with pytest.raises(InputError, match="no channel 3"):
        pulses_of(path, channel=3)


def test_captures_with_headers_tunings_and_times(tmp_path):
    captures = [
        {
            "sample_start": 0,
            "header_bytes": 5,
            "frequency": 1e9,
            "datetime": "1970-01-01T00:01:00Z",
        },
        {"sample_start": 2150, "header_bytes": 7},
        {"sample_start": 3000, "frequency": 2e9, "datetime": "1970-01-01T00:02:00.000000000Z"},
    ]
    data = b"\xff" * 5 + PARTS[:2150].tobytes() + b"\xff" * 7 + PARTS[2150:].tobytes() + b"\xff" * 3
    path = write_sigmf(tmp_path, data, {"trailing_bytes": 3, "dataset": "a.bin"}, captures=captures)
    (tmp_path / "a.sigmf-data").rename(tmp_path / "a.bin")
    pulses = pulses_of(path)
    assert_found(pulses, STARTS, WIDTH, 1)
    np.testing.assert_allclose(pulses.frequency_hz - 0.2 * RATE, [1e9, 1e9, 2e9], atol=1e3, rtol=0)
    np.testing.assert_allclose(pulses.time_s, [60.0005, 60.0021, 120.001], atol=2e-6, rtol=0)


def test_annotations_give_bounds_and_labels(tmp_path):
    marks = [{"sample_start": 1000 + s, "sample_count": 140, "label": f"r{s}"} for s in STARTS]
    captures = [{"sample_start": 1000}]
    path = write_sigmf(tmp_path, None, {"offset": 1000}, annotations=marks, captures=captures)
    pulses = pulses_of(path, annotations=True)
    assert_found(pulses, STARTS, 140, 0)
    assert pulses.label.tolist() == ["r500", "r2100", "r4000"]
    np.testing.assert_allclose(pulses.snr_db, 25, atol=0.5)


def test_a_matrix_holds_a_capture_a_row(tmp_path):
    np.save(tmp_path / "a.npy", noise(10_000).reshape(10, -1) + train(1000, [200], chirp(300), 20))
    assert_found(pulses_of(tmp_path / "a.npy"), 200 + 1000 * np.arange(10), 300, 1)


NAN = np.where(np.arange(6000)[:, None] == 1234, np.float32(np.nan), PARTS).tobytes()


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"header": {"sha512": "0" * 128}}, "checksum"),
        ({"data": NAN}, "sample 1,234 is NaN"),
        ({"data": NAN, "header": {"datatype": "rf32_le"}}, "sample 2,468 is NaN"),
        ({"data": b""}, "no samples"),
        ({"data": PARTS.tobytes()[:-3]}, "truncated"),
        ({"captures": [{"sample_start": 0, "datetime": "noon"}]}, "ISO 8601"),
        ({"header": {"sample_rate": None}}, "no sample rate"),
        ({"header": {"sample_rate": "fast"}}, "not a finite number"),
        ({"header": {"datatype": "cf16"}}, "not a SigMF datatype"),
    ],
)
def test_faulty_sigmf_is_refused(keywords, cause, tmp_path):
    with pytest.raises(InputError, match=f"a.sigmf-meta: .*{cause}"):
        pulses_of(write_sigmf(tmp_path, **keywords), rate=None)


@pytest.mark.parametrize(("lost", "given"), [("data", "meta"), ("meta", "data")])
def test_half_a_pair_is_refused(lost, given, tmp_path):
    write_sigmf(tmp_path).with_suffix(f".sigmf-{lost}").unlink()
    with pytest.raises(InputError, match=f"a.sigmf-{lost} is missing"):
        pulses_of(tmp_path / f"a.sigmf-{given}")


def test_a_pickle_is_not_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}, {}]), allow_pickle=True)
    with pytest.raises(InputError, match="no array of numbers"):
        pulses_of(tmp_path / "a.npy")


def test_rf64(tmp_path):
    data = encoded(PARTS, "<i2").tobytes()
    header = b"RF64\xff\xff\xff\xffWAVEds64" + struct.pack("<IQQQI", 28, 0, len(data), 6000, 0)
    header += b"fmt " + struct.pack("<IHHIIHH", 16, 1, 2, int(RATE), 4 * int(RATE), 4, 16)
    (tmp_path / "a.wav").write_bytes(header + b"data\xff\xff\xff\xff" + data + b"junk\0\0\0\0\0")
    assert_same_pulses(tmp_path / "a.wav")
