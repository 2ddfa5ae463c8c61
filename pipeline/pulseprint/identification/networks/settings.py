"""Settings of the two networks."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from pulseprint.files.settings import Settings

PUBLISHED = {
    "learning_rate": 0.01,
    "input": "iq",
    "warm_up_episodes": 0,
    "dense_rate_share": 1.0,
    "averaging_start": False,
    "keep_best": False,
    "leak": 0.0,
    "prior_bias": False,
}
"""The paper's value of each setting in which we depart from it."""


class NetworkSettings(Settings):
    """A setting that is null or left out takes our value, or with `as_published` the paper's."""

    episodes: PositiveInt = 1000
    halve_every: PositiveInt = 200  # episodes
    validate_every: PositiveInt = 125
    fine_tune_episodes: NonNegativeInt = 0  # further episodes, on the validation modes
    filters: int = Field(32, ge=1, le=1024)
    kernel_size: int = Field(3, ge=1, le=255)
    as_published: bool = False
    learning_rate: PositiveFloat = 0.003
    input: Literal["envelope", "iq"] = "envelope"  # the envelope goes with the phase step
    warm_up_episodes: NonNegativeInt = 50
    dense_rate_share: PositiveFloat = 0.02  # of the learning rate, for the wide dense layer
    averaging_start: bool = True  # that layer starts as averages along the pulse
    keep_best: bool = True  # the weights that validate best, and not the last
    device: Literal["auto", "cpu", "cuda"] = "auto"
    window: int = Field(1024, ge=16, le=65536)
    seed: NonNegativeInt = 0

    @model_validator(mode="wrap")
    @classmethod
    def _fill_unstated(cls, given: Any, validate: Any) -> Any:
        if not isinstance(given, dict):
            return validate(given)
        published = {key: value for key, value in PUBLISHED.items() if key in cls.model_fields}
        stated = {k: v for k, v in given.items() if v is not None or k not in published}
        ours = validate(stated)
        return validate(published | stated) if ours.as_published else ours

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
    leak: float = Field(0.1, ge=0, le=1)  # of the relation module's hidden units
    prior_bias: bool = True  # its output starts at the share of pairs that match
