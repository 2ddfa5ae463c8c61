import html
import re

import pandas as pd
import pytest

from pulseprint.files.tables import write_table
from pulseprint.reporting.labels import axis_label
from pulseprint.reporting.results import render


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
    assert "At 10 dB, averaged over 1 case" in text
    assert "fingerprint (95.0%), followed by cnn (60.0%)" in text
    assert "ceiling is 97.0%" in text
    assert "fingerprint 95.0% (95.0%), cnn 30.0% (90.0%)" in text
    assert "Among 30 emitters in the field study, accuracy is: cnn 70.0%." in text
    assert "collapsed in 4 runs" in text
    assert "90.0% of steps from v+L together, against 80.0% from v alone" in text
    assert "0.004 for the exact classifier and 0.140 for the recursive" in text


def test_every_table_is_drawn_and_linked(tables, out):
    page = (out / "report.html").read_text(encoding="utf-8")
    page = re.sub("<script>.*?</script>", "", page, flags=re.DOTALL)
    links = {link for link in re.findall('href="(.*?)"', page) if not link.startswith("#")}
    assert links == {path.relative_to(tables).as_posix() for path in tables.rglob("*.csv")}
    figures = list(out.rglob("*.png"))
    assert {path.parent for path in figures} == {out / "sei/figures", out / "fusion/figures"}
    assert len(figures) == page.count('src="data:image/png') == page.count("src=") == 11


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
