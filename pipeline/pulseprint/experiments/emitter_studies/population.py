"""A drawn population of field radars, and the recordings made of it."""

from collections.abc import Sequence
from dataclasses import dataclass

from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import Cuts, record_cuts
from pulseprint.simulation.field.emitters import Emitter, draw_emitters
from pulseprint.simulation.field.modes import ENROLMENT_MODES, Mode


@dataclass(frozen=True)
class Population:
    """Emitters are sorted by name, which is the order of every method's columns."""

    name: str
    settings: EmitterStudySettings

    @property
    def emitters(self) -> list[Emitter]:
        return self._draw("radar")

    @property
    def strangers(self) -> list[Emitter]:
        """More units of the same production line."""
        return self._draw("stranger")

    def enrolment(self) -> Cuts:
        """All that a method may learn from."""
        count = self.settings.enrolment_recordings
        return self.record(self.emitters, ENROLMENT_MODES, Conditions(), count, "enrolment")

    def record(
        self,
        emitters: Sequence[Emitter],
        modes: Sequence[Mode],
        conditions: Conditions,
        recordings: int,
        purpose: str = "test",
    ) -> Cuts:
        return record_cuts(
            emitters,
            modes,
            conditions,
            recordings=recordings,
            pulses=self.settings.pulses,
            seed=self.settings.seed,
            purpose=purpose,
        )

    def _draw(self, kind: str) -> list[Emitter]:
        units = draw_emitters(self.settings.seed, self.settings.emitters, f"{self.name}-{kind}")
        return sorted(units, key=lambda unit: unit.name)
