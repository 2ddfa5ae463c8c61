"""A library that grows with no labels: among many sisters, over days, and when it is full."""

from dataclasses import replace
from itertools import islice

import numpy as np
import pandas as pd

from pulseprint.experiments.joined.watch import _measure
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.operations import discovery
from pulseprint.identification.operations.clustering import new_weight
from pulseprint.identification.operations.grouping import Naming
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import CONSTANT
from pulseprint.simulation.joined.coast import draw_days

EMPTY = EmitterLibrary.fit([])
KEPT = {"recordings_per_emitter": 6}


def heard(units, modes, recordings, day=0):
    """Unlabelled entries, an hour apart, and whose each is."""
    conditions = Conditions(30, tuning_error_hz=0)
    cuts = record_cuts(units, modes, conditions, recordings=recordings, pulses=8, seed=300 + day)
    groups = members(cuts.pulses.recording)
    entries = [
        Entry.measure(
            cuts.pulses.take(rows), emitter="", recording=f"{day}/{n}", time_s=3600 * (99 * day + n)
        )
        for n, rows in enumerate(groups)
    ]
    return entries, [cuts.labels.emitter[rows[0]] for rows in groups]


def learned(library, entries):
    library, verdicts = discovery.learn(library, entries, Naming())
    return library, np.array([verdict.emitter for verdict in verdicts])


def test_forty_ships_heard_a_few_times_each_get_a_name_each():
    day = next(draw_days(300, 40, 2, None))
    captures = list(islice(day.captures, 130))
    rows, entries = _measure(replace(day, captures=captures, dwells=day.dwells[:130]))
    truth = [captures[row].trains[0].emitter.name for row in rows]
    library, names = learned(EMPTY, entries)
    table = pd.crosstab(truth, names).drop(columns="undecided", errors="ignore")
    assert (table.sum() - table.max()).sum() <= 0.03 * len(entries)
    assert table.max(axis=1).sum() >= 0.85 * len(entries)
    assert len(library.names) <= 1.1 * len(table)


def test_an_emitter_follows_a_drift_that_would_make_it_a_stranger():
    radar, *others = draw_emitters(300, 4)
    first, _ = learned(EMPTY, heard([radar, *others], [CONSTANT], 3)[0])
    library = replace(first, settings=first.settings.model_copy(update=KEPT))
    for day in range(1, 13):
        aged = replace(radar, rise_s=radar.rise_s + 1.5e-9 * day)
        entries = heard([aged], [CONSTANT], 2, day)[0]
        library, names = learned(library, entries)
        assert set(names) == {"E0001"}
    assert not first.decide_entries(entries).named.any()
    assert len(library.entries) == 3 * 3 + 6


def test_a_full_library_forgets_what_it_heard_once_and_nothing_else(monkeypatch):
    monkeypatch.setattr(discovery, "MOST_EMITTERS", 3)
    radars = draw_emitters(300, 5)
    entries = heard(radars[:2], [CONSTANT], 3)[0] + heard(radars[2:3], [CONSTANT], 1, 1)[0]
    library, _ = learned(EMPTY, entries)
    library, names = learned(library, heard(radars[3:4], [CONSTANT], 2, 2)[0])
    assert library.names.tolist() == ["E0001", "E0002", "E0004"] and set(names) == {"E0004"}
    _, verdicts = discovery.learn(library, heard(radars[4:], [CONSTANT], 2, 3)[0], Naming())
    assert {each.reason for each in verdicts} == {"a new emitter, but the library is full"}


def test_emitters_heard_once_never_make_a_new_one_likelier_than_all_of_them():
    assert new_weight([1] * 100) == 100
    assert new_weight([1] * 9 + [10] * 4) == 13 * 10 / 41
