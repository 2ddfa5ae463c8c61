"""Names the emitters in recordings and streams: the rows that `pulseprint identify` writes."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

from pulseprint.files.arrays import Array, IntArray
from pulseprint.identification.fingerprint.decisions import UNDECIDED, UNKNOWN, Decisions
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.validation import mirrored
from pulseprint.identification.operations.grouping import Naming, group
from pulseprint.pulses.dwells import Dwell, dwell
from pulseprint.pulses.jobs import one_thread
from pulseprint.pulses.manifest import Entry
from pulseprint.pulses.recording import Recording
from pulseprint.pulses.tables import Columns, Tables, tabulate

UNVALIDATED = "unvalidated library: one recording an emitter"


def identifier(library: EmitterLibrary, naming: Naming) -> Callable[[Entry, Dwell], Tables]:
    """The work that `each_dwell` does for `pulseprint identify`."""
    with one_thread():
        library.gallery  # noqa: B018  (built once, ahead of any worker)
    return partial(identify_dwell, library, naming)


def identify_dwell(library: EmitterLibrary, naming: Naming, entry: Entry, heard: Dwell) -> Tables:
    """A row for each emitter in a dwell, with its verdict."""
    return tabulate(entry, heard, *name_emitters(library, heard, naming))


def name_emitters(
    library: EmitterLibrary, heard: Dwell, naming: Naming
) -> tuple[IntArray, Columns]:
    """The number of each pulse's emitter, and the columns of the emitters' verdicts."""
    of_pulse, entries = group(library, heard, naming)
    likelihoods = [f"likelihood_{name}" for name in (*library.names.tolist(), UNKNOWN)]
    if not entries:
        return of_pulse, dict.fromkeys(likelihoods, np.empty(0))
    decisions = naming.decide(library, entries)
    name, reason = decisions.emitter.astype(object), decisions.reason.astype(object)
    if naming.false_rejection != 0:
        for row in _displaced(decisions):
            name[row], reason[row] = UNDECIDED, f"another emitter here fits {name[row]} better"
    strangers = [row for row in np.flatnonzero(decisions.refused) if len(entries[row].samples)]
    if strangers and len(library.names):
        for row, fits in zip(
            strangers, mirrored(library, [entries[at] for at in strangers]), strict=True
        ):
            if fits:
                reason[row] = f"it fits {fits} with its spectrum inverted: try --inverted"
    recordings = {(each.emitter, each.recording or each.id) for each in library.entries}
    if len(recordings) == len(library.names):
        reason = np.array([f"{each}; {UNVALIDATED}".lstrip("; ") for each in reason], object)
    return of_pulse, {
        "emitter": name,
        "probability": decisions.probability.round(6),
        "reason": reason,
        "runner_up": decisions.runner_up,
        **dict(zip(likelihoods, decisions.likelihoods.T, strict=True)),
    }


def _displaced(decisions: Decisions) -> IntArray:
    """The rows whose name another emitter of the same dwell fits better."""
    named = np.flatnonzero(decisions.named)
    named = named[np.argsort(-decisions.log_likelihood[named].max(axis=1), kind="stable")]
    return np.delete(named, np.unique(decisions.best[named], return_index=True)[1])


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
