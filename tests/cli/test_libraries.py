"""What `enroll` says of bad labels, the corrections of `library`, and `discover`."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pulseprint.cli.main import main
from pulseprint.identification.fingerprint.storage import read_library
from pulseprint.simulation.field.data_set import (
    enrolment_takes,
    listing,
    write_data_set,
    write_takes,
)
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.settings import DataSetSettings


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    write_data_set(folder, DataSetSettings(emitters=4, pulses=8, snr_db=26, seed=100))
    return folder


@pytest.fixture
def manifest(demo):
    table = pd.read_csv(demo / "manifest.csv")
    return table.assign(path=[str(demo / path) for path in table.path])


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command, checks its status, and gives all that it printed."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["pulseprint", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        text = "".join(capsys.readouterr()) + str(ended.value.code or "")
        assert bool(ended.value.code) == fails, text
        return text

    return run


def enrol(run, table):
    table.to_csv("labels.csv", index=False)
    return run("enroll", "labels.csv", "-o", "radars.h5")


def discover(run, table, library="heard.h5"):
    table[["path"]].to_csv("captures.csv", index=False)
    run("discover", "captures.csv", "--library", library, "-o", "heard.csv")
    return pd.read_csv("heard.csv", keep_default_na=False)


def samples_of(path):
    parts = np.fromfile(Path(path).with_suffix(".sigmf-data"), "<i2").astype(np.float32)
    return parts.view(np.complex64) / 32768


def test_a_clean_library_raises_no_doubt(run, manifest):
    text = enrol(run, manifest)
    assert "warning" not in text and "hardware alone, with refusal off: 100.0%" in text
    assert "left out in turn: 100.0%" in text and "2025-01-01T12:00:00Z" in text


def test_a_wrong_label_is_pointed_out_and_can_be_moved_or_removed(run, manifest):
    manifest.loc[0, "emitter"], wrong = "radar02", Path(manifest.path[0]).name
    assert f"{wrong}: is labelled 'radar02', but fits 'radar01'" in enrol(run, manifest)
    assert "warning" not in run("library", "radars.h5", "--relabel", wrong, "radar01")
    assert read_library("radars.h5").summary()["recordings"].tolist() == [4, 4, 4, 4]
    run("library", "radars.h5", "--remove-recording", wrong)
    assert wrong not in run("library", "radars.h5", "--recordings")
    assert "no recording" in run("library", "radars.h5", "--remove-recording", wrong, fails=True)


def test_names_that_differ_in_case_are_pointed_out_and_can_be_merged(run, manifest):
    manifest.loc[0, "emitter"] = "Radar01"
    assert "'Radar01' and 'radar01' differ only in case" in enrol(run, manifest)
    before = Path("radars.h5").read_bytes()
    assert "--merge" in run("library", "radars.h5", "--rename", "Radar01", "radar01", fails=True)
    assert "called" in run("library", "radars.h5", "--rename", "Radar01", "unknown", fails=True)
    assert Path("radars.h5").read_bytes() == before
    assert "warning" not in run("library", "radars.h5", "--merge", "Radar01", "radar01")


def test_recordings_that_are_empty_clipped_or_shared_are_named(run, manifest, demo):
    pulses = samples_of(manifest.path[0])
    noise = np.random.default_rng(0).normal(size=20_000).astype(np.float32)
    noise.tofile("quiet.cf32")
    pulses.view(np.float32).clip(-0.2, 0.2).tofile("loud.cf32")
    paths = ["quiet.cf32", "loud.cf32", demo / "new/interleaved.sigmf-meta"]
    more = pd.DataFrame({"path": paths, "emitter": "radar01", "sample_rate": 1e8})
    text = enrol(run, pd.concat([manifest[1:], more]))
    assert "quiet.cf32: holds no pulse" in text and "as named above: 1 of 18" in text
    assert "loud.cf32: 100% of its pulses clip" in text
    assert "interleaved.sigmf-meta: holds another transmitter" in text


def test_an_inverted_spectrum_is_diagnosed_and_can_be_declared(run, manifest):
    enrol(run, manifest[1:])
    shutil.copy("radars.h5", "copy.h5")
    samples_of(manifest.path[0]).conj().tofile("mirror.cf32")
    arguments = "enroll", "mirror.cf32", "--sample-rate", 1e8, "--emitter", "radar01", "-o"
    assert "fits 'radar01' only with its spectrum inverted" in run(*arguments, "radars.h5")
    assert "warning" not in run(*arguments, "copy.h5", "--inverted")


@pytest.fixture(scope="module")
def captures(tmp_path_factory):
    """Three radars, each heard three times in each of two modes."""
    folder = tmp_path_factory.mktemp("captures")
    settings = DataSetSettings(recordings=3, pulses=8, snr_db=30)
    takes = enrolment_takes(draw_emitters(101, 3), settings)
    takes = [take for take in takes if take.trains[0].mode.name in ("constant", "long")]
    write_takes([replace(take, time_s=60.0 * n) for n, take in enumerate(takes)], folder, 101, None)
    table = listing(takes)
    return table.assign(path=[str(folder / path) for path in table.path])


def test_discovered_names_follow_the_radars_whatever_the_order(run, captures):
    rows = discover(run, captures)
    assert rows.emitter.tolist() == np.repeat(["E0001", "E0002", "E0003"], 6).tolist()
    ratios = json.loads(rows.likelihoods[0])
    assert max(ratios, key=ratios.get) == "E0001"
    backwards = discover(run, captures[::-1], "other.h5")
    assert backwards.emitter.tolist()[::-1] == rows.emitter.tolist()
    assert discover(run, captures).emitter.tolist() == rows.emitter.tolist()
    assert len(read_library("heard.h5").entries) == 18


def test_names_last_are_never_reused_and_rows_tell_of_a_renaming(run, captures):
    discover(run, captures.iloc[[0, 1, 6, 7]])
    run("library", "heard.h5", "--rename", "E0001", "pilot", "--remove", "E0002")
    rows = discover(run, captures.iloc[[2, 12, 13, 14]])
    assert rows.emitter.tolist() == ["pilot", "E0003", "E0003", "E0003"]
    assert rows.formerly.tolist()[:2] == ['["E0001"]', ""]


def test_discover_follows_a_pipe(run, captures):
    discover(run, captures.iloc[[0, 1]])
    stream = np.concatenate([samples_of(captures.path[at])[:170_000] for at in (2, 12, 13)])
    options = "--format cf32 --sample-rate 1e8 --center-frequency 9.4e9 --every 0.0017"
    command = f"discover - {options} --library heard.h5 -o live.csv".split()
    program = [sys.executable, "-c", "from pulseprint.cli.main import main; main()"]
    subprocess.run(program + command, input=stream.tobytes(), check=True, capture_output=True)
    assert pd.read_csv("live.csv").emitter.tolist() == ["E0001", "E0002", "E0002"]
    assert read_library("heard.h5").names.tolist() == ["E0001", "E0002"]


def test_discover_replaces_no_other_file_and_enrols_no_silence(run):
    np.random.default_rng(0).normal(size=20_000).astype(np.float32).tofile("quiet.cf32")
    Path("notes.h5").write_text("notes")
    arguments = "discover", "quiet.cf32", "--sample-rate", 1e8, "-o", "heard.csv", "--library"
    assert "not an emitter library" in run(*arguments, "notes.h5", fails=True)
    run(*arguments, "heard.h5")
    assert pd.read_csv("heard.csv").pulses.tolist() == [0] and not Path("heard.h5").exists()
