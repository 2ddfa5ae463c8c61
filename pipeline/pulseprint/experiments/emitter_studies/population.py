"""A drawn population of radars of one model, and the recordings made of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.files.arrays import BoolArray
from pulseprint.pulses.batch import Labels, Pulses
from pulseprint.simulation.field.active_arrays import draw_arrays
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.cuts import Cuts, record_cuts
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.magnetrons import draw_magnetrons
from pulseprint.simulation.field.modes import ENROLMENT_MODES, MARINE_MODES, UNHEARD_MODES, Mode
from pulseprint.simulation.field.transmitters import Transmitter
from pulseprint.simulation.field.tubes import draw_tubes


@dataclass(frozen=True)
class Family:
    """A kind of transmitter. The first enrolment mode gives few-shot methods their support."""

    draw: Callable[[int, int, str, str], Sequence[Transmitter]]
    enrolment_modes: Sequence[Mode] = ENROLMENT_MODES
    test_modes: Sequence[Mode] = UNHEARD_MODES


FAMILIES = {
    "field": Family(draw_emitters),
    "further": Family(draw_emitters),
    "arrays": Family(draw_arrays),
    "tubes": Family(draw_tubes),
    "magnetrons": Family(draw_magnetrons, MARINE_MODES[::-1], MARINE_MODES),
}


@dataclass(frozen=True)
class Population:
    """`name` starts with that of a family. Emitters are sorted, as every method's columns are."""

    name: str
    settings: EmitterStudySettings

    @property
    def family(self) -> Family:
        return FAMILIES[self.name.partition("_")[0]]

    @property
    def emitters(self) -> list[Transmitter]:
        return self._draw("radar")

    @property
    def strangers(self) -> list[Transmitter]:
        """More units of the same production line."""
        return self._draw("stranger")

    def enrolment(self) -> tuple[Pulses, Labels]:
        """All that a method may learn from."""
        modes, count = self.family.enrolment_modes, self.settings.enrolment_recordings
        cuts = self.record(self.emitters, modes, Conditions(), count, "enrolment")
        return cuts.pulses, replace(cuts.labels, reference=cuts.labels.mode == modes[0].name)

    def record(
        self,
        emitters: Sequence[Transmitter],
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

    def _draw(self, kind: str) -> list[Transmitter]:
        seed, count = self.settings.seed, self.settings.emitters
        units = self.family.draw(seed, count, f"{self.name}-{kind}", self.name)
        return sorted(units, key=lambda unit: unit.name)


def held_out(pulses: Pulses, labels: Labels) -> BoolArray:
    """One recording of each emitter in each mode but the reference one."""
    _, first = np.unique(np.char.add(labels.emitter, labels.mode), return_index=True)
    return np.isin(pulses.recording, pulses.recording[first]) & ~labels.reference
