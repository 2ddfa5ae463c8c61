"""Settings of the two networks."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pulseprint.files.settings import Settings


class NetworkSettings(Settings):
    episodes: PositiveInt = 1200
    learning_rate: PositiveFloat = 0.003
    halve_every: PositiveInt = 300  # episodes
    validate_every: PositiveInt = 150
    fine_tune_episodes: NonNegativeInt = 0  # further episodes, on the validation modes
    as_published: bool = False  # rate 0.01 and plain ReLU, with no warm-up, prior or rotation
    device: Literal["auto", "cpu", "cuda"] = "auto"
    window: int = Field(1024, ge=16, le=65536, multiple_of=16)
    seed: NonNegativeInt = 0


class CnnSettings(NetworkSettings):
    episodes: PositiveInt = 800
    halve_every: PositiveInt = 200
    pulses_per_emitter: PositiveInt = 6  # in each batch


class RelationSettings(NetworkSettings):
    queries_per_mode: PositiveInt = 1  # the paper's K2; its K1 is K2 times the training modes
    ways: int = Field(5, ge=2)  # emitters in a training episode, at most
