import html
import re

import pandas as pd
import pytest

from pulseprint.files.tables import write_table
from pulseprint.reporting.labels import axis_label
from pulseprint.reporting.results import render
from pulseprint.stages.sweep_tables import over_seeds


def findings(path):
    page = path.read_text(encoding="utf-8").partition("<script")[0]
    return html.unescape(" ".join(re.findall("<li>(.*)</li>", page)))


@pytest.fixture(scope="module")
def out(tables, tmp_path_factory):
    folder = tmp_path_factory.mktemp("out")
    render(tables, folder)
    return folder


def test_findings_come_from_the_tables(out):
    text = findings(out / "report.html")
    assert "From one simulated pulse at 10 dB, averaged over 1 case" in text
    assert "fingerprint (95.0%), followed by cnn (60.0%)" in text
    assert "knows the truth gets 97.0%" in text
    assert "fingerprint 95.0% (95.0%), cnn 30.0% (90.0%)" in text
    assert "Among 30 emitters simulated in the field, from 16 pulses at 20 dB" in text
    assert "accuracy is: cnn 70.0%." in text
    assert "collapsed in 4 runs" in text
    assert "90.0% of steps from v+L together, against 80.0% from v alone" in text
    assert "0.004 for the exact classifier and 0.140 for the recursive" in text


def test_every_table_is_drawn_and_linked(tables, out):
    page = (out / "report.html").read_text(encoding="utf-8")
    links = {link for link in re.findall('href="(.*?)"', page) if not link.startswith("#")}
    assert links == {path.relative_to(tables).as_posix() for path in tables.rglob("*.csv")}
    figures = list(out.rglob("*.png"))
    assert {path.parent for path in figures} == {out / "sei/figures", out / "fusion/figures"}
    assert len(figures) == page.count('class="scroll panels"') == 12
    assert "<script" not in page
    assert page.count('src="data:image/png') == page.count("src=")
    assert all(path.with_suffix(".pdf").read_bytes().startswith(b"%PDF") for path in figures)
    assert not any(b"/Type3" in path.with_suffix(".pdf").read_bytes() for path in figures)


def test_the_page_says_whose_methods_these_are_and_that_the_data_are_simulated(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "Metric Learning”. The pulses are simulated. Its baselines: cnn. Our method:" in page
    assert "Using ESM Data”. The ships are simulated." in page


def test_the_latex_table_keeps_names_as_text(out):
    lines = (out / "sei/accuracy.tex").read_text(encoding="utf-8").splitlines()
    assert r"SNR & Method & constant & f+tau \\" in lines
    assert r"20 dB & cnn & 62.0 & 62.0 \\" in lines
    assert r'\textgreater{}alert("\$x\textasciicircum{}\$")' in lines[7]


def test_a_sweep_of_any_keys_is_drawn_and_tabled(tmp_path):
    runs = pd.DataFrame(
        [
            (seed, kind, "a", "f", 10, 0.5 + seed / 10)
            for seed in range(3)
            for kind in ("iq", "null")
        ],
        columns=["seed", "methods.a.input", "method", "case", "snr_db", "accuracy"],
    )
    summary = over_seeds(runs, list(runs.columns[1:-1]), "accuracy")
    write_table(runs, tmp_path / "sei/sweep.csv")
    write_table(summary, tmp_path / "sei/sweep_summary.csv")
    write_table(summary.drop(columns="snr_db"), tmp_path / "fusion/sweep_summary.csv")
    render(tmp_path, tmp_path)
    text = findings(tmp_path / "report.html")
    assert "Over 3 seeds with methods.a.input iq, from one simulated pulse at 10 dB" in text
    assert "with methods.a.input null, " in text
    assert "a 60.0 ± 10.0%" in text
    assert "0.6 ± 0.1" in (tmp_path / "report.html").read_text(encoding="utf-8")
    dots = (tmp_path / "sei/figures/sweep.png").read_bytes()
    write_table(summary.replace({"iq": 1, "null": 5}), tmp_path / "sei/sweep_summary.csv")
    render(tmp_path, tmp_path)
    assert (tmp_path / "sei/figures/sweep.png").read_bytes() != dots


def test_labels_stay_text(out, hostile):
    page = (out / "report.html").read_text(encoding="utf-8")
    assert hostile not in page
    assert hostile in html.unescape(page)
    assert "'" + hostile not in html.unescape(page)


def test_recorded_results_show_their_controls_and_never_vary(tmp_path):
    accuracy = pd.DataFrame({"method": ["mine", "control_noise"], "accuracy": [0.9, 0.95]})
    empty = ["snr_db", "ci_low", "ci_high", "accuracy_inside", "accuracy_outside", "paper"]
    accuracy = accuracy.assign(case="recorded", **dict.fromkeys(empty))
    write_table(accuracy, tmp_path / "sei/accuracy.csv")
    pages = [tmp_path / name / "report.html" for name in "ab"]
    for page in pages:
        render(tmp_path, page.parent)
    assert "most accurate method is mine (90.0%)." in findings(pages[0])
    assert "noise 95.0%" in findings(pages[0])
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_no_tables_give_a_page_that_says_so(tmp_path):
    render(tmp_path, tmp_path)
    assert findings(tmp_path / "report.html") == "There are no results yet."


def test_axes_carry_units():
    labels = [axis_label(name) for name in ("snr_db", "gospa_m", "log_loss", "accuracy", "step")]
    assert labels == ["SNR (dB)", "GOSPA (m)", "Log loss (nats)", "Accuracy (fraction)", "Step"]
