"""The fusion paper's section V, and our choices for what it leaves out."""

from pydantic import Field

from pulseprint.files.settings import Settings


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
    speed_m_s: float = Field(default=28.0, ge=0)  # of the paper's ship, which is of class 3
    course_deg: float = 45.0
    length_m: float = Field(default=5.0, gt=0)
