"""The report's section on emitter identification."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from pulseprint.reporting.charts import Panel, dots, heat_maps, lines, panels_by
from pulseprint.reporting.folder import read_result
from pulseprint.reporting.labels import counted, percent
from pulseprint.reporting.page import Block, Drawing, Listing, Picture, Section

MOST_FEATURES = 20
METHODS_NAMED = 3  # in a finding
ACCURACY = "sei/accuracy.csv"
CONTROL = "control_"
PAPER = (
    "A Specific Emitter Identification Algorithm under Zero Sample Condition Based on Metric "
    "Learning"
)
ROLES = (
    ("relation_net", "Its method, as we have rebuilt and tuned it"),
    ("envelope_front bispectrum ambiguity pulse_parameters cnn", "Its baselines"),
    ("fingerprint", "Our method"),
)


def emitter_section(folder: Path) -> Section:
    """Everything under `sei/` but the studies."""
    section = Section("Which emitter sent this pulse?")
    views = {
        ACCURACY: _accuracy,
        "sei/accuracy_by_group.csv": _by_group,
        "sei/confusion.csv": _confusion,
        "sei/learning_curves.csv": _learning,
        "sei/fingerprints.csv": _fingerprints,
        "sei/dds_spurs.csv": _spurs,
        "sei/nonlinearity.csv": _nonlinearity,
    }
    for csv, view in views.items():
        if len(rows := read_result(folder, csv)):
            section.blocks += view(rows, csv)
            if csv == ACCURACY:
                section.findings += _findings(rows)
                section.background = _background(rows)
    return section


def _background(accuracy: pd.DataFrame) -> str:
    methods = list(accuracy["method"].unique())
    data = "your own" if accuracy["snr_db"].isna().all() else "simulated"
    text = f"Identification follows “{PAPER}”. The pulses are {data}."
    for names, role in ROLES:
        if shown := [name for name in methods if name in names.split()]:
            text += f" {role}: {', '.join(shown)}."
    return text


def lowest_snr(rows: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The rows at the lowest SNR, and words for it. Recordings have no SNR."""
    snr_db = rows["snr_db"].min()
    if np.isnan(snr_db):
        return rows, "on the test recordings"
    return rows[rows["snr_db"] == snr_db], f"at {snr_db:g} dB"


def headline_rows(accuracy: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """The hardest cells, which change mode at the lowest SNR, and words for their conditions."""
    changed = accuracy[accuracy["case"] != "constant"]
    rows, where = lowest_snr(changed if len(changed) else accuracy)
    if rows["snr_db"].isna().all():
        return rows, f"from one pulse, {where}"
    cases = counted(rows["case"].nunique(), "case")
    mode = f"averaged over {cases} of changed mode" if len(changed) else "in the constant mode"
    return rows, f"from one simulated pulse {where}, {mode}"


def is_contender(methods: pd.Series) -> pd.Series:
    """The ceiling and the controls are yardsticks."""
    return ~methods.str.startswith(CONTROL) & (methods != "ceiling")


def _findings(accuracy: pd.DataFrame) -> Iterator[str]:
    rows, where = headline_rows(accuracy)
    means = rows.groupby("method")["accuracy"].mean().dropna().sort_values(ascending=False)
    controls = means[means.index.str.startswith(CONTROL)]
    methods = means[is_contender(means.index.to_series())]
    if len(methods):
        best, *others = (f"{name} ({percent(share)})" for name, share in methods.items())
        finding = f"{where[0].upper()}{where[1:]}, the most accurate method is {best}"
        finding += f", followed by {' and '.join(others[: METHODS_NAMED - 1])}." if others else "."
        if "ceiling" in means:
            finding += f" A matched filter that knows the truth gets {percent(means['ceiling'])}."
        yield finding
    if len(controls):
        scores = (f"{str(name).removeprefix(CONTROL)} {percent(x)}" for name, x in controls.items())
        yield (
            f"Controls that see no hardware fingerprint score: {', '.join(scores)}. A method shows "
            "a fingerprint only so far as it beats them."
        )
    if len(reach := _reach(rows).reindex(methods.index[:METHODS_NAMED]).dropna()):
        pairs = (f"{name} {percent(b)} ({percent(a)})" for name, a, b in reach.itertuples())
        yield f"Of those, in modes beyond the training range (and within it): {', '.join(pairs)}."
    if "status" in accuracy and len(collapsed := accuracy[accuracy["status"] == "collapsed"]):
        names = ", ".join(collapsed["method"].unique())
        yield f"Training collapsed in {counted(len(collapsed), 'run')} of {names}."


def _reach(rows: pd.DataFrame) -> pd.DataFrame:
    """Each method's mean accuracy within and beyond the training modes, where it has both."""
    sides = ["accuracy_inside", "accuracy_outside"]
    return rows.dropna(subset=sides).groupby("method", sort=False)[sides].mean()


def fingerprint_map(rows: pd.DataFrame) -> Drawing:
    """The features that differ most among emitters: `emitter, feature, mean, spread`."""
    by_feature = rows.groupby("feature", sort=False)
    spread = by_feature["spread"].transform("mean").replace(0, np.nan)
    rows = rows.assign(offset=((rows["mean"] - by_feature["mean"].transform("mean")) / spread))
    rows = rows.fillna({"offset": 0})
    telling = rows.groupby("feature", sort=False)["offset"].std(ddof=0).nlargest(MOST_FEATURES)
    panel = Panel("Spreads from the mean", rows[rows["feature"].isin(telling.index)], "offset")
    return heat_maps([panel], "feature", "emitter", signed=True)


def _fingerprints(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    yield Picture(
        "What each emitter's fingerprint looks like",
        "The features that differ most among emitters. Each cell is an "
        "emitter's distance from the mean of all, in spreads of one emitter's pulses: purple "
        "above it, orange below.",
        csv,
        "fingerprints",
        fingerprint_map(rows),
    )


def _accuracy(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    caption = "Share of test pulses given to the right emitter, with 95% intervals."
    if rows["snr_db"].nunique() > 1:
        title = "Accuracy by case and SNR"
        drawing = lines(
            panels_by(rows, ["case"], "accuracy"), "snr_db", "method", y_range=(0, 1.04)
        )
    else:
        title = "Accuracy by method"
        drawing = dots(
            panels_by(rows.drop(columns="paper"), ["case"], "accuracy"), "method", "method"
        )
    if rows["snr_db"].notna().any():
        caption += (
            " A case names what changes between training and test: carrier (f), width (tau) or "
            "bandwidth (B). The ceiling is a matched filter that knows each clean pulse. The "
            "paper's figures come from another simulator."
        )
    yield Picture(title, caption, csv, "accuracy", drawing)
    yield _accuracy_table(rows, csv)
    lowest, where = lowest_snr(rows)
    if len(reach := _reach(lowest)):
        reach.columns = pd.Index(["within the training range", "beyond it"])
        long = reach.reset_index().melt("method", var_name="modes", value_name="accuracy")
        yield Picture(
            "Test modes within and beyond the training range",
            f"Mean over the cases, {where}.",
            csv,
            "inside_outside",
            dots([Panel("", long, "accuracy")], "method", "modes"),
        )


def _accuracy_table(rows: pd.DataFrame, csv: str) -> Listing:
    text = rows["accuracy"].map(percent)
    text += rows["paper"].map(lambda share: "" if np.isnan(share) else f" ({percent(share)})")
    if "status" in rows:
        text += np.where(rows["status"] == "collapsed", " collapsed", "")
    caption = "The paper's figure, where it gives one, is in brackets."
    return accuracy_grid("Accuracy in figures", caption, csv, rows, text)


def accuracy_grid(
    title: str,
    caption: str,
    csv: str,
    rows: pd.DataFrame,
    text: pd.Series,
    keys: Sequence[str] = (),
) -> Listing:
    """Each row's `text`, with a column a case, and a line for each of `keys`, SNR and method."""
    rows = rows.sort_values("snr_db", kind="stable")
    labels = rows[[*keys]].assign(SNR=rows["snr_db"].map("{:g} dB".format), Method=rows["method"])
    if rows["snr_db"].isna().all():
        labels = labels.drop(columns="SNR")
    cases = list(rows["case"].unique())
    cells: dict[tuple[str, ...], dict[str, str]] = {}
    for at, *label in labels.itertuples():
        cells.setdefault(tuple(label), {})[rows["case"][at]] = text[at]
    table = [[*label, *(own.get(case, "–") for case in cases)] for label, own in cells.items()]
    headings = [*labels.columns, *cases]
    return Listing(title, caption, csv, headings, table, labels.shape[1], folded=len(table) > 12)


def _by_group(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    rows = rows[is_contender(rows["method"])]
    if len(rows):
        yield Picture(
            "Accuracy by group",
            "On the test windows with each value of each group, with 95% intervals.",
            csv,
            "accuracy_by_group",
            dots(panels_by(rows, ["group"], "accuracy"), "value", "method"),
        )


def _spurs(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    rows = rows.assign(frequency_mhz=rows["frequency_hz"] / 1e6, series="")
    yield Picture(
        "Spurs of a direct digital synthesiser",
        "The spectrum of one tone from the first simulated emitter's DDS, for each of its errors.",
        csv,
        "dds_spurs",
        lines(
            panels_by(rows, ["error"], "level_dbc"), "frequency_mhz", "series", y_range=(-140, 5)
        ),
    )


def _nonlinearity(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    yield Picture(
        "Nonlinearity of the amplifiers and the mixer",
        "A two-tone test of the first simulated emitter's devices.",
        csv,
        "nonlinearity",
        lines(panels_by(rows, ["device"], "output_dbm"), "input_dbm", "product"),
    )


def _confusion(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    rows, where = lowest_snr(rows)
    case = max(rows["case"].unique(), key=lambda name: (name != "constant", name.count("+")))
    panels = panels_by(rows[rows["case"] == case], ["method"], "share")
    yield Picture(
        "Which emitters are confused",
        f"The share of each emitter's pulses given to each name, in case {case}, {where}.",
        csv,
        "confusion",
        heat_maps(panels, "emitter", "predicted"),
    )


def _learning(rows: pd.DataFrame, csv: str) -> Iterator[Block]:
    rows, where = lowest_snr(rows)
    rows = rows.rename(columns={"step": "training_step"})
    panels = [
        panel
        for value in ("loss", "validation_accuracy")
        for panel in panels_by(rows.dropna(subset=value), ["method"], value)
    ]
    if panels:
        caption = "Training loss and accuracy on the validation pulses"
        caption += f", {where}." if rows["snr_db"].notna().any() else "."
        drawing = lines(panels, "training_step", "case")
        yield Picture("Learning curves", caption, csv, "learning_curves", drawing)
