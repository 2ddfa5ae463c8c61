"""Fits the back end, and tries it on recordings that it has not seen."""

from dataclasses import dataclass, fields, replace

import numpy as np

from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.identification.fingerprint.back_end.calibration import (
    POOL_SIZES,
    Calibration,
    Trials,
    calibrate,
)
from pulseprint.identification.fingerprint.back_end.compensation import (
    Compensation,
    fit_compensation,
)
from pulseprint.identification.fingerprint.back_end.coverage import Coverage, typical
from pulseprint.identification.fingerprint.back_end.noise import Noise, fit_noise
from pulseprint.identification.fingerprint.back_end.plda import Plda, fit_plda
from pulseprint.identification.fingerprint.back_end.scoring import enrol, log_likelihoods, misfits
from pulseprint.identification.fingerprint.front_end.features import measure, split
from pulseprint.identification.fingerprint.front_end.mode_changes import mode_covariance
from pulseprint.identification.fingerprint.measurements import Measurements, evenly, members
from pulseprint.identification.method import Model
from pulseprint.pulses.batch import Labels, Pulses

FOLDS = 4
TRIALS_PER_SIZE = 1000
MOST_TRIED = 2000
NEVER = -1


@dataclass(frozen=True)
class Recordings:
    """Labelled pulses by recording. The other arrays have a row a recording.

    `fold` says when a recording is held out, or is `NEVER`.
    """

    pulses: Measurements
    conditions: FloatArray
    recording: IntArray
    emitter: IntArray
    fold: IntArray
    modes_per_emitter: float
    sample_rate_hz: float

    @classmethod
    def of(cls, pulses: Pulses, labels: Labels, most: int) -> "Recordings":
        """Emitters or modes that share an id are separate recordings. Each keeps `most` pulses."""
        if not len(pulses) or len(pulses) != len(labels):
            raise ValueError(
                f"expected pulses and as many labels, got {len(pulses)}, {len(labels)}"
            )
        emitter, mode = labels.codes, np.unique(labels.mode, return_inverse=True)[1]
        key = np.unique(pulses.recording, return_inverse=True)[1] * (emitter.max() + 1) + emitter
        key = (key * (mode.max() + 1) + mode) * 2 + labels.validation
        rows = [group[evenly(len(group), most)] for group in members(key)]
        first = np.array([group[0] for group in rows])
        conditions, measured = split(measure(pulses).take(np.concatenate(rows)))
        recording = np.repeat(np.arange(len(rows)), list(map(len, rows)))
        return cls(
            measured,
            typical(conditions, recording),
            recording,
            emitter[first],
            folds(emitter[first], mode[first], labels.validation[first]),
            len({*zip(emitter[first], mode[first], strict=True)}) / (emitter.max() + 1),
            pulses.sample_rate_hz,
        )

    @property
    def tried(self) -> IntArray:
        """The held-out recordings that are scored: all, or a sample of very many."""
        held_out = np.flatnonzero(self.fold != NEVER)
        return np.sort(np.random.default_rng(0).permutation(held_out)[:MOST_TRIED])

    def nuisance(self, mean: FloatArray) -> FloatArray:
        return mode_covariance(mean, self.modes_per_emitter)


@dataclass(frozen=True)
class Fitted:
    compensation: Compensation
    plda: Plda
    calibration: Calibration

    def pool(self, pulses: Measurements, groups: IntArray | None) -> Measurements:
        """A row for each group, or each pulse, in the form that the PLDA model scores."""
        return self.plda.noise.pool(self.compensation.apply(pulses), groups)

    def arrays(self) -> Model:
        parts = {**vars(self.plda), **vars(self.plda.noise), **vars(self.calibration)}
        parts |= vars(self.compensation)
        return {name: value for name, value in parts.items() if name != "noise"}

    @classmethod
    def from_arrays(cls, model: Model) -> "Fitted":
        noise = Noise(model["floor"], model["shape"])
        plda = Plda(model["mean"], model["between"], model["within"], noise)
        compensation = Compensation(model["slopes"], model["gains"], model["span"])
        return cls(
            compensation, plda, Calibration(model["weights"], model["limits"], model["odds"])
        )


def folds(emitter: IntArray, mode: IntArray, validation: BoolArray) -> IntArray:
    """Each emitter's marked recordings as one fold, if it has any. Otherwise cross-validation.

    An emitter heard in several modes has whole modes held out, since new modes are what it will be
    asked about. An emitter's only recording is never held out.
    """
    fold = np.full(len(emitter), NEVER)
    for rows in members(emitter):
        modes, rank = np.unique(mode[rows], return_inverse=True)
        if validation[rows].any() and not validation[rows].all():
            fold[rows[validation[rows]]] = 0
        elif len(rows) > 1:
            fold[rows] = (rank if len(modes) > 1 else np.arange(len(rows))) % FOLDS
    return fold


def fit(data: Recordings) -> tuple[Fitted, Trials]:
    """The model of all recordings, calibrated by models that each lacked some."""
    compensation = fit_compensation(data.pulses, data.recording, data.emitter)
    data = replace(data, pulses=compensation.apply(data.pulses))
    noise = fit_noise(data.pulses, data.recording)
    pooled = noise.pool(data.pulses, data.recording)
    trials = _hold_out(data, pooled, noise)
    plda = fit_plda(pooled, data.emitter, noise, data.nuisance)
    return Fitted(compensation, plda, calibrate(trials)), trials


def _hold_out(data: Recordings, pooled: Measurements, noise: Noise) -> Trials:
    empty = np.zeros(0, int)
    parts = [Trials(empty, empty, empty, np.zeros((0, data.emitter.max() + 1)), *np.zeros((2, 0)))]
    rows = members(data.recording)
    tried = data.tried
    pools_each = max(1, TRIALS_PER_SIZE // max(len(tried), 1))
    for fold in np.unique(data.fold[tried]):
        kept, emitter = pooled.take(data.fold != fold), data.emitter[data.fold != fold]
        enrolled = enrol(fit_plda(kept, emitter, noise, data.nuisance), kept, emitter)
        sizes, recordings, pools = zip(
            *(
                (size, recording, pool)
                for recording in tried[data.fold[tried] == fold]
                for size, pool in _pools(rows[recording], pools_each)
            ),
            strict=True,
        )
        groups = np.repeat(np.arange(len(pools)), list(map(len, pools)))
        heard = noise.pool(data.pulses.take(np.concatenate(pools)), groups)
        recording = np.array(recordings)
        truth, scores = data.emitter[recording], log_likelihoods(enrolled, heard)
        others = np.where(np.arange(scores.shape[1]) == truth[:, None], -np.inf, scores)
        coverage = Coverage.of(data.conditions[data.fold != fold], emitter)
        fits = [
            misfits(enrolled, coverage.allow(heard, data.conditions[recording], best)[1], best)
            for best in (scores.argmax(axis=1), others.argmax(axis=1))
        ]
        parts.append(Trials(np.array(sizes), recording, truth, scores, *fits))
    return Trials(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(Trials)))


def _pools(rows: IntArray, most: int) -> list[tuple[int, IntArray]]:
    """Runs of one recording's pulses, each with the index of its size. Over half a run counts."""
    return [
        (size, rows[length * run :][:length])
        for size, length in enumerate(POOL_SIZES)
        for run in evenly((len(rows) + (length - 1) // 2) // length, most)
    ]
