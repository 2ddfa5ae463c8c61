"""A folder of recordings to enrol, and of new ones to identify."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path

import pandas as pd

from pulseprint.files.tables import write_table
from pulseprint.simulation.field.antenna import Antenna
from pulseprint.simulation.field.capture import Capture, Train
from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.channel import CHANNELS
from pulseprint.simulation.field.emitters import draw_emitters
from pulseprint.simulation.field.magnetrons import Magnetron, draw_magnetrons
from pulseprint.simulation.field.modes import ENROLMENT_MODES, MARINE_MODES, UNHEARD_MODES, Mode
from pulseprint.simulation.field.receiver import Receiver
from pulseprint.simulation.field.settings import DataSetSettings
from pulseprint.simulation.field.sigmf_files import staged, write_capture
from pulseprint.simulation.field.transmitters import Transmitter
from pulseprint.simulation.randomness import generator

SECONDS_APART = 60.0


@dataclass(frozen=True)
class Take:
    """A recording yet to be made. `path` is relative to the folder that will hold it."""

    path: str
    trains: Sequence[Train]
    conditions: Conditions
    time_s: float = 0.0

    def capture(self, seed: int) -> Capture:
        return Capture(self.trains, self.conditions, generator(seed, "take", self.path))


Advance = Callable[[float], None]
"""Hears of each share of the work that is done."""


def write_data_set(folder: Path, settings: DataSetSettings, advance: Advance | None = None) -> None:
    """Write `enrol/` with its `manifest.csv`, and `new/` with its answers in `truth.csv`.

    There is a new recording of each radar and stranger, and one in which up to three of them are
    interleaved. Solid-state radars send them in modes that enrolment never heard.
    """
    marine = settings.transmitter == "magnetron"
    draw, modes = (draw_magnetrons, MARINE_MODES) if marine else (draw_emitters, UNHEARD_MODES)
    emitters: list[Transmitter] = [*draw(settings.seed, settings.emitters, "radar")]
    strangers: list[Transmitter] = [*draw(settings.seed, settings.strangers, "stranger")]
    enrolment = enrolment_takes(emitters, settings)
    heard = zip(emitters + strangers, cycle(modes), strict=False)
    new = [_take(f"new/{unit.name}-{mode.name}", [(unit, mode)], settings) for unit, mode in heard]
    mixed = list(zip(emitters[:2] + strangers[:1], modes, strict=False))
    if len(mixed) > 1:
        new.append(_take("new/interleaved", mixed, settings))
    takes = [replace(take, time_s=n * SECONDS_APART) for n, take in enumerate(enrolment + new)]
    with staged(folder, ("enrol", "new", "manifest.csv", "truth.csv")) as scratch:
        write_takes(takes, scratch, settings.seed, advance)
        write_table(listing(enrolment), scratch / "manifest.csv")
        write_table(listing(new), scratch / "truth.csv")


def conditions_of(settings: DataSetSettings) -> Conditions:
    receiver = Receiver() if settings.clip_db is None else Receiver(clip_db=settings.clip_db)
    return Conditions(settings.snr_db, channel=CHANNELS[settings.channel], receiver=receiver)


def enrolment_takes(emitters: Sequence[Transmitter], settings: DataSetSettings) -> list[Take]:
    """Each emitter alone, in each enrolment mode."""
    return [
        _take(f"enrol/{emitter.name}-{mode.name}-{number + 1}", [(emitter, mode)], settings)
        for emitter in emitters
        for mode in (MARINE_MODES if isinstance(emitter, Magnetron) else ENROLMENT_MODES)
        for number in range(settings.recordings)
    ]


def write_takes(takes: Sequence[Take], folder: Path, seed: int, advance: Advance | None) -> None:
    for take in takes:
        write_capture(take.capture(seed), folder / take.path, take.time_s)
        if advance:
            advance(1 / len(takes))


def listing(takes: Sequence[Take]) -> pd.DataFrame:
    """A manifest, with a row for each train."""
    rows = [(t.path, train.emitter.name, train.mode.name) for t in takes for train in t.trains]
    return pd.DataFrame(rows, columns=["path", "emitter", "mode"])


def _take(stem: str, heard: Sequence[tuple[Transmitter, Mode]], settings: DataSetSettings) -> Take:
    antenna = Antenna() if settings.rotating else None
    waveform = "plain" if settings.transmitter == "magnetron" else settings.waveform
    trains = [
        Train(emitter, replace(mode, waveform=waveform), settings.pulses, antenna=antenna)
        for emitter, mode in heard
    ]
    return Take(f"{stem}.sigmf-meta", trains, conditions_of(settings))
