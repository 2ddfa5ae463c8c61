"""How targets move, and how tracks begin and end."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from pulseprint.files.settings import Settings

MOST_MODES = 16
Share = Annotated[float, Field(ge=0, le=1)]


class Mode(Settings):
    """One way of moving. Its process noise is `noise` + `agility` × speed.

    That is the spread, after one second, of a random walk in velocity (m/s), or for `ca` in
    acceleration (m/s²).
    """

    model: Literal["cv", "ca", "turn"] = "cv"  # constant velocity, acceleration or turn rate
    noise: float = Field(default=0.05, gt=0, le=1e4)
    agility: float = Field(default=0.0, ge=0, le=10)
    rate_deg_s: float = Field(default=0.0, ge=-360, le=360)  # of a turn; positive to starboard

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"model": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _only_turns_have_a_rate(self) -> Self:
        if (self.model == "turn") != (self.rate_deg_s != 0):
            raise ValueError("a turn needs a rate_deg_s, and other models take none")
        return self


class Motion(Settings):
    """The modes of one IMM estimator, and the Markov chain between them."""

    models: tuple[Mode, ...] = Field(min_length=1, max_length=MOST_MODES)
    transitions: tuple[tuple[Share, ...], ...] | None = None  # from row to column, in `step_s`
    step_s: float = Field(default=1.0, ge=1e-3)

    @model_validator(mode="after")
    def _is_a_markov_chain(self) -> Self:
        size = len(self.models)
        if self.transitions is None:
            return self
        if len(self.transitions) != size or any(len(row) != size for row in self.transitions):
            raise ValueError(f"transitions needs {size} rows of {size}, one for each model")
        if any(abs(sum(row) - 1) > 1e-3 for row in self.transitions):
            raise ValueError("each row of transitions must sum to 1")
        return self


def general_motion() -> Motion:
    """Cruising, turning either way, changing speed and dodging, all in proportion to speed.

    It therefore suits ships and aircraft alike.
    """
    return Motion(
        models=(
            Mode(model="cv", noise=0.02, agility=0.002),
            Mode(model="turn", noise=0.05, agility=0.02, rate_deg_s=3),
            Mode(model="turn", noise=0.05, agility=0.02, rate_deg_s=-3),
            Mode(model="ca", noise=0.03, agility=0.005),
            Mode(model="cv", noise=0.3, agility=0.12),
        ),
        transitions=(
            (0.98, 0.006, 0.006, 0.003, 0.005),
            (0.035, 0.94, 0.005, 0.005, 0.015),
            (0.035, 0.005, 0.94, 0.005, 0.015),
            (0.035, 0.01, 0.01, 0.94, 0.005),
            (0.03, 0.01, 0.01, 0.01, 0.94),
        ),
    )


class TrackerSettings(Settings):
    """Track management. Each threshold is a probability that the track's target exists."""

    confirm: float = Field(
        default=0.95, gt=0, lt=1
    )  # a track of three plots or more is confirmed above
    show: float = Field(default=0.5, gt=0, lt=1)  # a confirmed track is reported while above
    drop: float = Field(default=1e-4, gt=0, lt=1)  # and forgotten below
    survival: float = Field(
        default=0.998, gt=0, lt=1
    )  # that a target lasts from one scan to the next
    top_speed: float | None = Field(default=None, gt=0, le=1e5)  # m/s; by default from the classes
