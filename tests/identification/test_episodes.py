import numpy as np

from pulseprint.identification.episodes import balanced_batches, relation_episodes, shots
from tests.lab import small_cell


def test_an_episode_follows_the_papers_rule():
    pulses, labels = small_cell("f")[0]
    assert shots(labels, queries_per_mode=2) == 2 * 4
    rng = np.random.default_rng(0)
    table = relation_episodes(rng, labels, pulses.recording, ~labels.validation, (50, 3, 8))
    support, queries = table[:, 0], table[:, 1]
    assert not labels.validation[table].any()
    assert labels.reference[support].all()
    assert (labels.emitter[table] == labels.emitter[table[:, :1, :, :1]]).all()
    assert all(len(set(names)) == 3 for names in labels.emitter[support[..., 0]])
    assert (np.sort(labels.mode[queries]) == np.repeat(["f:1", "f:3", "f:5", "f:7"], 2)).all()


def test_without_modes_support_and_queries_come_from_different_recordings():
    pulses, labels = small_cell()[0]
    rng = np.random.default_rng(0)
    table = relation_episodes(rng, labels, pulses.recording, ~labels.validation, (50, 5, 4))
    recording = pulses.recording[table]
    assert (recording[:, 0, :, :, None] != recording[:, 1, :, None, :]).all()


def test_batches_use_every_pulse_equally():
    _, labels = small_cell()[0]
    table = balanced_batches(np.random.default_rng(0), labels, labels.validation, 20, 3)
    assert (labels.codes[table] == np.arange(5)[:, None]).all()
    assert (np.bincount(table.ravel(), minlength=len(labels)) == 3 * labels.validation).all()
