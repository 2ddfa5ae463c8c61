from dataclasses import replace

import numpy as np
import pytest

from pulseprint.experiments.emitters.ceiling import ceiling_scores
from pulseprint.experiments.emitters.simulated import simulate_shard
from pulseprint.experiments.metrics import calibration_error
from pulseprint.identification.fingerprint.describe import describe
from pulseprint.identification.fingerprint.method import Fingerprint
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.channel import CHANNELS
from pulseprint.simulation.field.cuts import record_cuts
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.modes import CONSTANT, ENROLMENT_MODES, UNHEARD_MODES
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.lab.settings import SimulationSettings

METHOD = Fingerprint()
LAB = SimulationSettings(
    emitters=[{"if_amplifier": {"ip2_dbm": ip2_dbm}} for ip2_dbm in (19, 20.5, 22.5)],
    pulses_per_subset=100,
)


def enrolled(pulses, labels):
    pulses = replace(pulses, features=METHOD.features(pulses))
    return METHOD.enroll(METHOD.train(pulses, labels), pulses, labels)


@pytest.fixture(scope="module")
def unheard(radars, record):
    return record(radars, UNHEARD_MODES, recordings=4)


@pytest.fixture(scope="module", params=["field", "lab"])
def scene(request, library, unheard):
    """A gallery, and windows of 1,024 samples that it has not heard."""
    if request.param == "field":
        return library.gallery, unheard[0].take(slice(0, None, 12))
    shard = simulate_shard(LAB, "f+tau+B", 15, seed=200)
    return enrolled(*shard["known"]), shard["test"][0].take(slice(0, None, 9))


def test_scores_do_not_depend_on_the_batch(scene):
    gallery, pulses = scene
    together = METHOD.score(gallery, pulses)
    alone = [METHOD.score(gallery, pulses.take([row]))[0] for row in range(0, len(pulses), 5)]
    np.testing.assert_allclose(alone, together[::5], rtol=1e-3, atol=1e-3)
    mixed = Pulses.from_cuts([1e3 * pulses[0][:300], *list(pulses)[::-1]], pulses.sample_rate_hz)
    np.testing.assert_allclose(METHOD.score(gallery, mixed)[:0:-1], together, rtol=1e-3, atol=1e-3)


def delayed(windows, samples):
    turns = np.fft.fftfreq(windows.shape[1]) * samples
    return np.fft.ifft(np.fft.fft(windows) * np.exp(-2j * np.pi * turns))


@pytest.mark.parametrize(
    ("change", "tolerance"),
    [
        pytest.param(lambda x: x * 1e-4, 1e-3, id="gain"),
        pytest.param(lambda x: x * np.exp(2j), 1e-3, id="phase"),
        pytest.param(lambda x: np.roll(x, 17, axis=1), 0.01, id="arrival"),
        pytest.param(lambda x: delayed(x, 0.4), 0.03, id="arrival between samples"),
        pytest.param(lambda x: x * np.exp(1.1j * np.arange(1024)), 0.02, id="carrier"),
    ],
)
def test_probabilities_barely_move_with(scene, change, tolerance):
    gallery, pulses = scene
    changed = Pulses.from_cuts(change(pulses.windows(1024)), pulses.sample_rate_hz)
    before, after = (np.exp(METHOD.score(gallery, batch)) for batch in (pulses, changed))
    assert np.abs(after - before).max(axis=1).mean() < tolerance


def test_wideband_accuracy_is_near_the_ceiling_in_unheard_modes():
    shard = simulate_shard(LAB, "f+tau+B", 10, seed=200)
    pulses, labels = shard["test"]
    ours = METHOD.score(enrolled(*shard["known"]), pulses).argmax(axis=1) == labels.codes
    ceiling = ceiling_scores(LAB, "f+tau+B", pulses, labels.mode).argmax(axis=1) == labels.codes
    assert ours.mean() > ceiling.mean() - 0.02


def test_wideband_emitters_enrolled_in_one_mode_are_named_in_others():
    small = LAB.model_copy(update={"pulses_per_subset": 20})
    gallery = enrolled(*simulate_shard(small, "constant", 30, seed=200)["known"])
    pulses, labels = simulate_shard(small, "f+tau+B", 30, seed=200)["test"]
    assert np.all(METHOD.score(gallery, pulses).argmax(axis=1) == labels.codes)


def test_single_pulse_probabilities_are_calibrated(library, unheard):
    pulses, labels = unheard
    probabilities = np.exp(METHOD.score(library.gallery, pulses))
    correct = probabilities.argmax(axis=1) == labels.codes
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert correct.mean() > 0.85
    assert calibration_error(probabilities.max(axis=1), correct) < 0.04


def test_pooled_pulses_name_emitters_and_refuse_strangers(library, unheard, record):
    pulses, labels = unheard
    known = METHOD.decide(library.gallery, pulses, pulses.recording, false_rejection=0.05)
    assert np.all(known.best == labels.codes[::16])
    assert np.all(known.pulses == 16)
    assert known.refused.mean() < 0.15

    strangers, _ = record(draw_emitters(200, 10, "stranger"), UNHEARD_MODES)
    answers = METHOD.decide(library.gallery, strangers, strangers.recording, false_rejection=0.05)
    assert np.mean(answers.emitter == "unknown") >= 0.9
    assert np.median(answers.probability) > 0.9
    assert not METHOD.decide(library.gallery, strangers, strangers.recording, 0).refused.any()


@pytest.mark.parametrize("waveform", ["lfm_down", "nlfm", "barker", "frank", "plain"])
def test_emitters_are_named_in_a_waveform_never_heard(library, radars, record, waveform):
    pulses, labels = record(radars, UNHEARD_MODES, waveform=waveform)
    assert np.mean(library.decide(pulses, pulses.recording).best == labels.codes[::16]) > 0.9


@pytest.mark.parametrize(("rate_hz", "snr_db"), [(5e7, 23), (1e9, 10)])
def test_another_sample_rate_with_the_same_noise_density_does_as_well(
    library, radars, rate_hz, snr_db
):
    conditions = Conditions(snr_db, receiver=Receiver(rate_hz))
    cuts = record_cuts(radars, UNHEARD_MODES[:1], conditions, recordings=1, pulses=16, seed=200)
    assert np.mean(METHOD.score(library.gallery, cuts.pulses).argmax(1) == cuts.labels.codes) > 0.9
    answers = library.decide(cuts.pulses, cuts.pulses.recording)
    assert answers.emitter.tolist() == library.names.tolist()


def test_newcomers_enrol_from_a_few_pulses_without_training(library, record):
    newcomers = draw_emitters(200, 5, "newcomer")
    few = record(newcomers, [CONSTANT], pulses=8, purpose="enrol")
    gallery = METHOD.enroll(library.population.arrays(), *few)
    pulses, labels = record(newcomers, UNHEARD_MODES)
    assert (
        np.mean(METHOD.decide(gallery, pulses, pulses.recording).best == labels.codes[::16]) > 0.9
    )


@pytest.mark.parametrize(
    "change",
    [{"width_s": 7e-6}, {"bandwidth_hz": 18e6}, {"frequency_hz": 3e6}, {"waveform": "plain"}],
    ids=lambda change: next(iter(change)),
)
def test_the_mode_is_no_clue_between_identical_emitters(radars, record, change):
    first = record(radars[:1], [CONSTANT], 3, 32, purpose="enrol")
    second = record([replace(radars[0], name="twin")], [CONSTANT], 3, 32, purpose="enrol", **change)
    gallery = enrolled(
        Pulses.concatenate([first[0], second[0]]), Labels.concatenate([first[1], second[1]])
    )
    shares = [
        np.exp(METHOD.score(gallery, record(radars[:1], [CONSTANT], 8, **mode)[0]))[:, 0].mean()
        for mode in ({}, change)
    ]
    assert abs(shares[0] - shares[1]) < 0.2


def test_identical_emitters_share_the_probability_even_from_one_recording_each(radars, record):
    twins = [replace(radars[0], name=f"twin{number}") for number in range(3)]
    gallery = enrolled(*record([radars[1], *twins], [CONSTANT], purpose="enrol"))
    pulses, _ = record(radars[:2], [CONSTANT], recordings=4)
    probabilities = METHOD.decide(gallery, pulses, pulses.recording).probabilities
    assert probabilities[:4].max() < 0.75
    assert np.all(probabilities[4:, 0] > 0.99)


def test_an_emitter_enrolled_in_one_mode_is_not_refused_in_others(radars, record):
    gallery = enrolled(*record(radars, [CONSTANT], recordings=3, snr_db=30, purpose="enrol"))
    pulses, labels = record(radars, UNHEARD_MODES, snr_db=35)
    answers = METHOD.decide(gallery, pulses, pulses.recording)
    assert np.all(answers.best == labels.codes[::16])
    assert answers.named.mean() > 0.8 and not answers.refused.any()

    strangers, _ = record(draw_emitters(200, 10, "stranger"), [CONSTANT], snr_db=30)
    assert METHOD.decide(gallery, strangers, strangers.recording).refused.all()


def test_echoes_that_enrolment_lacked_give_no_wrong_name(library, radars):
    harbour = Conditions(snr_db=25, channel=CHANNELS["harbour"])
    cuts = record_cuts(radars, ENROLMENT_MODES, harbour, recordings=1, pulses=16, seed=200)
    answers = library.decide(cuts.pulses, cuts.pulses.recording)
    assert np.all((answers.best == cuts.labels.codes[::16]) | ~answers.named)
    assert answers.named.mean() > 0.6 and answers.refused.mean() < 0.1


def test_cached_features_stand_in_for_samples(library, unheard):
    pulses = unheard[0].take(slice(20))
    cached = replace(pulses, samples=pulses.samples[:0], features=METHOD.features(pulses))
    np.testing.assert_array_equal(*(METHOD.score(library.gallery, p) for p in (pulses, cached)))


def test_empty_batches_and_blank_cuts_are_answered(library):
    nothing = Pulses.from_cuts([], 1e8)
    assert METHOD.score(library.gallery, nothing).shape == (0, 6)
    assert library.decide(nothing, np.zeros(0, int)).emitter.tolist() == []
    blank = library.decide(Pulses.from_cuts([np.zeros(300)], 1e8))
    assert blank.emitter.tolist() == ["unknown"]
    np.testing.assert_allclose(blank.probabilities, 1 / 6, atol=1e-3)


def test_misuse_is_named(library, unheard):
    pulses = unheard[0].take(slice(4))
    with pytest.raises(ValueError, match="a group for each of 4 pulses"):
        library.decide(pulses, np.zeros(3, int))
    with pytest.raises(ValueError, match="false_rejection"):
        library.decide(pulses, false_rejection=5)
    with pytest.raises(ValueError, match="false_rejecton"):
        Fingerprint(false_rejecton=0.1)


def test_the_description_follows_the_hardware(radars, record):
    pair = [replace(radars[0], name=name, droop_db_per_us=d) for name, d in (("a", 0), ("b", 0.3))]
    table = describe(*record(pair, ENROLMENT_MODES[3:], snr_db=30))
    assert list(table) == ["emitter", "feature", "mean", "spread"]
    droops = table["mean"][table["feature"] == "droop_per_us"]
    assert np.diff(droops) == pytest.approx(0.3 * np.log(10) / 20, rel=0.15)


def test_a_faint_harmonic_among_strong_ones_is_named_from_a_very_clear_enrolment():
    amplifiers = [{"if_amplifier": {"ip2_dbm": ip2_dbm}} for ip2_dbm in (16, 18, 21, 25, 35)]
    shard = simulate_shard(SimulationSettings(emitters=amplifiers), "constant", 30, seed=0)
    pulses, labels = shard["test"]
    scores = METHOD.score(enrolled(*shard["known"]), pulses.take(slice(0, None, 30)))
    assert np.all(scores.argmax(axis=1) == labels.codes[::30])
