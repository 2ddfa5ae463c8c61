import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pulseprint.fusion.batch import fuse
from pulseprint.fusion.scenario import load_scenario
from pulseprint.reporting import track_map
from pulseprint.reporting.scene import write_fusion_report

HARBOUR = Path(__file__).parents[2] / "examples/harbour/scenario.yaml"


def written(results, folder):
    """The page without its scripts, and what its map draws."""
    write_fusion_report(folder / "report.html", results)
    page = (folder / "report.html").read_text(encoding="utf-8")
    scene = re.search('id="scene">(.*?)</script>', page)
    return re.sub("<script.*?</script>", "", page, flags=re.DOTALL), scene and json.loads(scene[1])


def rows_of(page, title):
    table = re.search(f"<h3>{title}</h3>.*?<tbody>(.*?)</tbody>", page, re.DOTALL)[1]
    return [re.findall("<td.*?>(.*?)</td>", row) for row in table.split("</tr>")[:-1]]


def crossing(name, count=40):
    """A ship that crosses the date line, seen by a radar that is called `name`, as is its class."""
    time = pd.date_range("2026-03-01 12:00", periods=count, freq="3s").astype(str)
    plots = pd.DataFrame({"time": time, "lat": -17.0, "lon": 179.995 + 3e-4 * np.arange(count)})
    plots["lon"] = (plots["lon"] + 180) % 360 - 180
    scenario = {
        "classes": {name: {"speed": {"normal": [10, 2]}}, "tug": {"speed": {"normal": [2, 1]}}},
        "sensors": {name: {"noise": {"position": 5}}},
    }
    return fuse(scenario, {name: plots})


@pytest.mark.parametrize("rule", ["dempster", "yager", "pcr6"])
def test_the_map_its_charts_and_the_tables_give_the_same_answers(rule, tmp_path):
    results = fuse(load_scenario(HARBOUR).model_copy(update={"rule": rule}))
    page, scene = written(results, tmp_path)
    listed = {int(row[0]): row[1:3] for row in rows_of(page, "Classes")}
    assert len(listed) == len(scene["tracks"]) == 4
    for track, declared in zip(
        scene["tracks"], results.declarations.to_dict("records"), strict=True
    ):
        name = track["answers"]["class"][-1][1]
        assert listed[track["track"]] == [name, f"{declared['probability']:.1%}"]
        assert name == declared["class"]
        charted = {kind: curve[-1] for kind, curve in track["classes"]}
        assert name in (max(charted, key=charted.get), "undecided")
        assert max(charted.values()) == pytest.approx(declared["probability"], abs=0.01)
        assert track["answers"]["identity"][-1][1] == declared["identity"]
        assert dict(track["shares"])["radar"] == pytest.approx(declared["share_radar"], abs=1e-4)
    assert [row[0] for row in rows_of(page, "Calibration")] == list(results.sensors["sensor"])


def test_dates_and_degrees_are_kept_and_the_date_line_breaks_no_track(hostile, tmp_path):
    page, scene = written(crossing(hostile), tmp_path)
    (track,) = scene["tracks"]
    assert scene["dated"] and scene["degrees"]
    assert track["x"][-1] == pytest.approx(179.995 + 39 * 3e-4, abs=5e-4)
    assert track["y"] == pytest.approx([-17] * len(track["y"]), abs=1e-4)
    assert hostile not in page and f"1 track confirmed: 1 {hostile}." in html.unescape(page)


def test_a_thinned_track_keeps_the_time_at_which_its_class_was_settled(tmp_path, monkeypatch):
    monkeypatch.setattr(track_map, "MOST_ROWS", 2)
    results = crossing("ferry")
    results.tracks["class"] = np.where(results.tracks.index < 7, "undecided", "ferry")
    (track,) = written(results, tmp_path)[1]["tracks"]
    assert track["answers"]["class"] == [[0, "undecided"], [1, "ferry"]]
    assert track["time"] == results.tracks["time"].iloc[[0, 7, -1]].tolist()


def test_a_scene_with_no_track_says_so(tmp_path):
    assert "No track was confirmed." in written(crossing("ferry", count=1), tmp_path)[0]


def test_a_browser_draws_the_map_and_keeps_names_as_text(hostile, tmp_path):
    if not (browser := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs Chromium")
    written(crossing(hostile), tmp_path)
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking dump-dom"
    flags += " disable-component-update disable-sync" + " no-sandbox" * (os.geteuid() == 0)
    command = [
        browser,
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path}/user",
    ]
    drawn = subprocess.run(
        [*command, (tmp_path / "report.html").as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    state = re.search('<dl id="state">(.*?)</dl>', drawn)[1]
    assert "2026-03-01 12:01:5" in state and "17.0000" in state and "° S, 179.99" in state
    assert f"<dd>{html.escape(hostile, quote=False)} (" in state
    assert 'class="point"' in drawn


def test_the_report_does_not_wait_for_matplotlib():
    code = "import sys, pulseprint.reporting.scene; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
