from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint.entries import Entry, select
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.settings import FingerprintSettings
from pulseprint.identification.fingerprint.storage import VERSION, read_library, write_library
from pulseprint.pulses.batch import Pulses
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import CONSTANT, UNHEARD_MODES


@pytest.fixture
def path(library, tmp_path):
    write_library(library, tmp_path / "library.h5")
    return tmp_path / "library.h5"


@pytest.mark.parametrize("count", [1, 2])
def test_one_recording_an_emitter_is_enough(radars, entries_of, record, count):
    library = EmitterLibrary.fit(entries_of(radars[:count], [CONSTANT], pulses=48))
    pulses, labels = record(radars[:count], UNHEARD_MODES)
    answers = library.decide(pulses, pulses.recording)
    assert answers.names[answers.best].tolist() == [*labels.emitter[::16]]
    assert answers.named.mean() > 0.6


def test_emitters_are_added_and_removed(library, radars, entries_of, record):
    fewer = library.without("radar03")
    pulses, _ = record(radars[2:3], UNHEARD_MODES[:1])
    assert fewer.decide(pulses, pulses.recording).emitter.tolist() == ["unknown"]
    restored = fewer.added(entries_of(radars[2:3], UNHEARD_MODES[:1], pulses=32))
    assert restored.decide(pulses, pulses.recording).emitter.tolist() == ["radar03"]
    summary = restored.summary()
    assert [column[2] for column in summary.values()] == ["radar03", 1, 32, 1]
    with pytest.raises(ValueError, match="no emitter is called 'radar99'"):
        library.without("radar99")


def test_a_recording_enrolled_twice_counts_once(library):
    again = replace(library.entries[0], recording="a copy")
    assert len(select([*library.entries, again], library.settings)) == len(library.entries)
    with pytest.raises(ValueError, match="'a copy' is labelled 'other'"):
        library.added([replace(again, emitter="other")])


def test_size_is_bounded_and_every_mode_is_kept(library, radars, record):
    settings = FingerprintSettings(pulses_per_recording=5, recordings_per_emitter=4)
    kept = select(library.entries, settings)
    assert len(kept) == len({(entry.emitter, entry.mode) for entry in kept}) == 6 * 4
    pulses, _ = record(radars[:1], [CONSTANT])
    assert len(Entry.measure(pulses, emitter="a", recording="b", settings=settings)) == 5


def test_entries_that_make_no_library_are_refused(library):
    first = library.entries[0]
    blank = Entry.measure(Pulses.from_cuts([np.zeros(99)], 1e8), emitter="mute", recording="x")
    for entries, cause in (
        ([replace(first, emitter="Unknown")], "cannot be called 'Unknown'"),
        ([replace(first, emitter="undecided")], "cannot be called"),
        ([first, blank], "'mute' has no pulse"),
    ):
        with pytest.raises(ValueError, match=cause):
            EmitterLibrary.fit(entries)


def test_a_stored_library_answers_and_refits_the_same(library, path, radars, record):
    stored = read_library(path)
    pulses, _ = record(radars, UNHEARD_MODES[:1], pulses=2)
    expected = library.decide(pulses).log_likelihood
    np.testing.assert_array_equal(stored.decide(pulses).log_likelihood, expected)
    np.testing.assert_allclose(stored.added([]).decide(pulses).log_likelihood, expected)


def test_the_stored_samples_are_bounded_and_give_the_same_profile(library, path, radars, record):
    entry = read_library(path).entries[0]
    assert Entry.measure(entry.samples, emitter="", recording="").id == library.entries[0].id
    long = Entry.measure(record(radars[:1], [CONSTANT], pulses=100)[0], emitter="", recording="")
    assert (len(long), len(long.samples.samples)) == (100, 2**15)


def test_format_1_opens_whole_and_takes_new_emitters(entries_of, record, tmp_path):
    old = read_library(Path(__file__).with_name("radars-v1.h5"))
    assert [column.tolist() for column in old.summary().values()][1:] == [
        [4] * 5,
        [96] * 5,
        [4] * 5,
    ]
    assert old.entries[0].recording == "enrol/radar01-constant-1.sigmf-meta"
    units = [replace(unit, gate_lag_s=0.0, phase_deg=0.0) for unit in draw_emitters(0, 7)]
    del units[5]  # as like radar04 as one recording is to the next, in any format
    pulses, labels = record(units, UNHEARD_MODES)
    truth = labels.emitter[::16]
    answers = old.decide(pulses, pulses.recording).emitter
    right = answers == np.where(truth == "radar07", "unknown", truth)
    assert right.mean() > 0.9 and set(answers[~right]) <= {"undecided"}

    write_library(old.added(entries_of(units[5:], [CONSTANT], recordings=2)), tmp_path / "new.h5")
    new = read_library(tmp_path / "new.h5")
    answers = new.decide(pulses, pulses.recording)
    assert answers.names[answers.best].tolist() == truth.tolist()
    assert answers.named.mean() > 0.9
    for name, rows in old.entries[0].controls.items():
        np.testing.assert_array_equal(new.entries[0].controls[name], rows)


def test_names_stay_text(library, tmp_path):
    names = ["../a/b", "=1+1", "雷达 'é' [red]"]
    entries = [replace(e, emitter=n) for e, n in zip(library.entries, names, strict=False)]
    write_library(EmitterLibrary.fit(entries), tmp_path / "library.h5")
    assert read_library(tmp_path / "library.h5").names.tolist() == sorted(names)


def newer(file):
    file.attrs["version"] = VERSION + 1


def foreign(file):
    del file.attrs["format"]


def oversized(file):
    del file["profiles"]
    file.create_dataset("profiles", (10**9, 300), "f4", chunks=(10, 300))


def linked(file):
    del file["model"]
    file["model"] = h5py.ExternalLink("other.h5", "model")


def indefinite(file):
    file["model/family0_mode"][0, 0] = -1


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (newer, "from a newer pulseprint"),
        (foreign, "is not an emitter library"),
        (oversized, "damaged.*'profiles' should hold"),
        (linked, "damaged.*'model' is missing"),
        (indefinite, "damaged"),
    ],
)
def test_a_file_that_is_not_as_written_is_refused(path, edit, cause):
    with h5py.File(path, "r+") as file:
        edit(file)
    with pytest.raises(InputError, match=f"library.h5: .*{cause}"):
        read_library(path)


def test_broken_bytes_are_refused(path):
    whole = path.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for content, cause in (
        (b"", "not an emitter library"),
        (b"path,emitter\n", "not an emitter library"),
        (whole[:middle], "damaged"),
        (flipped, "damaged"),
    ):
        path.write_bytes(content)
        with pytest.raises(InputError, match=cause):
            read_library(path)
    for absent in (path.with_name("absent.h5"), path.parent):
        with pytest.raises(InputError, match="cannot be read"):
            read_library(absent)


def test_a_failed_write_leaves_the_old_library(library, path):
    resource = pytest.importorskip("resource")
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) // 2, limits[1]))
    try:
        with pytest.raises(InputError, match="cannot be written"):
            write_library(library, path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
