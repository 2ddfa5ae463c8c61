import numpy as np
import pytest

from pulseprint.experiments.emitters.recorded import recorded_shard
from pulseprint.experiments.emitters.settings import DatasetSettings
from pulseprint.files.errors import InputError
from tests.captures import write_captures


def shard(manifest, **settings):
    return recorded_shard(DatasetSettings(manifest=str(manifest), **settings), seed=0)


def test_splits_are_drawn_by_recording_whatever_the_order_of_rows(tmp_path):
    manifest = write_captures(tmp_path, takes=4)
    first = shard(manifest)
    (known, labels), (test, truth) = first["known"], first["test"]
    assert not set(known.recording) & set(test.recording)
    assert not set(known.recording[labels.validation]) & set(known.recording[~labels.validation])
    assert (len(known), labels.validation.sum(), len(test)) == (2 * 3 * 12, 2 * 12, 2 * 12)
    assert list(truth.names) == ["a", "b"]

    heading, *rows = manifest.read_text().splitlines()
    manifest.write_text("\n".join([heading, *reversed(rows)]))
    np.testing.assert_array_equal(shard(manifest)["test"][0].samples, test.samples)


def test_the_reference_mode_gives_support_and_is_never_tested(tmp_path):
    parts = shard(
        write_captures(tmp_path, takes=4), reference_mode="SEARCH", pulses_per_recording=5
    )
    labels, truth = parts["known"][1], parts["test"][1]
    assert set(labels.mode[labels.reference]) == {"search"}
    assert set(truth.mode) == {"track"}
    assert len(truth) == 2 * 5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (["a0 a train", "a1 a test"], "lists one emitter"),
        (["a0 a train", "b0 b test"], "emitter 'b' has no training recording"),
        (["a0 a train", "b0 b train"], "no row with the split 'test'"),
        (["a0 a train", "b0 b train", "b1 b "], "row 4: has no split"),
        (["a0 a train", "b0 b train", "b0 b test"], "holds the same pulses as b0.cf32"),
        (["a0 a ", "a1 a ", "b0 b "], "is the only recording of 'b'"),
    ],
)
def test_an_unusable_manifest_is_refused_with_its_cause(tmp_path, rows, message):
    manifest = write_captures(tmp_path, takes=2)
    lines = ["{}.cf32,{},{},1e6".format(*row.split(" ")) for row in rows]
    manifest.write_text("\n".join(["path,emitter,split,sample_rate", *lines]))
    with pytest.raises(InputError, match=message):
        shard(manifest)
