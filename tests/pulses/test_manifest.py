import subprocess
import sys

import pytest

from pulseprint.files.errors import InputError
from pulseprint.pulses.manifest import list_recordings, read_manifest


@pytest.fixture
def folder(tmp_path):
    for name in ("a.cu8", "day/b.sigmf-meta", "day/b.sigmf-data", "day/._b.sigmf-meta", "x.txt"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_every_column_as_a_spreadsheet_saves_it(folder):
    (folder / "m.csv").write_text(
        "Path;Emitter;Mode;Sample rate;center_frequency_hz;start_time;bearing_deg;Split;notes\n"
        "a.cu8;007;fast;2,5e5;433920000;1970-01-02T00:00:00Z;12,5;Train;x\n\n"
        "day\\b;r2;;;;;;;\n"
    )
    first, second = read_manifest(folder / "m.csv")
    assert (first.emitter, first.mode, first.split) == ("007", "fast", "train")
    assert (first.sample_rate_hz, first.center_frequency_hz) == (250e3, 433.92e6)
    assert (first.start_time_s, first.dated, first.bearing_deg) == (86400, True, 12.5)
    assert (second.sample_rate_hz, second.start_time_s, second.split) == (None, None, "")
    assert second.files == (folder / "day/b.sigmf-meta", folder / "day/b.sigmf-data")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("path,emitter\na.cu8,r\nlost.cu8,r", "row 3: .*lost.cu8 does not exist"),
        ("path,emitter\na.cu8,", "row 2: emitter is empty"),
        ("path,emitter,split\na.cu8,r,dev", "row 2: split 'dev'"),
        ("path,emitter,sample_rate\na.cu8,r,0", "row 2: sample_rate '0' is not positive"),
        ("path,emitter,start_time\na.cu8,r,45365.5", "row 2: .*count of days"),
        ("path,emitter,inverted\na.cu8,r,maybe", "row 2: .*neither yes nor no"),
        ("path,emitter\n", "lists no recordings"),
    ],
)
def test_faults_name_their_row(folder, text, cause):
    (folder / "m.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_manifest(folder / "m.csv")


def test_a_recording_is_listed_once(folder):
    entries = list_recordings([folder, folder / "day/b.sigmf-data"], sample_rate_hz=5)
    assert [entry.path for entry in entries] == [folder / "a.cu8", folder / "day/b.sigmf-meta"]
    assert entries[0].sample_rate_hz == 5


def test_a_folder_is_described_by_its_own_manifest(folder):
    (folder / "manifest.csv").write_text("path,emitter,sample_rate\n./a.cu8,r1,7\n")
    facts = [(entry.emitter, entry.sample_rate_hz) for entry in list_recordings([folder])]
    assert facts == [("r1", 7), ("", None)]


def test_one_recording_cannot_have_two_emitters(folder):
    (folder / "m.csv").write_text("path,emitter\na.cu8,r1\na.cu8,r2\n")
    with pytest.raises(InputError, match=r"row 3: a\.cu8 is listed for both"):
        list_recordings([folder / "m.csv"])


def test_the_import_is_light():
    code = "import sys, pulseprint.pulses.manifest; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numba", "torch", "matplotlib", "pandas"} & set(modules)
