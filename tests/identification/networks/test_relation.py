from dataclasses import replace

import numpy as np
import pytest
import torch

from benchmarks.literal import LiteralNetwork, literal_names
from benchmarks.networks import channels_first, train_literal, train_ours
from pulseprint.experiments.emitters.evaluation import draw_episodes
from pulseprint.experiments.emitters.settings import EvaluationSettings
from pulseprint.identification.networks import training
from pulseprint.identification.networks.cnn import Cnn
from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.kernels import dispatch
from pulseprint.identification.networks.relation import SUPPORT, RelationNet, RelationNetwork
from pulseprint.identification.networks.settings import RelationSettings
from pulseprint.pulses.batch import Pulses
from tests.devices import DEVICES
from tests.lab import small_cell


@pytest.mark.parametrize("dtype", [torch.float64, torch.float32])
def test_fast_form_equals_the_literal_one_in_outputs_gradients_and_statistics(dtype):
    """Float64 takes the plain path, and float32 the CPU's kernels."""
    torch.manual_seed(0)
    ours = RelationNetwork(RelationSettings(window=64)).to(dtype)
    for parameter in ours.parameters():  # negative gains too: pooling must follow the norm
        parameter.data += 0.2 * torch.randn_like(parameter) * (parameter.ndim == 1) * 4
    literal = LiteralNetwork(ours)
    episode, weights = torch.randn(2, 3, 2, 64, 2, dtype=dtype), torch.randn(6, 3, dtype=dtype)

    def assert_same(actual, expected, atol=1e-12):
        share = 1e-11 if dtype == torch.float64 else 1e-4
        assert expected.norm() > 0 and (actual - expected).norm() <= share * expected.norm()
        if dtype == torch.float64:
            torch.testing.assert_close(actual, expected, rtol=0, atol=atol)

    scores, expected = ours(episode), literal(episode.mT)
    assert_same(scores, expected)
    ((scores + expected) * weights).sum().backward()
    gradients = literal_names({name: each.grad for name, each in ours.named_parameters()})
    for name, parameter in literal.named_parameters():
        assert parameter.grad.abs().max() > 1e-9
        assert_same(gradients[name], parameter.grad, atol=1e-11)
    for name, tensor in literal_names(ours.state_dict()).items():
        assert_same(tensor, literal.state_dict()[name])

    support, queries = episode.flatten(1, 2)
    classes = ours.halves(support, SUPPORT).unflatten(0, (3, 2)).mean(1)
    assert_same(ours.scores(classes, queries).sigmoid(), literal.eval()(episode.mT))


def test_layers_have_the_papers_sizes():
    assert RelationNetwork(RelationSettings()).hidden.weight.shape == (8, 2048)
    method = Cnn(episodes=1, device="cpu")
    assert method.train(*small_cell()[0])["weights/hidden.weight"].shape == (128, 8192)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("own_kernels", [True, False])
def test_trainer_follows_a_plain_adam_loop(device, own_kernels, monkeypatch):
    if not own_kernels:
        monkeypatch.setattr(dispatch, "_training", lambda maps: None)
    pulses, labels = small_cell("f")[0]
    method = RelationNet(episodes=12, window=128, halve_every=4, device=device)
    episodes = method.episodes(pulses, labels)
    ours = train_ours(method, network_input(pulses, method.settings, method.device), episodes)
    literal = train_literal(method, channels_first(method, pulses), episodes)
    np.testing.assert_allclose(ours, literal, rtol=1e-3 if device == "cpu" else 3e-2)


@pytest.fixture(
    scope="module", params=[(m, d) for m in (RelationNet, Cnn) for d in ("cpu", "cuda")]
)
def trained(request):
    kind, device = request.param
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    known, test = small_cell("B", pulses=20)
    method = kind(episodes=250, window=192, halve_every=80, validate_every=50, device=device)
    model = method.train(*known)
    library = method.enroll(
        model, known[0].take(known[1].reference), known[1].take(known[1].reference)
    )
    return method, model, library, test


def test_network_learns(trained):
    method, model, library, (pulses, truth) = trained
    assert not model["collapsed"]
    assert (method.score(library, pulses).argmax(1) == truth.codes).mean() > 0.8


def test_a_score_depends_on_neither_batch_gain_nor_carrier_phase(trained):
    method, _, library, (pulses, _) = trained
    alone = Pulses.from_cuts([pulses[7] * 30j], pulses.sample_rate_hz)
    expected = method.score(library, pulses)[7:8]
    np.testing.assert_allclose(method.score(library, alone), expected, atol=0.03)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("shots", [1, 20])
def test_scoring_all_episodes_at_once_equals_enrolling_in_each(device, shots):
    known, (pulses, truth) = small_cell("f")
    method = RelationNet(episodes=3, window=512, device=device)
    model = method.train(*known)
    pool, supports, queries = draw_episodes(
        known[1], truth, EvaluationSettings(episodes=12 // min(shots, 6), shots=shots), seed=0
    )
    heard, labels = known[0].take(pool), known[1].take(pool)
    scores = method.score_episodes(model, heard, supports, pulses, queries)
    for support, asked, at_once in zip(supports, queries, scores, strict=True):
        library = method.enroll(model, heard.take(support.ravel()), labels.take(support.ravel()))
        alone = method.score(library, pulses.take(asked))
        np.testing.assert_allclose(at_once, alone, atol=1e-5 if device == "cpu" else 1e-3)


@pytest.mark.parametrize("kind", [RelationNet, Cnn])
def test_the_shortest_window_with_nothing_to_validate_on_or_to_score(kind):
    pulses, labels = small_cell("f")[0]
    labels = replace(labels, validation=np.zeros(len(labels), bool))
    method = kind(episodes=2, window=16, device="cpu")
    model = method.train(pulses, labels)
    assert np.isnan(model["curve/validation_accuracy"]).all()
    library = method.enroll(model, pulses, labels)
    assert np.isfinite(method.score(library, pulses)).all()
    assert method.score(library, pulses.take(slice(0))).shape == (0, len(labels.names))


def test_a_run_that_learns_nothing_is_reported_as_collapsed():
    method = RelationNet(episodes=30, window=64, validate_every=15)
    assert method.train(*small_cell(identical=True)[0])["collapsed"]


@pytest.mark.parametrize("kind", [RelationNet, Cnn])
@pytest.mark.parametrize("device", DEVICES)
def test_training_resumes_with_the_same_result(kind, device, tmp_path, monkeypatch):
    known = small_cell("f")[0]
    method = kind(episodes=20, fine_tune_episodes=0, validate_every=5, window=128, device=device)
    expected = method.train(*known)

    monkeypatch.setattr(training, "CHECKPOINT_EVERY_S", 0)
    method.checkpoint, run_to, stops = tmp_path / "checkpoint.h5", training.Trainer.run_to, []

    def killed_once(trainer, stop):
        stops.append(stop)
        run_to(trainer, stop)
        if len(stops) == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(training.Trainer, "run_to", killed_once)
    with pytest.raises(KeyboardInterrupt):
        method.train(*known)
    resumed = method.train(*known)
    assert stops == [5, 10, 15, 15, 20]
    assert resumed.keys() == expected.keys()
    for name, array in expected.items():
        np.testing.assert_array_equal(resumed[name], array)


def test_published_recipe_halves_a_rate_of_one_hundredth():
    settings = RelationSettings(as_published=True, halve_every=10_000)
    rates = training.learning_rates(settings, 20_001)[[0, 9_999, 10_000, 20_000]]
    np.testing.assert_allclose(rates, np.repeat([[0.01], [0.01], [0.005], [0.0025]], 2, axis=1))


def test_a_stated_setting_acts_beside_the_published_recipe():
    settings = RelationSettings(as_published=True, learning_rate=0.5, leak=None, input="envelope")
    assert training.learning_rates(settings, 1).tolist() == [[0.5, 0.5]]
    assert (settings.leak, settings.input, settings.keep_best) == (0, "envelope", False)
    assert RelationSettings(**settings.model_dump()) == settings
    assert RelationSettings(learning_rate=None) == RelationSettings()


@pytest.mark.parametrize("kind", [RelationNet, Cnn])
@pytest.mark.parametrize(("filters", "size"), [(2, 3), (32, 5), (12, 4)])
def test_other_filters_and_kernel_sizes_train_and_score(kind, filters, size):
    known, (pulses, _) = small_cell("f")
    method = kind(episodes=2, window=64, filters=filters, kernel_size=size, device="cpu")
    model = method.train(*known)
    assert model["weights/extractor.blocks.1.weight"].shape == (filters, filters, size)
    scores = method.score(method.enroll(model, *known), pulses)
    assert scores.shape == (len(pulses), 5) and scores.std() > 0


@pytest.mark.parametrize("size", [1, 4, 5])
@pytest.mark.filterwarnings("ignore:Using padding")
def test_any_kernel_size_is_pytorchs_convolution_of_the_same_length(size):
    maps, weight = torch.randn(3, 16, 32), torch.randn(32, 32, size)
    expected = torch.nn.functional.conv1d(maps.mT, weight, padding="same").mT
    torch.testing.assert_close(dispatch.convolve(maps, weight).maps, expected, atol=1e-4, rtol=0)
