"""How far a library can be trusted: its verdicts on its own recordings, each held out in turn."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray, TextArray
from pulseprint.files.reading import quoted
from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint.decisions import Decisions
from pulseprint.identification.fingerprint.entries import Entry
from pulseprint.identification.fingerprint.library import EmitterLibrary
from pulseprint.identification.fingerprint.measurements import evenly, members

CONFUSED_SHARE = 0.1
CONTROL_RECORDINGS, CONTROL_PULSES = 2000, 8


@dataclass(frozen=True)
class Validation:
    """Shares are balanced: every emitter counts equally. They are NaN if `recordings` is 0.

    `named`, `misnamed` and `strangers_refused` are under the library's defaults. `accuracy` is on
    hardware alone, with refusal off. `confused` lists pairs of emitters with the share of those
    decisions that went to the other, and `unvalidated` the emitters with no recording to hold out.
    `doubts` says in words which labels and recordings look wrong.
    """

    recordings: int
    named: float
    misnamed: float
    accuracy: float
    strangers_refused: float | None
    controls: dict[str, float]
    confused: list[tuple[str, str, float]]
    unvalidated: list[str]
    doubts: list[str]


def validate(library: EmitterLibrary) -> Validation:
    """The model of how units vary is not refitted for each recording, which flatters a little."""
    entries, names = library.entries, library.names
    codes = np.searchsorted(names, [entry.emitter for entry in entries])
    repeated = np.bincount(codes) > 1
    held = [entry for entry, code in zip(entries, codes, strict=True) if repeated[code]]
    truth = codes[repeated[codes]]
    verdicts = library.decide_entries(held, leave_out="recording")
    hardware = library.decide_entries(held, leave_out="recording", clues="hardware")
    refused = None
    if len(names) > 1:
        refused = _balanced(~library.decide_entries(entries, leave_out="emitter").named, codes)
    return Validation(
        recordings=len(held),
        named=_balanced(verdicts.named & (verdicts.best == truth), truth),
        misnamed=_balanced(verdicts.named & (verdicts.best != truth), truth),
        accuracy=_balanced(hardware.best == truth, truth),
        strangers_refused=refused,
        controls={name: _control_accuracy(name, held, truth) for name in CONTROLS if held},
        confused=_confused(names, truth, hardware.best),
        unvalidated=names[~repeated].tolist(),
        doubts=[*_alike_names(names), *_misfits(library, held, verdicts, hardware)],
    )


def mirrored(library: EmitterLibrary, entries: Sequence[Entry]) -> TextArray:
    """The emitter that each entry's hardware names once I and Q are swapped, or ""."""
    flipped = [
        Entry.measure(
            replace(entry.samples, samples=entry.samples.samples.conj(), measurement=None),
            emitter=entry.emitter,
            recording=entry.recording,
            settings=library.settings,
        )
        for entry in entries
    ]
    verdicts = library.decide_entries(flipped, leave_out="recording", clues="hardware")
    return np.where(verdicts.named, verdicts.emitter, "")


def _alike_names(names: TextArray) -> Iterator[str]:
    spellings = defaultdict(list)
    for name in names.tolist():
        spellings[" ".join(name.casefold().split())].append(name)
    for alike in spellings.values():
        if len(alike) > 1:
            yield (
                f"{' and '.join(map(quoted, alike))} differ only in case or spaces, and are taken "
                "for different emitters; `pulseprint library --merge` makes them one"
            )


def _misfits(
    library: EmitterLibrary, held: Sequence[Entry], verdicts: Decisions, hardware: Decisions
) -> Iterator[str]:
    """The recordings that their own emitter's other recordings do not explain."""
    labels = np.array([entry.emitter for entry in held], str)
    other = verdicts.named & (verdicts.emitter != labels)
    rows = np.flatnonzero(other | verdicts.refused | hardware.refused).tolist()
    for row, flipped in zip(rows, mirrored(library, [held[row] for row in rows]), strict=True):
        entry, label = held[row], quoted(labels[row])
        if flipped == entry.emitter:
            yield f"{entry.recording}: {inverted(entry)}"
        elif other[row]:
            yield (
                f"{entry.recording}: is labelled {label}, but fits {quoted(verdicts.emitter[row])} "
                f"with a probability of {verdicts.probability[row]:.3f}; "
                "`pulseprint library --relabel` moves it"
            )
        elif verdicts.refused[row]:
            yield (
                f"{entry.recording}: is unlike the other recordings of {label}, and may hold "
                "another transmitter; `pulseprint library --remove-recording` takes it out"
            )


def inverted(entry: Entry) -> str:
    """What to tell the user of a recording that fits its emitter only when `mirrored`."""
    return (
        f"fits {quoted(entry.emitter)} only with its spectrum inverted; remove it, and enrol it "
        "again with --inverted or a manifest's column `inverted`"
    )


def _balanced(correct: BoolArray, truth: IntArray) -> float:
    shares = [correct[rows].mean() for rows in members(truth)] if len(truth) else [np.nan]
    return float(np.mean(shares))


def _confused(names: TextArray, truth: IntArray, answer: IntArray) -> list[tuple[str, str, float]]:
    decisions = np.bincount(truth, minlength=len(names))
    wrong = truth != answer
    errors = Counter(map(tuple, np.sort([truth[wrong], answer[wrong]], axis=0).T.tolist()))
    pairs = [
        (str(names[one]), str(names[other]), float(count / (decisions[one] + decisions[other])))
        for (one, other), count in errors.items()
    ]
    return sorted((pair for pair in pairs if pair[2] >= CONFUSED_SHARE), key=lambda pair: -pair[2])


def _control_accuracy(name: str, entries: Sequence[Entry], truth: IntArray) -> float:
    """How often the nearest other recording, by this control, is of the same emitter."""
    chosen = evenly(len(entries), CONTROL_RECORDINGS)
    rows, truth = np.array([_control(name, entries[at]) for at in chosen]), truth[chosen]
    rows /= np.sqrt(np.mean([rows[own].var(axis=0) for own in members(truth)], axis=0)) + 1e-6
    squares = np.sum(rows**2, axis=1) - 2 * rows @ rows.T
    np.fill_diagonal(squares, np.inf)
    return _balanced(truth[squares.argmin(axis=1)] == truth, truth)


def _control(name: str, entry: Entry) -> FloatArray:
    """A recording's mean of a control's features. Format 1 kept those in place of samples."""
    if name in entry.controls:
        return entry.controls[name].mean(axis=0, dtype=float)
    pulses = entry.samples.take(evenly(len(entry.samples), CONTROL_PULSES))
    return CONTROLS[name]().features(pulses).mean(axis=0, dtype=float)
