"""params.yaml as a whole: each package's settings, and the checks that span them."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, field_validator, model_validator

from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.emitters.settings import (
    DatasetSettings,
    EvaluationSettings,
    GridSettings,
)
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.joined.settings import JoinedSettings, WatchSettings
from pulseprint.experiments.ships.settings import ShipSettings
from pulseprint.files.settings import Settings
from pulseprint.simulation.lab.settings import SimulationSettings

UNNAMED_RECORDINGS = "recorded"


class MethodEntry(Settings):
    """`class` is a user's `file.py:Name` or a built-in method, by default that of the entry's name.

    `trains` and `evaluation` override the method's own terms. The last three describe a user's
    class.
    """

    class_: str | None = Field(None, alias="class")
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    trains: Literal["per_cell", "once"] | None = None
    evaluation: dict[str, JsonValue] = Field(default_factory=dict)
    features: bool = False
    gpu: bool = False
    studies: bool = True


class Params(Settings):
    """A section that is null is left out. `methods` and `fusion` take their studies with them."""

    seed: NonNegativeInt = 0
    sweep: dict[str, list[JsonValue]] = Field(default_factory=dict)
    dataset: DatasetSettings = DatasetSettings()
    grid: GridSettings = GridSettings()
    simulation: SimulationSettings | None = None
    methods: dict[str, MethodEntry | None] | None
    evaluation: EvaluationSettings = EvaluationSettings()
    fusion: ShipSettings | None = ShipSettings()
    studies: bool = False
    emitter_studies: EmitterStudySettings | None = EmitterStudySettings()
    fusion_studies: FusionStudySettings | None = FusionStudySettings()
    joined: JoinedSettings | None = JoinedSettings()
    watch: WatchSettings | None = WatchSettings()

    @property
    def results(self) -> Path:
        """Recordings never share the simulator's folder, even where the user names none."""
        unnamed = UNNAMED_RECORDINGS if self.dataset.recorded else ""
        return Path("results", self.dataset.name or unnamed)

    @field_validator("sweep", mode="before")
    @classmethod
    def _keys_may_nest(cls, given: Any) -> Any:
        return _dotted(given or {}) if isinstance(given, dict | None) else given

    @model_validator(mode="after")
    def _the_pulses_have_a_source(self) -> Self:
        if self.dataset.reference_mode and not self.dataset.manifest:
            raise ValueError("dataset.reference_mode is set, but dataset.manifest is not")
        if self.methods is not None and not (self.simulation or self.dataset.recorded):
            raise ValueError("methods need pulses: simulation, dataset.manifest or dataset.arrays")
        return self


def _dotted(nested: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """`{a: {b: [1]}}` as `{a.b: [1]}`, less the keys that are null."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, dict):
            flat |= _dotted(value, f"{prefix}{key}.")
        elif value is not None:
            flat[prefix + key] = value
    return flat
