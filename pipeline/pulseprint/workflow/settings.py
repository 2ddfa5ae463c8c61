"""params.yaml as a whole: each package's settings, and the checks that span them."""

from pathlib import Path
from typing import Literal, Self

from pydantic import Field, JsonValue, NonNegativeInt, model_validator

from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.emitters.settings import (
    DatasetSettings,
    EvaluationSettings,
    GridSettings,
)
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.joined.settings import JoinedSettings
from pulseprint.experiments.ships.settings import ShipSettings
from pulseprint.files.settings import Settings
from pulseprint.simulation.lab.settings import SimulationSettings

UNNAMED_RECORDINGS = "recorded"


class MethodEntry(Settings):
    """A built-in method needs only `settings`. The other keys describe a user's own class."""

    class_: str | None = Field(None, alias="class")
    settings: dict[str, JsonValue] = Field(default_factory=dict)
    trains: Literal["per_cell", "once"] = "per_cell"
    features: bool = False
    gpu: bool = False


class Params(Settings):
    seed: NonNegativeInt = 0
    dataset: DatasetSettings = DatasetSettings()
    grid: GridSettings = GridSettings()
    simulation: SimulationSettings
    methods: dict[str, MethodEntry | None]
    evaluation: EvaluationSettings = EvaluationSettings()
    fusion: ShipSettings = ShipSettings()
    emitter_studies: EmitterStudySettings = EmitterStudySettings()
    fusion_studies: FusionStudySettings = FusionStudySettings()
    joined: JoinedSettings = JoinedSettings()

    @property
    def results(self) -> Path:
        """Recordings never share the simulator's folder, even where the user names none."""
        unnamed = UNNAMED_RECORDINGS if self.dataset.manifest else ""
        return Path("results", self.dataset.name or unnamed)

    @property
    def window(self) -> int:
        return self.dataset.window if self.dataset.manifest else self.simulation.receiver.samples

    @model_validator(mode="after")
    def _modes_belong_to_recordings(self) -> Self:
        if self.dataset.reference_mode and not self.dataset.manifest:
            raise ValueError("dataset.reference_mode is set, but dataset.manifest is not")
        return self
