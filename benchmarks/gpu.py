"""The network benchmarks on a GPU, with the literal network on the same card."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import torch

from benchmarks.harness import Case
from benchmarks.networks import testing_cases, training_cases


def cases() -> Iterator[Case]:
    if torch.cuda.is_available():
        for case in chain(training_cases("cuda", 1000), testing_cases("cuda")):
            card = torch.cuda.get_device_name()
            yield replace(case, benchmark=f"{case.benchmark}_gpu", hardware=card)
