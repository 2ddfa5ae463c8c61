"""Figures for studies, drawn by the layout of their tables. A new study needs no code here.

A study's rows get a panel a metric. In a curve table the text columns come first, the last of them
naming the lines and any others the panels; then comes x, and then one or more columns of values.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from pulseprint.reporting.charts import Panel, dots, lines, panels_by
from pulseprint.reporting.folder import read_result
from pulseprint.reporting.labels import axis_label, number, percent
from pulseprint.reporting.page import Block, Listing, Picture, Section

_QUANTITY = r"^([-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?) ?(\D*)$"  # such as "10 dB"
_NOT_VALUES = ("ci_low", "ci_high", "count")
FEWEST_IN_BIN = 10

CAPTIONS = {
    "field_30": "Emitters heard in modes that enrolment never saw, among as many strangers.",
    "transfer": "The same, on active arrays, on which no method was developed.",
    "tubes": "The same, on travelling-wave tubes.",
    "magnetrons": "Marine magnetrons of one model, in three pulse lengths.",
    "snr": "Enrolled at one SNR, and tested at others.",
    "newcomers": "Emitters that no training saw, enrolled from one mode.",
    "strangers": "Strangers refused, against the false rejection asked for, not that reached.",
    "pooling": "More pulses to a decision.",
    "waveform": "Enrolled on rising linear FM, and tested on each waveform.",
    "drive": "Tested above and below the amplifier drive of enrolment.",
    "channel": "Enrolled over open sea, and tested with more multipath or Doppler shift.",
    "receiver": "Enrolled through a calibrated receiver, and tested through others.",
    "populations": "Each drawn population of emitters by itself.",
    "joined": "From raw pulses and radar plots to a named ship, with sister ships to tell apart.",
    "watch": "Ships known by their radars with no labels, over several simulated days.",
    "report_levels": "Two ESM sensors beside the radar, at every pairing of report levels.",
    "manoeuvre": "Classes of equal speed, told apart by manoeuvre alone.",
    "wrong_sensor": "A sensor that is sure of the wrong class, beside honest ones.",
    "density": "More and more targets in the same waters.",
    "registration": "A second radar and an ESM sensor that are out of true.",
    "class_calibration": "Whether a class declared with some probability is right that often.",
}
AXES = {"strangers": "False rejection asked for (%)", "drive": "Change of drive (dB)"}
FINDINGS = {  # a study's metric, and the words that lead to each method's score
    ("field_30", "accuracy"): (
        "Among {setting} simulated in the field, from {pulses} pulses at 20 dB in modes never "
        "heard, accuracy is"
    ),
    ("transfer", "accuracy"): (
        "On the same terms among simulated {setting}, on which no method was developed, it is"
    ),
    ("joined", "sister_accuracy"): (
        "Over {setting} in simulation, with half credit for `undecided`, sister ships score"
    ),
}
BACKGROUND = {
    "sei": (
        "The emitter studies are ours, on another simulator. In them relation_net is adapted: it "
        "gets the envelope about a pulse's edges. matched_filter is told each clean pulse, and "
        "is no bound."
    ),
}


def study_section(folder: Path, half: str, title: str, settings: Mapping[str, Any]) -> Section:
    """Every study that has been run in `half`, which is `sei` or `fusion`, under `settings`."""
    section = Section(title)
    csv = f"{half}/studies.csv"
    table = read_result(folder, csv)
    studies = list(table["study"].unique()) if len(table) else []
    section.background = BACKGROUND.get(half, "") if studies else ""
    pulses = settings.get("emitter_studies", {}).get("pulses", "a recording's")
    curves: dict[str, list[Path]] = {study: [] for study in studies}
    for path in sorted(folder.glob(f"{half}/studies/*.csv")):
        owners = [study for study in studies if path.stem.startswith(f"{study}_")]
        curves.setdefault(max(owners, key=len, default=""), []).append(path)
    for study, paths in curves.items():
        if study:
            section.blocks += _study(study, table[table["study"] == study], csv)
        for path in paths:
            section.blocks += _curve(folder, path)
    for (study, metric), words in FINDINGS.items():
        rows = table[(table["study"] == study) & (table["metric"] == metric)] if studies else table
        if len(rows):
            scores = ", ".join(rows["method"] + " " + rows["value"].map(percent))
            lead = words.format(setting=rows["setting"].iloc[0], pulses=pulses)
            section.findings.append(f"{lead}: {scores}.")
    return section


def _title(name: str) -> str:
    return axis_label("_".join(dict.fromkeys(name.split("_")))).partition(" (")[0]


def _study(study: str, rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    swept: dict[str, list[Panel]] = {}
    compared: list[Panel] = []
    for metric, group in rows.dropna(subset="value").groupby("metric", sort=False):
        group = group.rename(columns={"value": str(metric)})
        parts = group["setting"].str.extract(_QUANTITY)
        if parts[0].notna().all() and parts[0].nunique() > 2 and parts[1].nunique() == 1:
            x = AXES.get(study, f"{_title(study)} ({parts[1].iloc[0]})".removesuffix(" ()"))
            panel = Panel("", group.assign(**{x: parts[0].astype(float)}), str(metric))
            swept.setdefault(x, []).append(panel)
        else:
            compared.append(Panel("", group, str(metric)))
    drawings = [lines(panels, x, "method") for x, panels in swept.items()]
    if compared:
        category = "setting" if rows["setting"].nunique() > 1 else "method"
        drawings.append(dots(compared, category, "method"))
    title = _title(study)
    caption = f"{CAPTIONS.get(study, '')} Bars and bands are 95% intervals."
    for at, drawing in enumerate(drawings):
        name = f"study_{study}" + (f"_{at + 1}" if at else "")
        yield Picture(title, caption, csv, name, drawing)
    cells = rows[["setting", "method", "metric"]].join(
        rows[["value", *_NOT_VALUES[:2]]].map(number)
    )
    headings = ["Setting", "Method", "Metric", "Value", "From", "To"]
    table = cells.to_numpy().tolist()
    yield Listing(f"{title}, in figures", "", csv, headings, table, 3, folded=True)


def _curve(folder: Path, path: Path) -> Iterator[Block]:
    csv = path.relative_to(folder).as_posix()
    rows = read_result(folder, csv)
    numeric = [name for name in rows.select_dtypes("number").columns if name not in _NOT_VALUES]
    if rows.empty or len(numeric) < 2:
        return
    x, *values = numeric
    *keys, series = list(rows.select_dtypes(exclude="number").columns) or ["series"]
    if series not in rows:
        rows[series] = ""
    if len(values) > 1:
        rows = rows.drop(columns=list(_NOT_VALUES), errors="ignore")
    calibration = "calibration" in path.stem
    caption = "Honest probabilities lie on the diagonal." if calibration else ""
    if "count" in rows and rows["count"].min() < FEWEST_IN_BIN <= rows["count"].max():
        rows = rows[rows["count"] >= FEWEST_IN_BIN]
        caption += f" Bins of under {FEWEST_IN_BIN} decisions are in the table only."
    panels = [panel for value in values for panel in panels_by(rows, keys, value)]
    drawing = lines(panels, x, series, diagonal=calibration)
    yield Picture(_title(path.stem) + ", as a curve", caption, csv, f"study_{path.stem}", drawing)
