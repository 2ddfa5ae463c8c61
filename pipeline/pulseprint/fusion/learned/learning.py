"""Fits a class library to a table of labelled tracks."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import quoted
from pulseprint.files.tables import Table, read_table
from pulseprint.files.yaml_files import validated, write_yaml
from pulseprint.fusion.learned import summaries
from pulseprint.fusion.learned.densities import kernel_estimate, rounded
from pulseprint.fusion.learned.trees import Feature, Trees
from pulseprint.fusion.library import VERSION, ClassLibrary, TargetClass

MOST_CLASSES = 200
MOST_FEATURES = 100
MOST_LABELS = 200  # of a feature that holds words
ENOUGH_GAPS = 30  # tracks that lack a feature, to learn what its absence means
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Learned:
    """A class library, how many tracks each class had, and what a user should be told."""

    library: ClassLibrary
    tracks: dict[str, int]
    notes: list[str]

    def write(self, path: str | PathLike[str]) -> None:
        """Write the library as YAML."""
        write_yaml(self.library.model_dump(mode="json", exclude_unset=True), path)


def learn_classes(
    path: str | PathLike[str], track: str, label: str, features: Sequence[str]
) -> Learned:
    """Learn the classes in column `label` from `features`, for the tracks in column `track`.

    The library holds each feature's distribution in each class, which `fuse` uses, and trees over
    all features together, which `classify` uses.
    """
    from pulseprint.fusion.learned.boosting import boost  # LightGBM is slow to import

    table = read_table(path, [track, label, *features])
    _check_roles(table, track, label, features)
    row_track, track_names = summaries.group_tracks(table, track)
    classes, truth = _track_classes(table, label, row_track, track_names)
    kept = np.argsort(track_names)  # so that the order of the rows does not matter
    kept = kept[truth[kept] >= 0]
    unlabelled, truth = len(truth) - len(kept), truth[kept]
    counts = np.bincount(truth)

    described: list[dict[str, Any]] = [{"prior": rounded(n / len(truth))} for n in counts]
    fitted, columns = {}, []
    for name in features:
        labels, summary = _summarise(table, name, row_track, len(track_names))
        columns.append(summary[kept])
        gaps = np.isnan(columns[-1][:, 0])
        if gaps.all():
            raise InputError(path, f"column {quoted(name)} has no value in any labelled track")
        fitted[name] = Feature(labels=labels, gaps=bool(gaps.sum() >= ENOUGH_GAPS))
        for number, description in enumerate(described):
            if (own := ~gaps & (truth == number)).any():
                description[name] = _distribution(labels, columns[-1][own], columns[-1][~gaps])

    trees = Trees.pack(classes, fitted, *boost(np.hstack(columns), truth, len(classes)))
    content = {
        "version": VERSION,
        "classes": dict(zip(classes, described, strict=True)),
        "learned": trees.model_dump(exclude_none=True),
    }
    notes = [f"Tracks left out for want of a label: {unlabelled:,}"] if unlabelled else []
    tracks = dict(zip(classes, counts.tolist(), strict=True))
    return Learned(validated(ClassLibrary, content, path), tracks, notes + table.notes())


def _check_roles(table: Table, track: str, label: str, features: Sequence[str]) -> None:
    if not 0 < len(features) <= MOST_FEATURES:
        raise InputError(table.path, f"name from 1 to {MOST_FEATURES} columns as features")
    names = [track, label, *features]
    positions = [table.position(name) for name in names]
    for name, position in zip(names, positions, strict=True):
        if positions.count(position) > 1:
            cause = "is named twice among the track, the label and the features"
            raise InputError(table.path, f"column {quoted(name)} {cause}")
    for name in features:
        if name in TargetClass.model_fields:
            cause = "has a meaning of its own in a class library; rename that column"
            raise InputError(table.path, f"the feature {quoted(name)} {cause}")


def _track_classes(
    table: Table, column: str, row_track: IntArray, track_names: Array
) -> tuple[list[str], IntArray]:
    """The classes in alphabetical order, and each track's; -1 for a track with no label."""
    codes, spellings = pd.factorize(table.text(column))
    usual: dict[str, str] = {}  # "Tug" and "tug" are one class, under its commonest spelling
    for _, spelling in sorted(zip(-np.bincount(codes), spellings, strict=True)):
        usual.setdefault(_folded(spelling), spelling)
    numbers = {key: at for at, key in enumerate(sorted(usual.keys() - {""}))}
    classes = [usual[key] for key in numbers]
    if not 2 <= len(classes) <= MOST_CLASSES:
        cause = f"needs from 2 to {MOST_CLASSES} different labels, and has {len(classes):,}"
        raise InputError(table.path, f"column {quoted(column)} {cause}")
    row_class = np.array([numbers.get(_folded(spelling), -1) for spelling in spellings])[codes]
    labelled = np.flatnonzero(row_class >= 0)
    tracks, first = np.unique(row_track[labelled], return_index=True)
    truth = np.full(len(track_names), -1)
    truth[tracks] = row_class[labelled[first]]
    if (torn := labelled[row_class[labelled] != truth[row_track[labelled]]]).size:
        row, track = torn[0], row_track[torn[0]]
        now, before = quoted(classes[row_class[row]]), quoted(classes[truth[track]])
        raise table.error(row, f"track {quoted(track_names[track])} is {now}, but {before} above")
    return classes, truth


def _folded(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold()


def _summarise(
    table: Table, name: str, row_track: IntArray, tracks: int
) -> tuple[list[str] | None, FloatArray]:
    """A feature's labels, or None if it is numeric, and its summary for each track."""
    try:
        values = summaries.read_numbers(table, name)
    except InputError:
        words = summaries.read_labels(table, name)
        given = words[words != ""]
        if np.mean([word[0].isalpha() for word in given[:SAMPLE_ROWS]] or 0) <= 0.5:
            raise  # a column of numbers with a fault in it
        labels = sorted(set(given))
        if len(labels) > MOST_LABELS:
            cause = f"has {len(labels):,} different words; the limit is {MOST_LABELS}"
            raise InputError(table.path, f"column {quoted(name)} {cause}") from None
        return labels, summaries.summarise_labels(words, labels, row_track, tracks)
    return None, summaries.summarise_numbers(values, row_track, tracks)


def _distribution(labels: list[str] | None, own: FloatArray, everyone: FloatArray) -> Any:
    if labels is None:
        return {"mixture": kernel_estimate(own[:, 0], everyone[:, 0])}
    shares = (own.sum(axis=0) + everyone.mean(axis=0)) / (len(own) + 1)
    return {"probabilities": dict(zip(labels, map(rounded, shares), strict=True))}
