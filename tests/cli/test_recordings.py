import os
import resource
import shutil
import signal
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from pulseprint.cli.main import main
from pulseprint.identification.fingerprint.storage import read_library, write_library
from pulseprint.identification.operations.enroll import enroll
from pulseprint.pulses.manifest import read_manifest
from pulseprint.simulation.field.data_set import write_data_set
from pulseprint.simulation.field.settings import DataSetSettings


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_data_set(folder, DataSetSettings(emitters=4, pulses=10, seed=100))
    return folder


@pytest.fixture(scope="module")
def enrolled(demo):
    write_library(enroll(read_manifest(demo / "manifest.csv")), demo / "radars.h5")
    return demo / "radars.h5"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, enrolled):
    """Runs a command beside a copy of the library, and gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(enrolled, "radars.h5")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["pulseprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        code = ended.value.code
        return int(bool(code)), "".join(capsys.readouterr()) + (
            code if isinstance(code, str) else ""
        )

    return run


def test_identify_writes_every_output(run, demo):
    extras = ("--per-pulse", "each.csv", "--annotate", "copies", "--plot", "--workers", 2)
    assert run("identify", "radars.h5", demo / "new", "-o", "found.csv", *extras)[0] == 0
    found, truth = pd.read_csv("found.csv"), pd.read_csv(demo / "truth.csv")
    assert ",".join(found).startswith("path,emitter,probability,pulses,time,bearing_deg,pri_low_s,")
    assert list(found)[-2:] == ["likelihood_radar04", "likelihood_unknown"]
    assert sorted(found["path"]) == sorted(str(demo / path) for path in truth["path"])
    alone = found[found["path"].str.contains("new/radar")]
    named = alone[~alone["emitter"].isin(["unknown", "undecided"])]
    assert len(named) >= 3 and all(row.emitter in row.path for row in named.itertuples())
    assert pd.to_datetime(found["time"]).dt.year.min() > 2000
    assert len(pd.read_csv("each.csv")) == found["pulses"].sum()
    assert Image.open("found.png").height > 500

    assert run("pulses", "copies", "--annotations", "-o", "marks.csv")[0] == 0
    assert set(pd.read_csv("marks.csv")["label"]) >= set(found["emitter"])


def test_a_manifest_gives_time_and_bearing(run, demo, tmp_path):
    name = demo / "new/radar01-between.sigmf-meta"
    (tmp_path / "new.csv").write_text(f"path,start_time,bearing_deg\n{name},12.5,271\n")
    assert run("identify", "radars.h5", "new.csv", "-o", "found.csv")[0] == 0
    row = pd.read_csv("found.csv").iloc[0]
    assert (row["time"], row["bearing_deg"]) == pytest.approx((12.5, 271), abs=1e-3)


def test_enroll_adds_and_library_removes(run, demo):
    (stranger,) = demo.glob("new/stranger*meta")
    status, text = run("enroll", stranger, "--emitter", "[red]$x$", "-o", "radars.h5", "--plot")
    assert status == 0
    assert "held out" in text and "carrier" in text and "one recording each: [red]$x$" in text
    assert Image.open("radars.png").width > 300
    assert run("library", "radars.h5", "--remove", "radar01", "--remove", "radar03")[0] == 0
    assert read_library("radars.h5").names.tolist() == ["[red]$x$", "radar02", "radar04"]
    assert "did you mean 'radar02'" in run("library", "radars.h5", "--remove", "Radar02")[1]


def test_annotations_label_an_unvalidated_library(run, demo):
    status, text = run("enroll", demo / "new/interleaved", "--annotations", "-o", "new.h5")
    assert status == 0 and "unvalidated" in text
    assert len(read_library("new.h5").names) == 3


@pytest.mark.parametrize("workers", [1, 2])
def test_one_bad_recording_costs_the_others_nothing(run, tmp_path, workers):
    samples = np.zeros(3000, np.complex64)
    samples[1000:1400] = 1
    for number in range(20):
        (samples * (np.nan if number == 7 else 1)).tofile(tmp_path / f"{number:02}.cf32")
    for command in (["pulses"], ["identify", "radars.h5"]):
        table = f"{command[0]}.csv"
        status, text = run(*command, ".", "--sample-rate", 1e8, "-o", table, "--workers", workers)
        assert status == 1 and "07.cf32: sample 0 is NaN" in text
        assert len(pd.read_csv(table)) == 19


def test_faults_leave_the_library_as_it_was(run, demo, tmp_path, enrolled):
    good = demo / "new/radar01-between.sigmf-meta"
    (tmp_path / "more.csv").write_text(f"path,emitter\n{good},radar01\nlost.cu8,radar09\n")
    np.zeros(500, np.complex64).tofile("quiet.cf32")
    for arguments, cause in [
        (["more.csv"], "more.csv: row 3: lost.cu8 does not exist"),
        ([good], "names no emitter"),
        (["quiet.cf32", "--emitter", "x"], "no sample rate"),
        (["quiet.cf32", "--emitter", "x", "--sample-rate", 1e8], "no pulse that can be measured"),
    ]:
        status, text = run("enroll", *arguments, "-o", "radars.h5")
        assert status == 1 and cause in text
    assert "also an input" in run("identify", "radars.h5", "more.csv", "-o", "more.csv")[1]
    assert "like a library" in run("pulses", good, "-o", "radars.h5")[1]
    assert (
        "another folder"
        in run("identify", "radars.h5", good, "-o", "o", "--annotate", good.parent)[1]
    )
    assert (tmp_path / "radars.h5").read_bytes() == enrolled.read_bytes()
    assert run("enroll", "more.csv", "--skip-bad", "-o", "radars.h5")[0] == 0
    assert len(read_library("radars.h5").entries) == 17


def test_a_file_that_is_no_library_or_a_newer_one_is_left_alone(run, demo, tmp_path):
    (tmp_path / "notes.h5").write_text("notes")
    with h5py.File("radars.h5", "r+") as file:
        file.attrs["version"] = 999
    for name, cause in (("notes.h5", "library"), ("radars.h5", "newer")):
        before = (tmp_path / name).read_bytes()
        status, text = run("enroll", demo / "manifest.csv", "-o", name)
        assert status == 1 and cause in text
        assert (tmp_path / name).read_bytes() == before


def test_a_full_disk_leaves_the_library_as_it_was(run, demo, tmp_path, enrolled):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (enrolled.stat().st_size // 2, limits[1]))
    try:
        status, text = run("library", "radars.h5", "--remove", "radar01")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert status == 1 and "radars.h5: cannot be written" in text
    assert [path.name for path in tmp_path.iterdir()] == ["radars.h5"]
    assert (tmp_path / "radars.h5").read_bytes() == enrolled.read_bytes()


def test_a_command_replaces_only_its_own_outputs(run, demo, tmp_path):
    for day, name in (("day1", "radar01-between"), ("day2", "radar02-longer")):
        (tmp_path / day).mkdir()
        for suffix in (".sigmf-meta", ".sigmf-data"):
            shutil.copy(demo / f"new/{name}{suffix}", f"{day}/cap{suffix}")
    (tmp_path / "day1/Manifest.csv").write_text("path,bearing_deg\ncap.sigmf-meta,41\n")
    before = {path: path.read_bytes() for path in tmp_path.glob("day*/*")}
    identify = ("identify", "radars.h5", "day1", "-o")
    assert "not an annotated copy" in run(*identify, "o.csv", "--annotate", "day2")[1]
    assert "also an input" in run(*identify, "day1/Manifest.csv")[1]
    assert "not a table of pulses" in run("pulses", "day2", "-o", "day1/Manifest.csv")[1]
    assert before == {path: path.read_bytes() for path in tmp_path.glob("day*/*")}
    for _ in range(2):
        assert run(*identify, "o.csv", "--per-pulse", "p.csv", "--annotate", "v", "--plot")[0] == 0
        assert run("pulses", "day1", "-o", "pulses.csv")[0] == 0


def test_a_closed_pipe_loses_no_file(run, demo, monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", pipe)
        recording = demo / "new/radar01-between"
        assert (
            run("identify", "radars.h5", recording, "-o", "o.csv", "--per-pulse", "p.csv")[0] == 0
        )
    assert len(pd.read_csv("p.csv")) == 10
