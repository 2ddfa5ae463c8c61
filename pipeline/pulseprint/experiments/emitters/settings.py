"""Which pulses the methods meet, and how they are tested."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, PositiveFloat, PositiveInt, field_validator, model_validator

from pulseprint.files.settings import Settings
from pulseprint.simulation.lab.settings import CASES, Case

Decibels = Annotated[float, Field(ge=-100, le=200)]
MOST_SAMPLES = 2**28  # in a shard of a user's pulses
RECORDED_WINDOW = 1024  # the paper's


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


class ArraySettings(Settings):
    """Windows that are already cut. `samples`, `emitter` and `groups` name arrays in the file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: str = Field(min_length=1)
    samples: str
    emitter: str
    sample_rate_hz: PositiveFloat
    groups: tuple[str, ...] = Field((), max_length=16)
    test: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # group -> values held out
    validation: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    layout: Literal["halves", "interleaved"] | None = None  # of real rows that hold I and Q

    @field_validator("groups", "test", "validation", mode="before")
    @classmethod
    def _one_or_many(cls, given: object) -> object:
        if isinstance(given, dict):
            return {k: v if isinstance(v, list | tuple) else [v] for k, v in given.items()}
        return [given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _splits_name_groups(self) -> Self:
        if self.emitter in self.groups or len(set(self.groups)) < len(self.groups):
            raise ValueError("groups lists an array twice, or the emitters' own")
        if stray := [name for name in (*self.test, *self.validation) if name not in self.groups]:
            raise ValueError(f"splits by '{stray[0]}', which is not in groups")
        if self.groups and not self.test:
            example = f"test: {{{self.groups[0]}: [...]}}"
            raise ValueError(f"say which values of a group are held out, as in {example}")
        for name, values in self.validation.items():
            if shared := set(values) & set(self.test.get(name, ())):
                raise ValueError(f"{name} {min(shared)} is in both test and validation")
        return self


class DatasetSettings(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field("", max_length=100)
    manifest: str = ""
    annotations: bool = False  # a manifest's SigMF annotations give the pulses' bounds
    arrays: ArraySettings | None = None
    window: int | None = Field(None, ge=16, le=65536)  # by default 1,024, or the arrays' length
    reference_mode: str = ""
    pulses_per_recording: PositiveInt = 1000

    @field_validator("name", "manifest", "reference_mode", mode="before")
    @classmethod
    def _null_is_empty(cls, value: object) -> object:
        return "" if value is None else value

    @field_validator("name")
    @classmethod
    def _names_a_folder(cls, name: str) -> str:
        if name.lower() in ("sei", "fusion", "work", "provenance"):
            raise ValueError(f"'{name}' is taken by a folder of the default results")
        if name and not (name[0].isalnum() and all(c.isalnum() or c in " ._-" for c in name)):
            raise ValueError("names a folder: use letters and digits, with spaces, '.', '_' or '-'")
        return name

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.manifest and self.arrays:
            raise ValueError("give manifest or arrays, and not both")
        if self.annotations and not self.manifest:
            raise ValueError("annotations is set, but manifest is not")
        return self

    @property
    def recorded(self) -> bool:
        """Whether the pulses are a user's, and not the simulator's."""
        return bool(self.manifest or self.arrays)


class EvaluationSettings(Settings):
    episodes: int = Field(1000, ge=1, le=1_000_000)
    shots: int = Field(6, ge=1, le=1000)  # support pulses, and queries, of each emitter
    episodic: bool | None = None  # enrol anew from each episode's shots; by default, as it asks
