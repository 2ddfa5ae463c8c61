"""Names the emitters in recordings and streams: the rows that `pulseprint identify` writes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pulseprint.files.arrays import Array
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.operations.grouping import Naming, name_emitters
from pulseprint.identification.operations.resampling import at_rate
from pulseprint.pulses.dwells import Dwell, dwell
from pulseprint.pulses.jobs import one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.tables import Tables, tabulate


def identifier(library: EmitterLibrary, naming: Naming) -> Callable[[Entry, Dwell], Tables]:
    """The work that `each_dwell` does for `pulseprint identify`."""
    with one_thread():
        library.gallery  # noqa: B018  (built once, ahead of any worker)
    return partial(identify_dwell, library, naming)


def identify_dwell(library: EmitterLibrary, naming: Naming, entry: Entry, heard: Dwell) -> Tables:
    """A row for each emitter in a dwell, with its verdict."""
    emitters = name_emitters(library, at_rate(entry.name, heard, library.sample_rate_hz), naming)
    return tabulate(entry, heard, emitters.of_pulse, emitters.answers(library))


def identify_samples(
    library: EmitterLibrary,
    samples: Array,
    sample_rate_hz: float,
    *,
    center_frequency_hz: float | None = None,
    start_time_s: float | None = None,
    bearing_deg: float | None = None,
    false_rejection: float | None = None,
    name_at: float | None = None,
    clues: str = "all",
    name: str = "samples",
) -> Tables:
    """As `pulseprint identify`, for one channel of samples that are already in memory."""
    naming = Naming(false_rejection, name_at, clues)
    recording = Recording.from_samples(
        samples,
        sample_rate_hz,
        center_frequency_hz=center_frequency_hz,
        start_time_s=start_time_s,
        name=name,
    )
    entry = Entry(Path(name), name, bearing_deg=bearing_deg)
    with one_thread():
        return identify_dwell(library, naming, entry, dwell(recording))
