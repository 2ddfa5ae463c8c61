from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import resample_poly

from pulseprint.files.errors import InputError
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.identify import identify_samples
from pulseprint.pulses import reservoir
from pulseprint.pulses.dwells import dwell
from pulseprint.pulses.recording import Recording
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import ENROLMENT_MODES, UNHEARD_MODES

RATE = 100e6
RADARS = draw_emitters(100, 6)
STRANGERS = draw_emitters(100, 2, prefix="stranger")


def capture(*trains, seed=0):
    return Capture(trains, Conditions(), np.random.default_rng(seed))


@pytest.fixture(scope="module")
def library():
    entries = []
    for radar in RADARS:
        for mode in ENROLMENT_MODES:
            heard = capture(Train(radar, replace(mode, intervals_s=(30e-6,))), seed=len(entries))
            cuts = dwell(Recording.from_samples(heard.samples(), RATE)).cuts
            entries.append(Entry.measure(cuts, emitter=radar.name, recording="", mode=mode.name))
    return EmitterLibrary.fit(entries)


def test_three_interleaved_emitters_are_three_rows(library):
    emitters = [RADARS[0], RADARS[3], STRANGERS[0]]
    heard = capture(*map(Train, emitters, UNHEARD_MODES, [40] * 3))
    result = identify_samples(library, heard.samples(), RATE, start_time_s=100, bearing_deg=45)
    names = np.array([RADARS[0].name, RADARS[3].name, "unknown"])
    assert sorted(result.rows["emitter"]) == sorted(names)

    table = result.pulse_columns()
    near = np.abs(table["toa_s"][:, None] - heard.toa_s) < 1e-7
    right = near & (table["emitter"][:, None] == names[heard.train])
    assert right.any(axis=0).mean() >= 0.95

    row = {
        name: column[result.rows["emitter"] == names[1]][0] for name, column in result.rows.items()
    }
    assert (row["pri_low_s"], row["pri_high_s"]) == pytest.approx((291e-6, 339e-6), rel=1e-3)
    assert row["time"] == pytest.approx(100 + heard.toa_s[heard.train == 1][0], abs=1e-7, rel=0)
    assert row["bearing_deg"] == 45
    likelihoods = {name: value for name, value in row.items() if name.startswith("likelihood_")}
    assert sum(likelihoods.values()) == pytest.approx(1)
    assert max(likelihoods, key=likelihoods.get) == f"likelihood_{names[1]}"


@pytest.mark.parametrize(("emitter", "name"), [(RADARS[1], "radar02"), (STRANGERS[0], "unknown")])
def test_an_emitter_that_changes_mode_is_one_row(library, emitter, name):
    trains = [Train(emitter, mode, 8, 2.8e-3 * at) for at, mode in enumerate(UNHEARD_MODES)]
    rows = identify_samples(library, capture(*trains).samples(), RATE).rows
    assert (rows["emitter"].tolist(), rows["pulses"].tolist()) == ([name], [24])
    assert (rows["width_low_s"][0], rows["width_high_s"][0]) == pytest.approx(
        (2.5e-6, 7.5e-6), rel=0.02
    )


def test_two_strangers_are_two_rows(library):
    heard = capture(*map(Train, STRANGERS, UNHEARD_MODES))
    assert (
        identify_samples(library, heard.samples(), RATE).rows["emitter"].tolist() == ["unknown"] * 2
    )


def test_noise_is_one_row_with_no_emitter(library):
    rows = identify_samples(library, np.random.default_rng(0).normal(size=9000), RATE).rows
    assert (rows["emitter"].tolist(), rows["pulses"].tolist()) == ([""], [0])


def test_a_recording_at_another_rate_is_named(library):
    samples = capture(Train(RADARS[2], UNHEARD_MODES[0], 8)).samples()
    faster = resample_poly(samples, 5, 4, window=("kaiser", 3))
    assert identify_samples(library, faster, 1.25 * RATE).rows["emitter"].tolist() == ["radar03"]


def test_a_name_needs_its_probability(library):
    samples = capture(Train(RADARS[2], UNHEARD_MODES[0], 3)).samples()
    rows = identify_samples(library, samples, RATE, name_at=1, clues="hardware").rows
    assert (rows["emitter"][0], rows["runner_up"][0]) == ("undecided", "radar03")
    assert rows["reason"][0]
    rows = identify_samples(library, samples, RATE, name_at=1, false_rejection=0).rows
    assert rows["emitter"].tolist() == ["radar03"]
    for bad in ({"name_at": 90}, {"clues": "none"}, {"false_rejection": 0.9}):
        with pytest.raises(InputError):
            identify_samples(library, samples, RATE, **bad)


def test_an_inverted_spectrum_is_diagnosed(library):
    samples = capture(Train(RADARS[2], UNHEARD_MODES[0], 8)).samples()
    rows = identify_samples(library, samples.conj(), RATE).rows
    assert (
        rows["emitter"][0] == "unknown"
        and "radar03 with its spectrum inverted" in rows["reason"][0]
    )


def test_an_unvalidated_library_says_so_in_its_rows(library):
    samples = capture(Train(RADARS[2], UNHEARD_MODES[0], 8)).samples()
    once = EmitterLibrary.fit(library.entries[:: len(ENROLMENT_MODES)])
    assert "unvalidated" in identify_samples(once, samples, RATE).rows["reason"][0]
    assert "unvalidated" not in identify_samples(library, samples, RATE).rows["reason"][0]


def test_a_long_recording_keeps_few_cuts_and_counts_every_pulse(library, monkeypatch):
    monkeypatch.setattr(reservoir, "KEPT_PULSES", 16)
    samples = capture(
        Train(RADARS[4], replace(UNHEARD_MODES[0], intervals_s=(2e-5,)), 100)
    ).samples()
    assert len(dwell(Recording.from_samples(samples, RATE)).cuts) == 16
    rows = identify_samples(library, samples, RATE).rows
    assert (rows["emitter"].tolist(), rows["pulses"].tolist()) == (["radar05"], [100])
