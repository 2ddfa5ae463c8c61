"""Reads the workflow's result tables, any of which may be absent."""

from pathlib import Path

import pandas as pd

from pulseprint.files.errors import InputError
from pulseprint.files.tables import read_table

# These hold names, even where a name looks like a number.
_NAMES = {"method", "case", "emitter", "predicted", "feature", "status", "study", "setting"}
_NAMES |= {"metric", "scenario", "classifier", "features", "class", "category", "identity", "track"}


def is_seed(key: str) -> bool:
    """Whether runs that differ only in this swept key are repeats of one experiment."""
    return key.rpartition(".")[2] == "seed"


def read_result(folder: Path, name: str) -> pd.DataFrame:
    """A result table with its numbers as floats; empty if the file is not there."""
    if not (folder / name).is_file():
        return pd.DataFrame()
    table = read_table(folder / name)
    names = _NAMES | ({"group", "value"} if "group" in table.headings else set())
    names |= {heading for heading in table.headings if "." in heading}  # a sweep's keys
    columns = {}
    for heading in table.headings:
        try:
            columns[heading] = table.text(heading) if heading in names else table.numbers(heading)
        except InputError:
            columns[heading] = table.text(heading)
    return pd.DataFrame(columns)
