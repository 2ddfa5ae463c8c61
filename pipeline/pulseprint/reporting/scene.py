"""The report on one fused scene: what `fuse` writes, and the workflow's example."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.reporting.labels import COLOURS, counted, percent
from pulseprint.reporting.page import Listing, Section, write_page
from pulseprint.reporting.track_views import Strips, probability_strip, track_map

MOST_STRIPS = 60
MOST_LISTED = 500
MOST_CLASSES_NAMED = 8
HIGH_CONFLICT = 0.5

_DECLARED = ["track", "class", "probability", "belief", "plausibility", "conflict", "category"]
_DECLARED += ["identity", "identity_probability"]


def write_fusion_report(
    path: Path,
    tracks: pd.DataFrame,
    declarations: pd.DataFrame,
    associations: pd.DataFrame,
    sensors: Mapping[str, tuple[float, float]],
    notes: Sequence[str] = (),
) -> None:
    """Write the page for the tables that `fuse` puts beside it. `notes` join the findings."""
    loose = associations[associations["track"].isna()].reindex(columns=["x", "y"]).dropna()
    scene = scene_section("Tracks", tracks, declarations, "", loose.to_numpy(float), sensors)
    write_page(path, "Fusion report", [scene, _sensor_section(associations, notes)])


def scene_section(
    title: str,
    tracks: pd.DataFrame,
    declarations: pd.DataFrame,
    folder: str,
    loose_plots: np.ndarray | None = None,
    sensors: Mapping[str, tuple[float, float]] | None = None,
) -> Section:
    """The map, the declarations and the class probabilities. CSV links begin with `folder`."""
    if tracks.empty:
        return Section(title, ["No track was confirmed."])
    names = [column[2:] for column in tracks.columns if column.startswith("p_")]
    colours = dict(zip(names, cycle(COLOURS)))
    loose_plots = np.empty((0, 2)) if loose_plots is None else loose_plots
    csv = f"{folder}tracks.csv"
    section = Section(title, blocks=[track_map(tracks, loose_plots, sensors or {}, colours, csv)])
    if len(declarations):
        section.findings = _findings(declarations)
        section.blocks.append(_declarations(declarations, f"{folder}declarations.csv"))
    lengths = tracks["track"].value_counts(sort=False)
    longest = tracks[tracks["track"].isin(lengths.nlargest(MOST_STRIPS).index)]
    origin_s = tracks["time"].min()
    groups = longest.groupby("track", sort=False)
    strips = [probability_strip(rows, colours, origin_s) for _, rows in groups]
    caption = "Probabilities stacked from 0 to 1, against seconds since the first track began."
    if len(strips) < len(lengths):
        caption += f" These are the {len(strips)} longest tracks."
    section.blocks.append(Strips("Class probabilities over time", caption, csv, colours, strips))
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


def _declarations(declarations: pd.DataFrame, csv: str) -> Listing:
    shown = declarations.head(MOST_LISTED)
    names = [name for name in _DECLARED if name in shown] + list(shown.filter(regex="^share_"))
    cells = pd.DataFrame({name: _as_text(shown[name]) for name in names})
    if "identity_probability" in cells:
        cells.loc[cells["identity"].isin(["undecided", "unknown"]), "identity_probability"] = ""
    cells = cells.loc[:, ~cells.isin(["", percent(np.nan)]).all()]
    caption = "The last word on each track. A sensor's share is its part of the evidence."
    if len(shown) < len(declarations):
        caption += f" These are the first {len(shown)} of {len(declarations):,}."
    headings = [_heading(name) for name in cells.columns]
    rows = cells.to_numpy().tolist()
    folded = len(rows) > MOST_STRIPS
    return Listing("Declarations", caption, csv, headings, rows, 2, folded=folded)


def _as_text(column: pd.Series) -> pd.Series:
    return column.map(percent) if column.dtype == float else column.fillna("").astype(str)


def _heading(column: str) -> str:
    sensor = column.removeprefix("share_")
    return column.replace("_", " ").capitalize() if sensor == column else f"Share of {sensor}"


def _sensor_section(associations: pd.DataFrame, notes: Sequence[str]) -> Section:
    section = Section("Sensors", list(notes))
    if associations.empty:
        return section
    counts = pd.crosstab(associations["sensor"], associations["status"].astype(str))
    rows = [
        [str(sensor), *(f"{count:,}" for count in (sum(each), *each))]
        for sensor, each in zip(counts.index, counts.to_numpy().tolist(), strict=True)
    ]
    headings = ["Sensor", "Reports", *(status.capitalize() for status in counts.columns)]
    caption = "What became of each sensor's reports."
    section.blocks.append(Listing("Reports", caption, "associations.csv", headings, rows))
    taken = percent(associations["track"].notna().mean())
    sent = f"{counted(len(counts), 'sensor')} sent {counted(len(associations), 'report')}"
    section.findings.insert(0, f"{sent}, of which {taken} went to a track.")
    return section
