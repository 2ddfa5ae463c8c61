from pathlib import Path

import numpy as np
import pytest

from pulseprint.files.errors import InputError
from pulseprint.pulses import reservoir
from pulseprint.pulses.dwells import Search, dwell, dwells, stream_dwells
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.tables import tabulate
from tests.pulses.signals import RATE, chirp, noise, train

LENGTH = 2_500_000
STARTS = np.arange(4950, LENGTH - 200, 5000)  # one in a hundred straddles the end of a dwell
ENTRY = Entry(Path("-"), "-", sample_rate_hz=RATE, start_time_s=50.0)


@pytest.fixture(scope="module")
def samples():
    return (noise(LENGTH) + train(LENGTH, STARTS, chirp(100), 25)).astype(np.complex64)


def test_a_stream_in_any_blocks_gives_a_recordings_dwells(samples):
    search = Search(every_s=0.5)
    stored = list(dwells(Recording.from_samples(samples, RATE, start_time_s=50), search))
    cuts = np.sort(np.random.default_rng(0).integers(LENGTH, size=20))
    live = list(stream_dwells(np.split(samples, cuts), ENTRY, search))
    for each in (stored, live):
        assert [one.start_s for one in each] == [50, 50.5, 51, 51.5, 52]
        assert [len(one.pulses) for one in each] == [100, 100, 100, 100, 99]
    for a, b in zip(stored, live, strict=True):
        np.testing.assert_array_equal(a.pulses.toa_s, b.pulses.toa_s)


def test_a_dwell_comes_before_the_stream_ends(samples):
    def endless():
        for _ in range(3):
            yield samples
        pytest.fail("the first dwell should have come by now")

    assert len(next(stream_dwells(endless(), ENTRY, Search())).pulses) == 200


def test_bad_streams_are_refused():
    for blocks, cause in (([], "first sample"), ([np.zeros(9)], "complex")):
        with pytest.raises(InputError, match=cause):
            list(stream_dwells(blocks, ENTRY, Search()))


def test_few_cuts_are_kept_from_all_the_time_and_from_a_rare_radar(samples, monkeypatch):
    monkeypatch.setattr(reservoir, "KEPT_PULSES", 32)
    rare = train(LENGTH, 1000 + 300_371 * np.arange(6), chirp(400, -0.3), 25)
    heard = dwell(Recording.from_samples(samples + rare, RATE))
    assert len(heard.pulses) == len(STARTS) + 6
    assert np.bincount(heard.trains.source[heard.kept]).tolist() == [26, 6]
    cuts, pulses = heard.clean(heard.trains.source == 0)
    assert np.diff(np.sort(pulses.start)).max() < LENGTH / 6
    assert np.all(cuts.lengths < 400)


def test_a_masked_band_does_not_look_empty():
    quiet, carrier = noise(200_000), 10 * np.exp(0.4j * np.pi * np.arange(200_000))
    rows = [
        tabulate(ENTRY, dwell(Recording.from_samples(x, RATE))).rows
        for x in (quiet, quiet + carrier)
    ]
    assert [(each["pulses"][0], each["kind"][0]) for each in rows] == [(0, ""), (0, "continuous")]
    assert "masks 0." in rows[1]["reason"][0]
