from dataclasses import replace

import pytest

from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import ENROLMENT_MODES

SEED = 200


@pytest.fixture(scope="session")
def radars():
    return draw_emitters(SEED, 6)


@pytest.fixture(scope="session")
def record():
    """Pulses and labels of simulated field radars."""

    def record(emitters, modes, recordings=1, pulses=16, snr_db=20, purpose="test", **changes):
        cuts = record_cuts(
            emitters,
            [replace(mode, **changes) for mode in modes],
            Conditions(snr_db=snr_db),
            recordings=recordings,
            pulses=pulses,
            seed=SEED,
            purpose=purpose,
        )
        return cuts.pulses, cuts.labels

    return record


@pytest.fixture(scope="session")
def entries_of(record):
    """A library entry for each simulated recording."""

    def entries_of(emitters, modes, **options):
        pulses, labels = record(emitters, modes, purpose="enrol", **options)
        return [
            Entry.measure(
                pulses.take(rows),
                emitter=labels.emitter[rows[0]],
                recording=f"take{number}",
                mode=labels.mode[rows[0]],
            )
            for number, rows in enumerate(members(pulses.recording))
        ]

    return entries_of


@pytest.fixture(scope="session")
def library(radars, entries_of):
    return EmitterLibrary.fit(entries_of(radars, ENROLMENT_MODES, recordings=2))
