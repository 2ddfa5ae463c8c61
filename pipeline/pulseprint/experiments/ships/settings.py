"""The fusion paper's section V, and our choices for what it leaves out."""

from typing import Self

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator, model_validator

from pulseprint.files.settings import Settings


class ShipClass(Settings):
    """A row of Table III. Speed and length are normal: a mean and a standard deviation."""

    speed_m_s: tuple[NonNegativeFloat, PositiveFloat]
    amplitude: PositiveFloat  # the scale of a Rayleigh distribution
    length_m: tuple[PositiveFloat, PositiveFloat]


TABLE_III = {
    "class 1": ShipClass(speed_m_s=(5, 3), amplitude=4, length_m=(15, 2)),
    "class 2": ShipClass(speed_m_s=(15, 3), amplitude=2, length_m=(10, 2)),
    "class 3": ShipClass(speed_m_s=(30, 3), amplitude=0.5, length_m=(5, 2)),
}


class ShipSettings(Settings):
    """The Monte Carlo behind Table IV and Figures 4 to 9."""

    seed: int = Field(default=2016, ge=0)
    runs: int = Field(default=100, ge=1)  # of the paper's ship
    population: int = Field(default=10_000, ge=1)  # ships drawn from all classes, each run once
    steps: int = Field(default=100, ge=1)
    step_s: float = Field(default=1.0, gt=0)  # not in the paper
    range_m: float = Field(default=15_000.0, gt=0)  # from the radar at the start; not in the paper
    range_noise_m: float = Field(default=15.0, gt=0)  # not in the paper
    bearing_noise_deg: float = Field(default=0.2, gt=0, le=20)  # not in the paper
    length_noise_m: float = Field(default=5.0, gt=0)
    classes: dict[str, ShipClass] = Field(default=TABLE_III, min_length=2, max_length=50)
    true_class: str = "class 3"  # of the paper's ship
    speed_m_s: float = Field(default=28.0, ge=0)
    course_deg: float = 45.0
    length_m: float = Field(default=5.0, gt=0)

    @field_validator("classes", mode="before")
    @classmethod
    def _null_removes(cls, given: object) -> object:
        """Files of settings are merged key by key, so this is how a preset drops a class."""
        if isinstance(given, dict):
            return {name: each for name, each in given.items() if each is not None}
        return given

    @model_validator(mode="after")
    def _the_ship_has_a_class(self) -> Self:
        if self.true_class not in self.classes:
            raise ValueError(f"true_class must be one of the classes: {', '.join(self.classes)}")
        return self
