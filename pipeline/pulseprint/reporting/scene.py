"""The report on one fused scene, which `fuse` writes."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.fusion.library import UNDECIDED, UNKNOWN
from pulseprint.fusion.results import Results
from pulseprint.reporting.labels import axis_label, counted, number, percent
from pulseprint.reporting.page import Listing, Section, write_page
from pulseprint.reporting.track_map import track_map

MOST_UNFOLDED = 60  # rows of a table
MOST_LISTED = 2000
MOST_CLASSES_NAMED = 8
HIGH_CONFLICT = 0.5

_IDENTITY = ["identity", "identity_probability", "reported_id"]
_CLASS = ["class", "probability", "belief", "plausibility", "conflict", "category"]


def write_fusion_report(path: Path, results: Results) -> None:
    """Write the page for the tables that `fuse` puts beside it."""
    sections = [_track_section(results), _alert_section(results), _sensor_section(results)]
    write_page(path, "Fusion report", sections)


def declaration_listings(declarations: pd.DataFrame, csv: str) -> Iterator[Listing]:
    """Each track's class, and the identities of those that have or claim one."""
    caption = (
        "The last word on each track's class. A sensor's share is its part of the evidence for "
        "that class, and is negative where it spoke for another."
    )
    classes = declarations.filter(["track", *_CLASS, *declarations.filter(regex="^share_")])
    yield _listing("Classes", caption, csv, classes.apply(_as_text), 2)
    identities = declarations.filter(["track", *_IDENTITY]).apply(_as_text)
    if "identity" in identities:
        nameless = identities["identity"].isin([UNDECIDED, UNKNOWN])
        identities.loc[nameless, "identity_probability"] = ""
        if len(told := identities[identities.iloc[:, 2:].ne("").any(axis=1)]):
            caption = "Identity is what the evidence shows. The reported id is what a track claims."
            yield _listing("Identities", caption, csv, told, 2)


def _track_section(results: Results) -> Section:
    if results.tracks.empty:
        return Section("Tracks", ["No track was confirmed."])
    section = Section("Tracks", blocks=[track_map(results)])
    if len(declarations := results.declarations):
        section.findings = _findings(declarations)
        section.blocks += declaration_listings(declarations, "declarations.csv")
    return section


def _findings(declarations: pd.DataFrame) -> list[str]:
    counts = declarations["class"].value_counts()
    named = [f"{count} {name}" for name, count in counts.head(MOST_CLASSES_NAMED).items()]
    if len(counts) > len(named):
        named.append(f"{counts.iloc[len(named) :].sum()} of other classes")
    findings = [f"{counted(len(declarations), 'track')} confirmed: {', '.join(named)}."]
    if "conflict" in declarations and (torn := (declarations["conflict"] > HIGH_CONFLICT).sum()):
        findings.append(
            f"Sources conflict by more than {HIGH_CONFLICT:.0%} on {counted(torn, 'track')}."
        )
    return findings


def _alert_section(results: Results) -> Section:
    section, alerts = Section("Alerts"), results.alerts
    if len(alerts):
        kinds = alerts.groupby("kind")["track"].nunique().items()
        flagged = [f"{counted(count, 'track')} {kind}" for kind, count in kinds]
        section.findings = [f"Alerts: {', '.join(flagged)}."]
        cells = alerts[["track", "kind", "time", "probability", "detail"]].apply(_as_text)
        cells["time"] = [_when(time, results.dated) for time in alerts["time"]]
        caption = "Each track that is dark or contradicted, and why."
        section.blocks.append(_listing("Alerts raised", caption, "alerts.csv", cells, 5))
    return section


def _sensor_section(results: Results) -> Section:
    section, associations = Section("Sensors", list(results.notes)), results.associations
    if associations.empty:
        return section
    caption = (
        "What each sensor's reports showed of it. A bias is the reading less the truth, with its "
        "standard deviation. The tracks are corrected for it."
    )
    section.blocks.append(_listing("Calibration", caption, "sensors.csv", _calibration(results), 1))
    counts = pd.crosstab(associations["sensor"], associations["status"].astype(str))
    counts.insert(0, "reports", counts.sum(axis=1))
    caption = "What became of each sensor's reports."
    cells = counts.map("{:,}".format).reset_index()
    section.blocks.append(_listing("Reports", caption, "associations.csv", cells, 1))
    taken = percent(associations["track"].notna().mean())
    sent = f"{counted(len(counts), 'sensor')} sent {counted(len(associations), 'report')}"
    section.findings.insert(0, f"{sent}, of which {taken} went to a track.")
    return section


def _calibration(results: Results) -> pd.DataFrame:
    """A column `x` and its `x_spread` share a cell."""
    table = results.sensors
    cells = {"sensor": table["sensor"]}
    for name in table.columns.drop("sensor"):
        if not name.endswith("_spread"):
            text = table[name].astype(float).map(number)
            if (spread := table.get(f"{name}_spread")) is not None:
                text = text.where(spread.isna(), text + " ± " + spread.map(number))
            cells[axis_label(name)] = text
    return pd.DataFrame(cells)


def _listing(title: str, caption: str, csv: str, cells: pd.DataFrame, labels: int) -> Listing:
    """A table of text, less its empty columns."""
    if len(cells) > MOST_LISTED:
        caption += f" These are the first {MOST_LISTED:,} of {len(cells):,}."
    cells = cells.loc[:, ~cells.isin(["", percent(np.nan)]).all()].head(MOST_LISTED)
    headings, rows = [_heading(name) for name in cells.columns], cells.to_numpy().tolist()
    return Listing(title, caption, csv, headings, rows, labels, folded=len(rows) > MOST_UNFOLDED)


def _as_text(column: pd.Series) -> pd.Series:
    return column.map(percent) if column.dtype == float else column.fillna("").astype(str)


def _heading(column: str) -> str:
    if column.startswith("share_"):
        return f"Share of {column.removeprefix('share_')}"
    return column[0].upper() + column[1:].replace("_", " ")


def _when(time: float, dated: bool) -> str:
    return (
        f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC" if dated else f"{time:.1f} s"
    )
