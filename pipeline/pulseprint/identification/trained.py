"""A model that the workflow has trained, brought back with its method to score new pulses."""

import json
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import h5py

from pulseprint.files.arrays import FloatArray, TextArray
from pulseprint.files.errors import InputError
from pulseprint.files.plugins import load
from pulseprint.files.store import read_arrays
from pulseprint.identification.building import seeded
from pulseprint.identification.method import Model
from pulseprint.identification.registry import METHODS
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.pulses.shards import described, standing_alone


@dataclass(frozen=True)
class TrainedMethod:
    """`features` says that the method was trained on its features, in place of the samples."""

    method: Any
    model: Model
    features: bool

    def enroll(self, pulses: Pulses, labels: Labels) -> "EnrolledMethod":
        library = self.method.enroll(self.model, self.shown(pulses), labels)
        return EnrolledMethod(self, library, labels.names)

    def shown(self, pulses: Pulses) -> Pulses:
        """The pulses as the workflow hands them to this method."""
        if self.features and pulses.features is None:
            return described(pulses, self.method.features(pulses))
        return pulses


@dataclass(frozen=True)
class EnrolledMethod:
    trained: TrainedMethod
    library: Any
    names: TextArray

    def score(self, pulses: Pulses) -> FloatArray:
        """Shape (pulses, emitters), with columns in the order of `names`. Higher is likelier."""
        return self.trained.method.score(self.library, self.trained.shown(standing_alone(pulses)))


def load_model(path: str | PathLike[str], method: type | None = None) -> TrainedMethod:
    """Any model in `results/work/train/`, with the settings that it was trained under.

    Pass a class of your own as `method`: a file is never trusted to say what code is run.
    """
    model = read_arrays(Path(path))
    with h5py.File(path, "r", locking=False) as file:
        maker = json.loads(file.attrs["provenance"])
    if not isinstance(maker, dict) or "features" not in maker:
        raise InputError(path, "is not a trained model; work/index.csv lists those under `train`")
    if method is None:
        if maker["method"] not in {builtin.path for builtin in METHODS.values()}:
            raise InputError(path, f"was trained by {maker['method']}; pass that class as well")
        method = load(maker["method"])
    settings = seeded(method, maker["settings"], maker["seed"])
    return TrainedMethod(method(**settings), model, maker["features"])
