"""What the fusion centre gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray

Block = dict[str, Array]  # some rows of a table, as columns


@dataclass
class Results:
    """The rows that some reports gave rise to. Each table is built when it is first asked for.

    `empty` holds each table's columns with no rows.
    """

    empty: dict[str, Block]
    to_degrees: Callable[[FloatArray], FloatArray] | None = None
    blocks: dict[str, list[Block]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # such as the columns that nothing used
    sensors: dict[str, tuple[float, float]] = field(default_factory=dict)  # where fixed ones are
    dated: bool = False  # whether times count from 1970, because the reports gave dates

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """A row for each confirmed track at each scan."""
        frame = self._table("tracks", ["time", "track"])
        # Two sensors' scans may end together, and the later one knows more.
        frame = frame.drop_duplicates(["time", "track"], keep="last", ignore_index=True)
        if self.to_degrees and len(frame):
            frame[["lat", "lon"]] = self.to_degrees(frame[["x", "y"]].to_numpy())
        return frame

    @cached_property
    def declarations(self) -> pd.DataFrame:
        """A row for each track that has ended."""
        return self._table("declarations", ["track"])

    @cached_property
    def associations(self) -> pd.DataFrame:
        """A row for each report: the track that it went to, or why it went to none."""
        frame = self._table("associations", ["time", "sensor", "row"])
        frame["track"] = frame["track"].astype("Int64").where(frame["track"] > 0)
        return frame

    def _table(self, table: str, order: Iterable[str]) -> pd.DataFrame:
        blocks = [self.empty[table], *self.blocks.get(table, [])]
        frame = pd.DataFrame(
            {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}
        )
        frame = frame.astype({name: "str" for name, c in blocks[0].items() if c.dtype.kind in "OU"})
        return frame.sort_values(list(order), kind="stable", ignore_index=True)


def for_writing(table: pd.DataFrame, dated: bool) -> pd.DataFrame:
    """A table without meaningless digits, and with `time_utc` if its times are `dated`."""
    decimals = dict.fromkeys(table, 9) | dict.fromkeys(["x", "y", "vx", "vy"], 3)
    table = table.round(decimals | dict.fromkeys(["time", "first_time"], 6))
    if dated:
        moments = (table["time"].to_numpy() * 1e3).round().astype("datetime64[ms]")
        table["time_utc"] = np.datetime_as_string(moments, timezone="UTC")
    return table
