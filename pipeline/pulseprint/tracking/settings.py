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
    lasts_s: float | None = Field(default=None, gt=0)  # at most, of a longer time between plots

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
    """Holding a line, cruising, turning either way, changing speed and dodging.

    Noise is in proportion to speed, which suits ships and aircraft alike. Targets seldom leave the
    first mode, so one that has long held its line is smoothed far more than one that has turned.
    """
    return Motion(
        models=(
            Mode(model="cv", noise=0.005, agility=0.0004),
            Mode(model="cv", noise=0.09, agility=0.002),
            Mode(model="turn", noise=0.05, agility=0.015, rate_deg_s=3, lasts_s=15),
            Mode(model="turn", noise=0.05, agility=0.015, rate_deg_s=-3, lasts_s=15),
            Mode(model="ca", noise=0.025, agility=0.0035),
            Mode(model="cv", noise=0.3, agility=0.16, lasts_s=15),
        ),
        transitions=(
            (0.9993, 0.0003, 0.0001, 0.0001, 0.0001, 0.0001),
            (0.0025, 0.9845, 0.0045, 0.0045, 0.002, 0.002),
            (0, 0.045, 0.943, 0.004, 0.002, 0.006),
            (0, 0.045, 0.004, 0.943, 0.002, 0.006),
            (0, 0.08, 0.005, 0.005, 0.905, 0.005),
            (0, 0.025, 0.01, 0.01, 0.005, 0.95),
        ),
    )


class TrackerSettings(Settings):
    """Track management. Each threshold is a probability that the track's target exists."""

    confirm: float = Field(default=0.95, gt=0, lt=1)  # a track of three plots is confirmed above
    show: float = Field(default=0.5, gt=0, lt=1)  # a confirmed track is reported while above
    drop: float = Field(default=1e-4, gt=0, lt=1)  # and forgotten below
    survival: float = Field(default=0.999, gt=0, lt=1)  # that a target lasts another second
    top_speed: float | None = Field(default=None, gt=0, le=1e5)  # m/s; by default from the classes
    calibrate: bool = True  # whether to estimate each sensor's biases and noise
