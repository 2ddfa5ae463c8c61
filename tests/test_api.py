import pandas as pd
import pytest

from pulseprint import api
from tests.captures import write_captures
from tests.workflow.project import Project


def test_python_gives_the_commands_answers(tmp_path):
    manifest = write_captures(tmp_path)
    api.write_library(api.enroll(manifest), tmp_path / "library.h5")
    Project(tmp_path).run("pulseprint identify library.h5 manifest.csv -o found.csv")
    found = api.identify(tmp_path / "library.h5", manifest)
    assert found["emitter"].tolist() == list("aaabbb")
    written = pd.read_csv(tmp_path / "found.csv", dtype={"pri_levels_s": str})
    texts = dict.fromkeys(found.select_dtypes(exclude="number"), "")
    written = written.astype(dict.fromkeys(texts, object)).fillna(texts)
    pd.testing.assert_frame_equal(found, written, check_dtype=False)


def test_a_bad_recording_raises_unless_it_is_to_be_skipped(tmp_path):
    write_captures(tmp_path, takes=1)
    (tmp_path / "b0.cf32").write_bytes(b"")
    with pytest.raises(api.InputError, match=r"b0\.cf32: is empty"):
        api.find_pulses(tmp_path, sample_rate_hz=1e6)
    with pytest.warns(UserWarning, match="is empty"):
        assert len(api.find_pulses(tmp_path, sample_rate_hz=1e6, skip_bad=True)) == 12
