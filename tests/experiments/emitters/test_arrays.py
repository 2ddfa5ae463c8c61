import tracemalloc

import h5py
import numpy as np
import pytest
from pydantic import ValidationError
from scipy.io import savemat

from pulseprint.experiments.emitters import arrays
from pulseprint.experiments.emitters.arrays import array_shard, window_of
from pulseprint.experiments.emitters.scoring import Votes
from pulseprint.experiments.emitters.settings import DatasetSettings
from pulseprint.files.errors import InputError

TX, DAY, RX = np.indices((3, 3, 2, 8)).reshape(4, -1)[:3] + 1
IQ = np.random.default_rng(0).normal(size=(len(TX), 32, 2)).astype(np.float32)
X = IQ.view(np.complex64)[..., 0]


def write(path, **given):
    given = {"X": IQ, "tx": TX, "day": DAY, "rx": RX} | given
    if path.suffix == ".npz":
        np.savez_compressed(path, **given)
    elif path.name == "old.mat":
        savemat(path, {name: array + 0.0 for name, array in given.items()})
    else:
        matlab = path.suffix == ".mat"
        with h5py.File(path, "w", userblock_size=512 * matlab) as file:
            file.update({k: np.atleast_2d(v).T if matlab else v for k, v in given.items()})
        with path.open("r+b") as file:
            file.write(b"MATLAB 7.3" * matlab)
    return path


def dataset(path, most=1000, **given):
    keys = {"path": str(path), "samples": "X", "emitter": "tx", "sample_rate_hz": 25e6}
    keys |= {"groups": ["day", "rx"], "test": {"day": [3]}}
    return DatasetSettings(arrays=keys | given, pulses_per_recording=most)


@pytest.mark.parametrize("name", ["set.h5", "set.npz", "old.mat", "new.mat"])
@pytest.mark.parametrize(
    ("samples", "layout"),
    [
        (IQ, None),
        (X, None),
        (X.T, None),
        (np.asfortranarray(IQ), None),
        (IQ.transpose(0, 2, 1)[..., None], None),
        (IQ.reshape(len(IQ), -1), "interleaved"),
        (np.hstack([X.real, X.imag]), "halves"),
    ],
)
def test_every_format_and_layout_gives_the_same_windows(tmp_path, name, samples, layout):
    settings = dataset(write(tmp_path / name, X=samples), layout=layout)
    pulses, truth = array_shard(settings)["test"]
    assert window_of(settings) == 32
    np.testing.assert_array_equal(pulses.windows(32), X[DAY == 3])
    assert truth.emitter.tolist() == TX[DAY == 3].astype(str).tolist()


@pytest.mark.parametrize("labels", [np.eye(3)[TX - 1], TX.astype("S2"), TX[None] * 1.0])
def test_labels_may_be_one_hot_text_or_a_row_of_floats(tmp_path, labels):
    truth = array_shard(dataset(write(tmp_path / "set.h5", tx=labels)))["test"][1]
    np.testing.assert_array_equal(truth.codes, TX[DAY == 3] - 1)


def test_a_split_by_group_shares_no_recording_and_is_reported_by_group(tmp_path):
    shard = array_shard(dataset(write(tmp_path / "set.npz"), validation={"day": 2}))
    (known, labels), (test, truth) = shard["known"], shard["test"]
    assert not set(known.recording) & set(test.recording)
    np.testing.assert_array_equal(labels.validation, DAY[DAY < 3] == 2)

    wrong = RX[DAY == 3] == 2
    votes = Votes(
        np.eye(3, dtype=int)[(truth.codes + wrong) % 3], truth.names, truth.emitter, truth.mode
    )
    rows = [
        (row["group"], row["value"], row["accuracy"], row["pulses"]) for row in votes.by_group()
    ]
    assert rows == [("day", "3", 0.5, 48), ("rx", "1", 1, 24), ("rx", "2", 0, 24)]


def test_with_no_groups_the_last_quarter_of_each_emitter_is_tested(tmp_path):
    pulses, _ = array_shard(dataset(write(tmp_path / "set.h5"), groups=[], test={}))["test"]
    np.testing.assert_array_equal(pulses.windows(32), X.reshape(3, 48, 32)[:, 36:].reshape(-1, 32))


def test_a_copy_of_a_training_window_is_not_tested(tmp_path):
    samples = X.copy()
    samples[-1] = samples[0]
    assert len(array_shard(dataset(write(tmp_path / "set.h5", X=samples)))["test"][0]) == 47


@pytest.mark.parametrize("name", ["set.h5", "set.npz"])
def test_memory_follows_what_is_kept_and_not_the_file(tmp_path, name, monkeypatch):
    monkeypatch.setattr(arrays, "BLOCK_SAMPLES", 2**14)
    samples = np.zeros((100 * len(TX), 512), np.complex64)
    samples[:, 0] = np.arange(len(samples))
    labels = {"tx": TX.repeat(100), "day": DAY.repeat(100), "rx": RX.repeat(100)}
    settings = dataset(write(tmp_path / name, X=samples, **labels), most=4)
    tracemalloc.start()
    pulses, _ = array_shard(settings)["test"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < samples.nbytes / 5
    assert pulses.windows(1)[:5, 0].real.tolist() == [3200, 3400, 3600, 3800, 4000]


@pytest.mark.parametrize(
    ("stored", "keys", "message"),
    [
        ({}, {"samples": "x"}, "has no array 'x'; did you mean 'X'"),
        ({}, {"test": {"day": [4]}}, "'day' is never '4'.*'1, 2, 3'"),
        ({}, {"test": {"day": [1, 2, 3]}}, "emitter '1' has no training window"),
        ({"day": DAY[1:]}, {}, "a label for each window is needed"),
        ({"X": X.real}, {}, "do not show I from Q"),
        ({"X": np.where(np.arange(len(X))[:, None] == 5, np.nan, X)}, {}, "window 5 is not finite"),
        ({"tx": TX.astype(object)}, {}, "pickled"),
        ({"tx": TX * 0}, {}, "holds one emitter"),
    ],
)
def test_an_unusable_set_is_refused_with_its_cause(tmp_path, stored, keys, message):
    with pytest.raises(InputError, match=message):
        array_shard(dataset(write(tmp_path / "set.npz", **stored), **keys))


def test_a_missing_or_truncated_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"none.h5.*No such file"):
        window_of(dataset(tmp_path / "none.h5"))
    for name in ("set.h5", "set.npz", "old.mat"):
        path = write(tmp_path / name)
        path.write_bytes(path.read_bytes()[:3000])
        with pytest.raises(InputError, match=name):
            array_shard(dataset(path))


def test_groups_with_no_split_are_refused():
    with pytest.raises(ValidationError, match="held out"):
        dataset("set.h5", test={})
