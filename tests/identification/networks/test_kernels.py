"""The hand-written kernels against PyTorch's own operations in float64."""

import numpy as np
import pytest
import torch

from pulseprint.identification.networks.kernels import cpu, dispatch, plain, winograd
from pulseprint.identification.networks.kernels.interface import Folded, Norm
from tests.devices import DEVICES

TOLERANCE = {"cpu": 3e-6, "cuda": 6e-3}  # float32, and bfloat16


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def maps_on(device, *shape, mean=0.0):
    stored = torch.bfloat16 if device == "cuda" and shape[-1] == 32 else torch.float32
    return (torch.randn(shape) + mean).to(device, stored)


def exact(tensor):
    return tensor.detach().cpu().double().requires_grad_(tensor.requires_grad)


def assert_near(actual, expected, tolerance):
    assert actual.shape == expected.shape
    assert (exact(actual) - expected).norm() <= tolerance * expected.norm()


def assert_same_gradients(out, expected, inputs, references, tolerance):
    assert out.grad_fn.name().startswith(("_Convolve", "_Activate", "_AddPairs"))
    assert_near(out, expected, tolerance)
    gradient = torch.randn_like(out)
    ours = torch.autograd.grad(out, inputs, gradient)
    theirs = torch.autograd.grad(expected, references, exact(gradient))
    for actual, reference in zip(ours, theirs, strict=True):
        assert_near(actual, reference, tolerance)


def test_winograds_form_is_a_convolution():
    samples, taps = np.random.default_rng(0).normal(size=(2, winograd.POINTS))
    points = (winograd.TAPS @ taps[:3]) * (winograd.SAMPLES @ samples)
    np.testing.assert_allclose(winograd.OUTPUTS.T @ points, np.correlate(samples, taps[:3]))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "shape", [(1, 2, 32), (7, 6, 32), (3, 50, 32), (90, 512, 32), (1, 16, 2), (40, 1040, 2)]
)
def test_convolution(device, shape):
    maps = maps_on(device, *shape).requires_grad_(shape[2] == 32)
    weight = torch.randn(32, 2 * shape[2], 3, device=device)[:, shape[2] :].requires_grad_()
    given = maps, weight
    references = tuple(map(exact, given))
    expected = torch.conv1d(references[0].mT, references[1], padding=1).mT
    wanted = slice(0 if maps.requires_grad else 1, None)
    out = dispatch.convolve(*given).maps
    assert_same_gradients(out, expected, given[wanted], references[wanted], TOLERANCE[device])


@pytest.mark.parametrize("shape", [(2, 7, 32), (2, 18, 2), (2, 16, 5)])
def test_other_shapes_take_the_plain_path(shape):
    maps, weight = torch.randn(shape), torch.randn(32, shape[2], 3, requires_grad=True)
    out = dispatch.convolve(maps, weight).maps
    assert "Convolve" not in out.grad_fn.name()
    assert_near(out, torch.conv1d(exact(maps).mT, exact(weight), padding=1).mT, TOLERANCE["cpu"])


def test_the_input_has_a_gradient_if_it_is_asked_for():
    windows, weight = torch.randn(1, 16, 2, requires_grad=True), torch.randn(32, 2, 3)
    dispatch.convolve(windows, weight).maps.sum().backward()
    torch.testing.assert_close(windows.grad[0, 5], weight.sum((0, 2)))


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("ways", "queries", "length"), [(2, 1, 4), (5, 20, 256), (3, 150, 12)])
def test_pairs(device, ways, queries, length):
    given = [maps_on(device, count, length, 32).requires_grad_() for count in (ways, queries)]
    references = list(map(exact, given))
    expected = torch.stack([way + query for query in references[1] for way in references[0]])
    out = dispatch.add_pairs(*given).maps
    assert_same_gradients(out, expected, given, references, TOLERANCE[device])


def by_identity(maps):
    weight = torch.eye(32, device=maps.device)[:, :, None] * maps.new_tensor([0, 1, 0])
    return dispatch.convolve(maps, weight)


def by_adding_nothing(maps):
    return dispatch.add_pairs(torch.zeros_like(maps[:1]), maps)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(("pooled", "summed"), [(False, by_identity), (True, by_adding_nothing)])
@pytest.mark.parametrize(("pulses", "length", "mean"), [(3, 2, 0), (7, 50, 3), (70, 512, -1)])
def test_activation(device, pooled, summed, pulses, length, mean):
    maps = maps_on(device, pulses, length, 32, mean=mean).requires_grad_()
    gain, bias, *running = torch.randn(4, 32, device=device)  # negative gains reverse the pooling
    norm = Norm(gain.requires_grad_(), bias.requires_grad_(), *(each.clone() for each in running))
    given = maps, *norm
    references = tuple(map(exact, given))
    expected = torch.batch_norm(references[0].mT, *references[1:], True, 0.1, 1e-5, False).relu()
    expected = (torch.max_pool1d(expected, 2) if pooled else expected).mT
    out = dispatch.activate(summed(maps), norm, pooled)
    assert_same_gradients(out, expected, given[:3], references[:3], TOLERANCE[device])
    for statistic, reference in zip(given[3:], references[3:], strict=True):
        assert_near(statistic, reference, 1e-5)


def test_variance_survives_a_large_mean():
    maps, norm = torch.randn(20, 512, 32) + 1000, Norm(*torch.ones(4, 32))
    dispatch.activate(by_adding_nothing(maps), norm, pooled=False)
    assert_near(norm.running_var, 0.9 + 0.1 * exact(maps).var((0, 1)), 1e-6)


def folded(channels=32, **kind):
    return Folded(torch.randn(32, channels, 3) / channels**0.5, torch.randn(32), **kind)


def in_float64(block):
    return block._replace(weight=exact(block.weight), shift=exact(block.shift))


@pytest.mark.parametrize("length", [16, 48, 1024])
def test_extraction(length):
    windows = torch.randn(3, length, 2)
    blocks = [folded(2, pooled=True), folded(pooled=True), folded(), folded(rectified=False)]
    expected = plain.extract(exact(windows), list(map(in_float64, blocks)))
    assert_near(cpu.extract(windows, blocks), expected, TOLERANCE["cpu"])


@pytest.mark.parametrize(
    ("length", "ways", "shots"), [(4, 1, 1), (12, 2, 3), (256, 5, 6), (40, 37, 2)]
)
def test_relation(length, ways, shots):
    known, asked = torch.randn(2, 9, length, 32)
    supports, queries = torch.randint(9, (3, ways, shots)), torch.randint(9, (3, 7))
    block, dense = folded(pooled=True), torch.randn(8, length * 8)
    expected = plain.relate(
        exact(known), supports, exact(asked), queries, in_float64(block), exact(dense)
    )
    assert_near(
        cpu.relate(known, supports, asked, queries, block, dense), expected, TOLERANCE["cpu"]
    )


@pytest.mark.parametrize("index", [-1, 2])
def test_relation_refuses_a_pulse_that_is_not_there(index):
    halves, table = torch.randn(2, 4, 32), torch.tensor([[[0, index]]])
    with pytest.raises(IndexError):
        cpu.relate(halves, table, halves, table[0], folded(pooled=True), torch.randn(8, 32))
