"""What the fusion centre gives back."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from pulseprint.files.arrays import Array, FloatArray

Block = dict[str, Array]  # some rows of a table, as columns

BIASES = ("bearing_bias_deg", "range_bias_m", "clock_offset_s")
ALERTS = {"time": float, "track": int, "kind": object, "probability": float, "detail": object}


@dataclass
class Results:
    """The rows that some reports gave rise to. Each table is built when it is first asked for.

    `empty` holds each table's columns with no rows.
    """

    empty: dict[str, Block]
    to_degrees: Callable[[FloatArray], FloatArray] | None = None
    blocks: dict[str, list[Block]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # such as the columns that nothing used
    dated: bool = False  # whether times count from 1970, because the reports gave dates
    paths: list[Block] = field(default_factory=list)  # the parts of `sensor_paths`
    ships: pd.DataFrame | None = None  # what each reported id says of itself

    @cached_property
    def tracks(self) -> pd.DataFrame:
        """A row for each confirmed track at each time of output."""
        frame = self._table("tracks", ["time", "track"])
        # Two sensors' scans may end together, and the later one knows more.
        frame = frame.drop_duplicates(["time", "track"], keep="last", ignore_index=True)
        if self.to_degrees and len(frame):
            frame[["lat", "lon"]] = self.to_degrees(frame[["x", "y"]].to_numpy())
        return frame

    @cached_property
    def declarations(self) -> pd.DataFrame:
        """A row for each track that has ended."""
        frame = self._table("declarations", ["track"])
        if self.ships is not None and "reported_id" in frame:
            frame = frame.join(self.ships.add_prefix("reported_"), on="reported_id")
        return frame

    @cached_property
    def associations(self) -> pd.DataFrame:
        """A row for each report: the track that it went to, or why it went to none."""
        frame = self._table("associations", ["time", "sensor", "row"])
        frame["track"] = frame["track"].astype("Int64").where(frame["track"] > 0)
        return frame

    @cached_property
    def alerts(self) -> pd.DataFrame:
        """A row each time that a track is found dark or contradicted, as it was last revised."""
        frame = self._table("alerts", ["time", "track"])
        return frame.drop_duplicates(["time", "track", "kind"], keep="last", ignore_index=True)

    @cached_property
    def sensors(self) -> pd.DataFrame:
        """A row a sensor: the biases, noise and rates that were found."""
        return self._table("sensors", [])

    @cached_property
    def sensor_paths(self) -> pd.DataFrame:
        """Where the sensors were: `sensor, time, x, y`, in one row for a sensor that is fixed."""
        parts = [pd.DataFrame(path) for path in self.paths]
        return pd.concat(parts or [pd.DataFrame(columns=["sensor", "time", "x", "y"])])

    def _table(self, table: str, order: Iterable[str]) -> pd.DataFrame:
        blocks = self.blocks.get(table) or [self.empty[table]]
        columns = {name: np.concatenate([b[name] for b in blocks]) for name in blocks[0]}
        texts = {n: pd.Series(c, dtype="str") for n, c in columns.items() if c.dtype.kind in "OU"}
        frame = pd.DataFrame(columns | texts)
        return frame.sort_values(list(order), kind="stable", ignore_index=True)


def for_writing(table: pd.DataFrame, dated: bool) -> pd.DataFrame:
    """A table without meaningless digits, and with `time_utc` if its times are `dated`."""
    decimals = dict.fromkeys(table, 9) | dict.fromkeys(["time", "first_time"], 6)
    metres = ["x", "y", "vx", "vy", "var_x", "cov_xy", "var_y", "height"]
    table = table.round(decimals | dict.fromkeys(metres, 3))
    if dated and "time" in table:
        table["time_utc"] = in_utc(table["time"].to_numpy())
    return table


def in_utc(seconds: FloatArray) -> Array:
    """Seconds from 1970 as ISO 8601 text."""
    return np.datetime_as_string((seconds * 1e3).round().astype("datetime64[ms]"), timezone="UTC")
