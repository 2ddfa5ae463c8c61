"""The commands of docs/joined.md give the answers in the scene's truth."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
from typer.testing import CliRunner

from pulseprint.cli.main import app

PAGE = Path(__file__).parents[2] / "docs" / "joined.md"


def test_the_walk_through_names_each_listed_ship_and_not_the_stranger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in re.findall(r"^pulseprint (.*)", PAGE.read_text(encoding="utf-8"), re.MULTILINE):
        assert CliRunner().invoke(app, shlex.split(line), catch_exceptions=False).exit_code == 0
    truth, tracks = pd.read_csv("scene/truth.csv"), pd.read_csv("scene/fused/tracks.csv")
    last = tracks[tracks.time == tracks.time.max()]
    nearest = [np.hypot(last.x - ship.x, last.y - ship.y).idxmin() for ship in truth.itertuples()]
    said = last.loc[nearest]
    assert list(said.identity) == list(truth.identity.replace("unlisted", "unknown"))
    assert list(said["class"][:4]) == list(truth["class"][:4])
    assert list(said.emitter_count[:4]) == list(truth.emitter_count[:4])
