import numpy as np
import pytest
import torch

from pulseprint.identification.networks.inputs import network_input
from pulseprint.identification.networks.settings import NetworkSettings
from pulseprint.pulses.batch import Pulses


def channels(samples, **settings):
    pulses = Pulses.from_cuts([np.asarray(samples)], 1e6)
    return network_input(pulses, NetworkSettings(**settings), torch.device("cpu"))[0].numpy().T


@pytest.mark.parametrize("amplitude", [1e-25, 1, 1e25])
def test_a_phase_step_shows_about_the_carriers_own_step(amplitude):
    place = np.arange(64)
    phase = 2 * np.pi * 5 * place / 64 + 0.2 * (place == 20) + 1.0
    envelope, steps = channels(amplitude * np.exp(1j * phase), window=64)
    np.testing.assert_allclose(envelope, np.sqrt(2), rtol=1e-5)
    expected = np.sqrt(2) * np.sin(0.2) * ((place == 20) * 1.0 - (place == 21))
    np.testing.assert_allclose(steps, expected, atol=1e-5)


def test_as_published_gives_i_and_q_cropped_scaled_and_padded():
    i, q = channels(np.full(40, 3 + 4j), window=20, as_published=True)
    np.testing.assert_allclose(i + 1j * q, np.sqrt(2) * (0.6 + 0.8j) * (np.arange(32) < 20), 1e-6)


def test_silence_gives_zeros():
    assert not channels(np.zeros(16), window=16).any()
