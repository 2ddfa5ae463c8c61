"""A method of your own: a small network on the spectrum of the envelope.

In params.yaml, under `methods`:

    mine: {class: "examples/models/spectrum.py:Spectrum", settings: {steps: 200}}
"""

import numpy as np
import torch


class Spectrum:
    def __init__(self, steps=200, rate=1e-2, seed=0):
        self.steps, self.rate, self.seed = steps, rate, seed

    def _inputs(self, pulses):
        envelope = torch.from_numpy(np.abs(pulses.windows(1024)))
        spectrum = torch.fft.rfft(envelope / envelope.norm(dim=1, keepdim=True)).abs()
        return spectrum[:, 1:].square().unflatten(1, (8, -1)).sum(2).sqrt()

    def _network(self, emitters):
        return torch.nn.Sequential(
            torch.nn.BatchNorm1d(8),
            torch.nn.Linear(8, 32),
            torch.nn.ReLU(),
            torch.nn.Linear(32, emitters),
        )

    def train(self, pulses, labels):
        torch.manual_seed(self.seed)
        network = self._network(len(labels.names))
        optimiser = torch.optim.Adam(network.parameters(), self.rate)
        fitted = ~labels.validation
        inputs, truth = self._inputs(pulses.take(fitted)), torch.from_numpy(labels.codes[fitted])
        for _ in range(self.steps):
            optimiser.zero_grad()
            torch.nn.functional.cross_entropy(network(inputs), truth).backward()
            optimiser.step()
        return {name: tensor.numpy() for name, tensor in network.state_dict().items()}

    def enroll(self, model, pulses, labels):
        network = self._network(len(labels.names))
        network.load_state_dict({name: torch.tensor(array) for name, array in model.items()})
        return network.eval()

    def score(self, library, pulses):
        return library(self._inputs(pulses)).detach().numpy()
