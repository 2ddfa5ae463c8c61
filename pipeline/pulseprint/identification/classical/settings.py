"""Settings of the classical baselines. Lengths are in samples."""

from typing import Literal

from pydantic import Field, PositiveInt

from pulseprint.files.settings import Settings


class ClassicalSettings(Settings):
    window: int = Field(1024, ge=16, le=65536)
    enrol_on: Literal["reference", "all"] = "reference"  # the paper's constant mode, or every one


class EnvelopeSettings(ClassicalSettings):
    smoothing: PositiveInt = 3
    front: int = Field(128, ge=8)


class BispectrumSettings(ClassicalSettings):
    segment: int = Field(64, ge=8)


class AmbiguitySettings(ClassicalSettings):
    lags: PositiveInt = 16


class PulseParameterSettings(ClassicalSettings):
    smoothing: PositiveInt = 7
    edge: int = Field(16, ge=2)  # searched on each side of an edge
