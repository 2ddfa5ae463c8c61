import errno

import numpy as np
import pandas as pd
import pytest
import sigmf

from pulseprint.cli.simulate import command
from pulseprint.files.errors import InputError
from pulseprint.simulation.field import data_set

SMALL = {"emitters": 2, "pulses": 3}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("simulated")
    command(folder, snr_db=40, **SMALL)
    return folder


def test_new_recordings_hold_unheard_modes_and_a_stranger(folder):
    manifest, truth = pd.read_csv(folder / "manifest.csv"), pd.read_csv(folder / "truth.csv")
    assert set(truth.emitter) - set(manifest.emitter) == {"stranger01"}
    assert not set(truth["mode"]) & set(manifest["mode"])
    assert {folder / path for path in [*manifest.path, *truth.path]} == set(
        folder.rglob("*.sigmf-meta")
    )


def test_the_sigmf_package_finds_a_pulse_under_each_annotation(folder):
    recording = sigmf.fromfile(str(folder / "new/interleaved.sigmf-meta"))
    recording.validate()
    samples, notes = recording.read_samples(), recording.get_annotations()
    assert {note["core:label"] for note in notes} == {"radar01", "radar02", "stranger01"}
    marked = np.zeros(len(samples), bool)
    for note in notes:
        marked[note["core:sample_start"] :][: note["core:sample_count"]] = True
    power = np.abs(samples) ** 2
    assert len(notes) == 9 and power[marked].sum() > 0.98 * power.sum() and power.max() < 1


def test_the_same_seed_gives_the_same_files(folder, tmp_path):
    command(tmp_path, snr_db=40, **SMALL)
    name = "new/interleaved.sigmf-data"
    assert (tmp_path / name).read_bytes() == (folder / name).read_bytes()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "manifest.csv").write_text("mine")
    with pytest.raises(InputError, match=r"manifest\.csv: already exists"):
        command(tmp_path, **SMALL)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_full_disk_leaves_nothing(tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(data_set, "listing", fail)
    with pytest.raises(InputError, match="No space left"):
        command(tmp_path, **SMALL)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("option", [{"waveform": "saw"}, {"pulses": 0}, {"snr_db": np.nan}])
def test_a_bad_option_is_named(tmp_path, option):
    with pytest.raises(InputError, match=next(iter(option))):
        command(tmp_path, **option)


def test_magnetrons_are_enrolled_in_their_three_pulse_lengths(tmp_path):
    command(tmp_path, transmitter="magnetron", rotating=True, clip_db=15, **SMALL)
    modes = pd.read_csv(tmp_path / "manifest.csv")["mode"]
    assert set(modes) == {"short_pulse", "medium_pulse", "long_pulse"}
    assert np.fromfile(tmp_path / "new/interleaved.sigmf-data", "<i2").max() == 32767


@pytest.mark.parametrize(
    "options",
    [
        {"transmitter": "magnetron", "waveform": "barker"},
        {"harbour": True, "pulses": 3},
        {"harbour": True, "scene": True},
    ],
)
def test_an_option_that_would_be_ignored_is_refused(tmp_path, options):
    with pytest.raises(InputError, match=r"has no use|give one"):
        command(tmp_path, **options)
