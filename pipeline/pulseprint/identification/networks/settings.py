"""Settings of the two networks."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from pulseprint.files.settings import Settings


class NetworkSettings(Settings):
    episodes: PositiveInt = 1000
    learning_rate: PositiveFloat = 0.003
    halve_every: PositiveInt = 200  # episodes
    validate_every: PositiveInt = 125
    fine_tune_episodes: NonNegativeInt = 0  # further episodes, on the validation modes
    as_published: bool = False  # the paper's rate of 0.01 on raw samples, with none of our aids
    device: Literal["auto", "cpu", "cuda"] = "auto"
    window: int = Field(1024, ge=16, le=65536)
    seed: NonNegativeInt = 0

    @property
    def length(self) -> int:
        """The window, padded so that it can be pooled four times."""
        return -(-self.window // 16) * 16


class CnnSettings(NetworkSettings):
    episodes: PositiveInt = 800
    halve_every: PositiveInt = 160
    validate_every: PositiveInt = 100
    pulses_per_emitter: PositiveInt = 6  # in each batch


class RelationSettings(NetworkSettings):
    queries_per_mode: PositiveInt = 1  # the paper's K2; its K1 is K2 times the training modes
    ways: int = Field(5, ge=2)  # emitters in a training episode, at most
