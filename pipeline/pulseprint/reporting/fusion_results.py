"""The report's section on the fusion paper's ships."""

from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from pulseprint.reporting.charts import dots, lines, panels_by
from pulseprint.reporting.folder import read_result
from pulseprint.reporting.labels import number, percent
from pulseprint.reporting.page import Block, Listing, Picture, Section

ACCURACY = "fusion/accuracy.csv"
CURVES = "fusion/curves.csv"
SCENARIOS = {"paper": "the paper's one ship", "population": "ships of all classes"}
CURVE_CAPTIONS = {
    "paper": "Each class's mean probability over the runs.",
    "population": "The mean probability that the ships of each class are given their own class.",
}


def fusion_section(folder: Path) -> Section:
    """Classification from speed, amplitude and length, by the paper's recursion and by ours."""
    section = Section("What is the target?")
    if len(accuracy := read_result(folder, ACCURACY)):
        section.background = (
            "Classification follows “Object Recognition and Identification Using ESM Data”. The "
            "ships are simulated. Its classifier is called recursive here, and ours exact."
        )
        section.findings += _findings(accuracy)
        section.blocks += _scores(accuracy)
    if len(curves := read_result(folder, CURVES)):
        section.blocks += _curves(curves)
    return section


def _findings(accuracy: pd.DataFrame) -> Iterator[str]:
    scenario = "population" if "population" in set(accuracy["scenario"]) else "paper"
    rows = accuracy[accuracy["scenario"] == scenario]
    scores = rows[rows["classifier"] == "exact"].set_index("features")["accuracy"]
    alone = scores[~scores.index.str.contains("+", regex=False)]
    if 0 < len(alone) < len(scores):
        fused = max(scores.index, key=len)
        singles = ", ".join(f"{percent(share)} from {name}" for name, share in alone.items())
        yield (
            f"On {SCENARIOS[scenario]}, in simulation, the exact classifier is right at "
            f"{percent(scores[fused])} of steps from {fused} together, against {singles} "
            "alone."
        )
    worst = rows.groupby("classifier")["calibration_error"].max().dropna()
    if len(worst):
        errors = " and ".join(
            f"{error:.3f} for the {name} classifier" for name, error in worst.items()
        )
        yield f"At their last step, the worst calibration error of any features is {errors}."


def _scores(rows: pd.DataFrame) -> Iterator[Block]:
    published = rows.dropna(subset="paper").drop_duplicates(["scenario", "features"])
    published = published[["scenario", "features"]].assign(
        classifier="paper", accuracy=published["paper"]
    )
    shown = pd.concat([rows.drop(columns="paper"), published], ignore_index=True)
    shown["scenario"] = shown["scenario"].replace(SCENARIOS)
    panels = [
        panel
        for _, scenario in shown.groupby("scenario", sort=False)
        for value in ("accuracy", "log_loss", "calibration_error")
        for panel in panels_by(scenario.dropna(subset=value), ["scenario"], value)
    ]
    yield Picture(
        "Accuracy and honesty of the class probabilities",
        "From speed (v), amplitude (alpha) and length (L). Accuracy is the mean over all steps. "
        "Log loss and calibration error are at the last step, and lower is better.",
        ACCURACY,
        "accuracy",
        dots(panels, "features", "classifier"),
    )
    cells = rows[["scenario", "classifier", "features"]].join(
        [
            rows[["accuracy", "paper", "accuracy_final"]].map(percent),
            rows[["log_loss", "calibration_error"]].round(4).map(number),
        ]
    )
    headings = ["Scenario", "Classifier", "Features", "Accuracy", "Paper", "At the last step"]
    headings += ["Log loss", "Calibration error"]
    caption = "The paper leaves out its radar noise and time step, so its figures differ."
    table = cells.to_numpy().tolist()
    yield Listing("Scores in figures", caption, ACCURACY, headings, table, 3, folded=True)


def _curves(curves: pd.DataFrame) -> Iterator[Block]:
    for (scenario, classifier), rows in curves.groupby(["scenario", "classifier"], sort=False):
        panels = panels_by(rows, ["features"], "probability")
        yield Picture(
            f"Class probabilities over time: {SCENARIOS[str(scenario)]}, {classifier} classifier",
            CURVE_CAPTIONS[str(scenario)],
            CURVES,
            f"curves_{scenario}_{classifier}",
            lines(panels, "step", "class", y_range=(-0.03, 1.03)),
            folded=scenario != "paper",
        )
