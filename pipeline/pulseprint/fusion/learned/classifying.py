"""Classifies reports that are already grouped into tracks, with a learned or a written library."""

from dataclasses import dataclass
from os import PathLike

import numpy as np
import pandas as pd

from pulseprint.evidence.bayes import posterior
from pulseprint.files.arrays import BoolArray, FloatArray, IntArray
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.tables import Table, read_table
from pulseprint.files.yaml_files import validated
from pulseprint.fusion.attributes import Labelled, Measured, attribute_of
from pulseprint.fusion.grouped import class_log_likelihood
from pulseprint.fusion.learned import summaries
from pulseprint.fusion.learned.trees import Trees
from pulseprint.fusion.library import ClassLibrary, load_library


@dataclass(frozen=True)
class Classified:
    """A row a track, `track, class, p_<class>...`, and what a user should be told."""

    table: pd.DataFrame
    notes: list[str]


def classify(
    library: ClassLibrary | str | PathLike[str], path: str | PathLike[str], track: str
) -> Classified:
    """Class probabilities for each track named in column `track`, in order of appearance."""
    source = "the class library" if isinstance(library, ClassLibrary) else library
    library = library if isinstance(library, ClassLibrary) else load_library(library)
    trees = _trees_of(library, source) if library.learned else None
    table = read_table(path, [track, *(trees.features if trees else ())], library.attribute_names)
    row_track, names = summaries.group_tracks(table, track)
    notes = []
    if trees:
        scores, unfamiliar = _tree_scores(trees, table, row_track, len(names))
        scores = scores[:, [trees.classes.index(name) for name in library.names]]
        if unfamiliar.any():
            scores[unfamiliar] = _attribute_scores(library, table, row_track, unfamiliar)
    else:
        scores = _attribute_scores(library, table, row_track, np.ones(len(names), dtype=bool))
        if absent := [quoted(name) for name in library.attribute_names if name not in table]:
            notes.append(f"Attributes with no column: {', '.join(absent)}")
    probabilities = posterior(library.priors, scores)
    result = pd.DataFrame(probabilities, columns=[f"p_{name}" for name in library.names])
    result.insert(0, "track", names)
    result.insert(1, "class", np.array(library.names, dtype=object)[probabilities.argmax(axis=1)])
    return Classified(result, notes + table.notes())


def _trees_of(library: ClassLibrary, source: str | PathLike[str]) -> Trees:
    trees = validated(Trees, library.learned, source)
    for name in library.names:
        if name not in trees.classes:
            advice = "learn the library again, or delete its `learned` section"
            raise InputError(source, f"the class {quoted(name)} was not learned; {advice}")
    return trees


def _tree_scores(
    trees: Trees, table: Table, row_track: IntArray, tracks: int
) -> tuple[FloatArray, BoolArray]:
    """Log-likelihoods, and the tracks that lack a feature which the trees never saw missing."""
    columns, unfamiliar = [], np.zeros(tracks, dtype=bool)
    for name, feature in trees.features.items():
        if feature.labels:
            words = summaries.read_labels(table, name)
            columns.append(summaries.summarise_labels(words, feature.labels, row_track, tracks))
        else:
            values = summaries.read_numbers(table, name)
            columns.append(summaries.summarise_numbers(values, row_track, tracks))
        if not feature.gaps:
            unfamiliar |= np.isnan(columns[-1][:, 0])
    return trees.log_likelihood(np.hstack(columns)), unfamiliar


def _attribute_scores(
    library: ClassLibrary, table: Table, row_track: IntArray, wanted: BoolArray
) -> FloatArray:
    """Log-likelihoods of the `wanted` tracks from each attribute's own distribution."""
    names = [name for name in library.attribute_names if name in table]
    if not names:
        known = ", ".join(map(quoted, library.attribute_names)) or "none"
        raise InputError(table.path, f"has no column for any of the library's attributes: {known}")
    rows, tracks = wanted[row_track], int(wanted.sum())
    track = (wanted.cumsum() - 1)[row_track[rows]]
    scores = np.zeros((tracks, len(library.names)))
    for name in names:
        attribute, noise = attribute_of(library, name), 0.0
        if isinstance(attribute, Labelled):
            values = summaries.read_labels(table, name)
            known_labels = {"", *(label.lower() for label in attribute.labels)}
            strange = ~pd.Series(values).isin(known_labels).to_numpy()
            if strange.any() and not library.learned:
                hint = did_you_mean(values[strange.argmax()], attribute.labels)
                table.refuse(strange, name, f"belongs to no class{hint}")
        else:
            values = summaries.read_numbers(table, name)
            if isinstance(attribute, Measured):
                noise = summaries.report_noise(values, row_track, len(wanted))
        scores += class_log_likelihood(library, name, values[rows], track, tracks, noise)
    return scores
