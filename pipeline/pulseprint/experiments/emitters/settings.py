"""Which pulses the methods meet, and how they are tested."""

from typing import Annotated, Self

from pydantic import ConfigDict, Field, PositiveInt, field_validator, model_validator

from pulseprint.files.settings import Settings
from pulseprint.simulation.lab.settings import CASES, Case

Decibels = Annotated[float, Field(ge=-100, le=200)]


class GridSettings(Settings):
    """A cell is one case at one SNR."""

    cases: tuple[Case, ...] = Field(CASES, min_length=1)
    snr_db: tuple[Decibels, ...] = Field((10, 20, 30), min_length=1, max_length=100)

    @model_validator(mode="after")
    def _nothing_repeats(self) -> Self:
        for key, values in (("cases", self.cases), ("snr_db", [f"{v:g}" for v in self.snr_db])):
            if len(set(values)) < len(values):
                raise ValueError(f"{key} lists a value twice")
        return self


class DatasetSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field("", max_length=100)
    manifest: str = ""
    window: int = Field(1024, ge=16, le=65536)
    reference_mode: str = ""
    pulses_per_recording: PositiveInt = 1000

    @field_validator("name", "manifest", "reference_mode", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return "" if value is None else value

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if name.lower() in ("sei", "fusion", "work"):
            raise ValueError(f"'{name}' is taken by a folder of the default results")
        if name and not (name[0].isalnum() and all(c.isalnum() or c in " ._-" for c in name)):
            raise ValueError("names a folder: use letters and digits, with spaces, '.', '_' or '-'")
        return name


class EvaluationSettings(Settings):
    episodes: int = Field(1000, ge=1, le=1_000_000)
    shots: int = Field(6, ge=1, le=1000)  # support pulses, and queries, of each emitter
