"""How well a library does on recordings that were held out from it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pulseprint.files.arrays import BoolArray, IntArray, TextArray
from pulseprint.identification.controls import CONTROLS
from pulseprint.identification.fingerprint.back_end.calibration import Trials
from pulseprint.identification.fingerprint.back_end.training import NEVER, Recordings
from pulseprint.identification.fingerprint.entries import Entry, stack
from pulseprint.identification.fingerprint.measurements import evenly, members

CONFUSED_SHARE = 0.1
CONTROL_TRIALS = 1000


@dataclass(frozen=True)
class Validation:
    """Accuracies are balanced: every emitter that was held out counts equally.

    `accuracy` pools up to 64 pulses of a recording. `pulse_accuracy` and `controls` take pulses one
    at a time. `confused` lists pairs of emitters with the share of their pooled decisions that went
    to the other, and `unvalidated` the emitters that had no recording to hold out.
    """

    accuracy: float
    pulse_accuracy: float
    recordings: int
    controls: dict[str, float]
    confused: list[tuple[str, str, float]]
    unvalidated: list[str]


def validate(
    entries: Sequence[Entry], names: TextArray, data: Recordings, trials: Trials
) -> Validation | None:
    """`data` has a recording for each of `entries`. None if nothing could be held out."""
    if not len(trials.truth):
        return None
    largest = np.zeros(len(entries), int)
    np.maximum.at(largest, trials.recording, trials.size)
    pooled, single = trials.size == largest[trials.recording], trials.size == 0
    truth, answer = trials.truth, trials.answer
    return Validation(
        accuracy=_balanced((answer == truth)[pooled], truth[pooled]),
        pulse_accuracy=_balanced((answer == truth)[single], truth[single]),
        recordings=len(np.unique(trials.recording)),
        controls={name: _control_accuracy(name, entries, data) for name in CONTROLS},
        confused=_confused(names, truth[pooled], answer[pooled]),
        unvalidated=np.delete(names, data.emitter[data.fold != NEVER]).tolist(),
    )


def _balanced(correct: BoolArray, truth: IntArray) -> float:
    return float(np.mean([correct[rows].mean() for rows in members(truth)]))


def _confused(names: TextArray, truth: IntArray, answer: IntArray) -> list[tuple[str, str, float]]:
    decisions = np.bincount(truth, minlength=len(names))
    wrong = truth != answer
    errors = Counter(map(tuple, np.sort([truth[wrong], answer[wrong]], axis=0).T.tolist()))
    pairs = [
        (str(names[one]), str(names[other]), float(count / (decisions[one] + decisions[other])))
        for (one, other), count in errors.items()
    ]
    return sorted((pair for pair in pairs if pair[2] >= CONFUSED_SHARE), key=lambda pair: -pair[2])


def _control_accuracy(name: str, entries: Sequence[Entry], data: Recordings) -> float:
    """A control's accuracy on the same folds."""
    control = CONTROLS[name]()
    pulses, labels = stack(entries, name)
    held_out = data.tried
    rows, each = members(pulses.recording), -(-CONTROL_TRIALS // len(held_out))
    tried = np.concatenate([rows[index][evenly(len(rows[index]), each)] for index in held_out])
    fold, truth = data.fold[pulses.recording], data.emitter[pulses.recording]
    answer = np.zeros_like(truth)
    for held in np.unique(fold[tried]):
        examples = control.enroll({}, pulses.take(fold != held), labels.take(fold != held))
        asked = tried[fold[tried] == held]
        answer[asked] = np.argmax(control.score(examples, pulses.take(asked)), axis=1)
    return _balanced((answer == truth)[tried], truth[tried])
