from dataclasses import fields, replace

import h5py
import numpy as np
import pytest

from pulseprint.files.errors import InputError
from pulseprint.files.store import read_arrays, write_arrays
from pulseprint.pulses import shards
from pulseprint.pulses.batch import Labels, Measurement, Pulses
from pulseprint.pulses.shards import load_shard, write_shard

CUTS = [np.arange(length) * (1 + 1j) for length in (300, 1, 500, 2)]
PART = Pulses.from_cuts(CUTS, 2e6, np.array([0, 0, 1, 2])), Labels.of(["é", "=1+1", "é", "../x"])


@pytest.fixture
def path(tmp_path):
    shards.write_shard(tmp_path / "shard.h5", {"known": PART, "test": PART}, {"seed": 1})
    return tmp_path / "shard.h5"


def test_a_shard_reads_back_whole_from_contiguous_arrays(path):
    for stored, written in zip(shards.load_shard(path, "test"), PART, strict=True):
        np.testing.assert_equal(vars(stored), vars(written))
    with h5py.File(path) as file:
        assert file["known/samples"].chunks is None
        assert file.attrs["provenance"] == '{"seed": 1}'


def test_taking_and_windowing_keep_each_pulse():
    chosen = PART[0].take(np.array([3, 0]))
    np.testing.assert_array_equal(chosen.windows(3), [[0, 1 + 1j, 0], [0, 1 + 1j, 2 + 2j]])
    assert chosen.recording.tolist() == [2, 0]


@pytest.mark.parametrize("fault", ["truncated", "flipped", "empty"])
def test_a_damaged_shard_is_refused_with_the_remedy(path, fault):
    content = bytearray(path.read_bytes())
    with h5py.File(path) as file:
        content[file["known/samples"].id.get_offset() + 99] ^= 1
    path.write_bytes({"truncated": content[:5000], "flipped": content, "empty": b""}[fault])
    with pytest.raises(InputError, match=r"shard\.h5: is damaged .* delete it and run"):
        shards.load_shard(path)


def test_joining_many_shards_stays_within_the_memory_limit(path, monkeypatch):
    even = Pulses.from_cuts(np.ones((40, 10)), 1.0), Labels.of(["a"] * 20 + ["b"] * 20)
    shards.write_shard(path, {"known": even})
    monkeypatch.setattr(shards, "MOST_JOINED_BYTES", 2 * even[0].samples.nbytes)
    for count in (4, 20):
        pulses, labels = shards.load_known([path] * count)
        assert len(pulses) == 80
        assert (labels.emitter == "a").sum() == 40


def test_models_keep_scalars_and_text_and_refuse_objects(tmp_path):
    model = {"a/b": np.eye(2)[::-1], "flag": True, "name": "é", "none": np.empty((0, 3))}
    write_arrays(tmp_path / "model.h5", model)
    np.testing.assert_equal(read_arrays(tmp_path / "model.h5"), model)
    with pytest.raises(TypeError, match="'net' must be an array of numbers or text"):
        write_arrays(tmp_path / "other.h5", {"net": object()})
    assert [file.name for file in tmp_path.iterdir()] == ["model.h5"]


def test_a_measurement_comes_back(tmp_path):
    measurement = Measurement(*(np.array([n, np.inf]) for n in range(len(fields(Measurement)))))
    measurement = replace(measurement, modulation=np.array(["none", "lfm_up"]))
    pulses = Pulses(np.ones(4, "c8"), np.array([0, 1, 4]), 1.0, np.arange(2), None, measurement)
    labels = Labels(*(np.zeros(2) for _ in fields(Labels)))
    write_shard(tmp_path / "a.h5", {"known": (pulses, labels)})
    np.testing.assert_equal(vars(load_shard(tmp_path / "a.h5")[0].measurement), vars(measurement))
