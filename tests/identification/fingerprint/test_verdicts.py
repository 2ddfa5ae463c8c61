"""What is named, what is not, and why; with and without the working parameters."""

from dataclasses import replace

import numpy as np
import pytest

from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import members
from pulseprint.identification.fingerprint.parameters import Steadiness, Values, WorkingParameters
from pulseprint.identification.fingerprint.terms import RIPPLE_DELAYS_S
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.magnetrons import draw_magnetrons
from pulseprint.simulation.field.modes import CONSTANT, ENROLMENT_MODES, MARINE_MODES, UNHEARD_MODES
from pulseprint.simulation.field.receiver import Receiver

CLEAR = Conditions(30, tuning_error_hz=0)
CLIPPED = Conditions(30, receiver=Receiver(clip_db=24))


def heard(units, modes, conditions=CLEAR, recordings=1, purpose="test"):
    cuts = record_cuts(
        units, modes, conditions, recordings=recordings, pulses=12, seed=200, purpose=purpose
    )
    return [
        Entry.measure(cuts.pulses.take(rows), emitter=cuts.labels.emitter[rows[0]], recording="")
        for rows in members(cuts.pulses.recording)
    ]


def tuned(entries, carriers_hz):
    """Each emitter on its carrier, give or take a kilohertz."""
    rng = np.random.default_rng(len(entries))
    return [
        replace(e, parameters=WorkingParameters(carriers_hz[e.emitter] + rng.normal(0, 1e3), 4e-6))
        for e in entries
    ]


@pytest.fixture(scope="module")
def magnetrons():
    return draw_magnetrons(200, 10)


@pytest.fixture(scope="module")
def marine(magnetrons):
    return EmitterLibrary.fit(heard(magnetrons[:5], MARINE_MODES, recordings=2, purpose="enrol"))


def test_magnetrons_are_named_and_their_sisters_seldom_are(marine, magnetrons):
    known = heard(magnetrons[:5], MARINE_MODES)
    sisters = heard(draw_magnetrons(200, 25)[5:], MARINE_MODES)
    answers = marine.decide_entries(known)
    assert answers.named.mean() >= 0.85
    assert np.all((answers.emitter == [e.emitter for e in known]) | ~answers.named)
    answers = marine.decide_entries(sisters)
    assert answers.named.mean() <= 0.05 and answers.probability[answers.named].max() < 0.97


def test_a_reflection_inside_the_transmitter_is_learned_and_not_taken_for_drift(radars):
    """Its ripple changes with the carrier, so each mode shows another."""
    units = [replace(unit, echo=0.03 + 0j, echo_delay_s=180e-9) for unit in radars]
    library = EmitterLibrary.fit(heard(units, ENROLMENT_MODES, purpose="enrol"))
    ripples = library.population.families[0].reference.ripples
    assert RIPPLE_DELAYS_S[ripples.argmax()] == pytest.approx(180e-9, abs=31e-9)
    answers = library.decide_entries(heard(units, UNHEARD_MODES))
    assert answers.names[answers.best].tolist() == 3 * [unit.name for unit in units]


def test_another_kind_is_unknown_both_ways(marine, library, magnetrons, radars):
    for enrolled, others in (
        (marine, heard(radars, [CONSTANT])),
        (marine, heard(draw_magnetrons(200, 4, "other", "other"), MARINE_MODES[1:])),
        (library, heard(magnetrons, MARINE_MODES[2:])),
    ):
        answers = enrolled.decide_entries(others)
        assert answers.refused.all()
        assert answers.probability.min() > 0.9


def test_enrolling_another_kind_changes_no_answer(library, marine, radars):
    asked = heard(radars, UNHEARD_MODES[:1])
    both = library.added(marine.entries)
    before, after = library.decide_entries(asked), both.decide_entries(asked)
    assert after.emitter.tolist() == before.emitter.tolist() == [e.emitter for e in asked]


def test_a_weak_signal_is_undecided_and_has_a_runner_up(library, radars):
    answers = library.decide_entries(heard(radars, [CONSTANT], Conditions(1)))
    assert set(answers.emitter) == {"undecided"}
    assert set(answers.reason) == {"too weak"}
    assert answers.runner_up.tolist() == answers.names[answers.best].tolist()
    np.testing.assert_allclose(answers.likelihoods.sum(axis=1), 1)


def test_a_name_needs_its_probability(library, radars):
    asked = heard(radars, UNHEARD_MODES[:1])
    assert library.decide_entries(asked).probability.min() >= 0.9
    assert not library.decide_entries(asked, name_at=1).named.any()
    assert library.decide_entries(asked, name_at=1, false_rejection=0).named.all()


def test_clipped_twins_are_named_by_their_settings_alone(radars):
    twins = [replace(radars[0], name=f"twin{number}") for number in range(8)]
    carriers_hz = {twin.name: 9.4e9 + 3e5 * number for number, twin in enumerate(twins)}
    enrolled = tuned(heard(twins, [CONSTANT], CLIPPED, 4, "enrol"), carriers_hz)
    library, asked = (
        EmitterLibrary.fit(enrolled),
        tuned(heard(twins, [CONSTANT], CLIPPED), carriers_hz),
    )
    answers = library.decide_entries(asked)
    assert answers.names[answers.best].tolist() == list(carriers_hz)
    assert answers.named.any() and answers.probability.min() > 0.7
    assert set(answers.reason[answers.named]) == {"clipped, so named by its settings"}
    alone = library.decide_entries(asked, clues="hardware")
    assert (set(alone.emitter), set(alone.reason)) == ({"undecided"}, {"clipped"})


@pytest.mark.parametrize("apart_hz", [0, 1e6], ids=["shared", "distinct"])
def test_settings_count_only_if_distinct_and_never_overrule_hardware(library, radars, apart_hz):
    carriers_hz = {unit.name: 9.4e9 + apart_hz * number for number, unit in enumerate(radars)}
    library = EmitterLibrary.fit(tuned(library.entries, carriers_hz))
    asked = heard(radars, [CONSTANT])
    alone = np.diag(library.decide_entries(asked, clues="hardware").log_likelihood)
    gain = np.diag(library.decide_entries(tuned(asked, carriers_hz)).log_likelihood) - alone
    assert np.all(gain > 1) if apart_hz else np.all(np.abs(gain) < 0.5)

    swapped = dict(zip(carriers_hz, np.roll(list(carriers_hz.values()), 1), strict=True))
    answers = library.decide_entries(tuned(asked, swapped))
    assert answers.names[answers.best].tolist() == list(carriers_hz)
    assert np.all(np.diag(answers.log_likelihood) - alone > np.log(1 / 30) - 1e-9)


def test_leaving_out_is_as_if_it_had_never_been_enrolled(library):
    entry = library.entries[0]
    for leave_out, gone in (
        ("recording", {entry.id}),
        ("emitter", {e.id for e in library.entries if e.emitter == entry.emitter}),
    ):
        left_out = library.decide_entries([entry], leave_out=leave_out).log_likelihood
        removed = library.without_entries(gone, refit=False).decide_entries([entry]).log_likelihood
        np.testing.assert_allclose(left_out[np.isfinite(left_out)], removed[0], atol=1e-6)


def test_an_empty_library_still_tells_one_emitter_from_two(radars):
    empty = EmitterLibrary.fit([])
    first, again = heard(radars, [CONSTANT]), heard(radars, [CONSTANT], purpose="again")
    ratios = empty.likeness(again, first)
    assert np.diag(ratios).min() > 1
    assert ratios[~np.eye(len(radars), dtype=bool)].max() < 0
    assert set(empty.decide_entries(first).reason) == {"nothing is enrolled"}


def test_a_clock_is_known_again_in_a_mode_that_other_emitters_have_shown():
    """Twelve clocks lie 20 ppm apart. The first is heard in one mode, and the rest in both."""
    rng, clocks = np.random.default_rng(0), 1 + 20e-6 * np.arange(12)

    def sent(emitter, mode):
        interval_s = (1e-3, 3.33e-4)[mode] * clocks[emitter] * (1 + rng.normal(0, 1e-6))
        return WorkingParameters(np.nan, (8e-7, 1e-7)[mode], interval_s)

    takes = [(e, mode) for e in range(12) for mode in (0, 1) for _ in range(3) if e or not mode]
    values, emitter = Values.of([sent(*take) for take in takes]), np.array(takes)[:, 0]
    steadiness, kept = Steadiness.learn(values, emitter), np.ones(len(takes), bool)
    ratios = steadiness.log_ratios(Values.of([sent(0, 1)]), 0, values, emitter, kept, False)
    assert ratios[0] > np.log(5) and ratios[1:].max() < 0
