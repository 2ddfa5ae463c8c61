import numpy as np
import pandas as pd
import pytest

from pulseprint.cli.score import command
from pulseprint.files.errors import InputError
from pulseprint.fusion.scoring import score, summary

TRUTH = pd.DataFrame({"time": [0, 10, 0, 5], "id": list("aabb"), "x": [0, 100, 900, 900], "y": 0})


def test_each_part_by_hand():
    rows = [(0, 1, 3, 4), (0, 2, 900, 0), (5, 1, 50, 0), (5, 2, 0, 500), (10, 3, 100, 12)]
    scores = score(pd.DataFrame(rows, columns=["time", "track", "x", "y"]), TRUTH, 20)
    assert scores["gospa"].tolist() == pytest.approx([5, 20, 12])
    assert scores[["missed", "false", "switches"]].to_numpy().T.tolist() == [[0, 1, 0]] * 2 + [
        [0, 0, 1]
    ]
    assert summary(scores)["rmse_m"] == pytest.approx(6.5)


def test_times_with_no_track_count_as_missed():
    tracks = pd.DataFrame({"time": [8, 9, 10], "track": 1, "x": [80, 90, 100], "y": 0})
    assert score(tracks, TRUTH[:2])["missed"].tolist() == [1] * 7 + [0] * 3
    assert score(tracks[:0], TRUTH)["missed"].tolist() == [2, 2, 1]


def test_gospa_is_stone_soups():
    metrics = pytest.importorskip("stonesoup.metricgenerator.ospametric")
    from stonesoup.types.state import State

    rng, when = np.random.default_rng(0), pd.Timestamp(0).to_pydatetime()
    mine, theirs = rng.uniform(0, 300, (12, 2)), rng.uniform(0, 300, (9, 2))
    states = [[State(place, timestamp=when) for place in each] for each in (mine, theirs)]
    peer = metrics.GOSPAMetric(c=50, p=2).compute_gospa_metric(*states)[0].value
    tracks, truth = (
        pd.DataFrame(each, columns=["x", "y"]).assign(time=0) for each in (mine, theirs)
    )
    scores = score(tracks.reset_index(names="track"), truth.reset_index(names="id"), 50)
    assert scores["gospa"].item() == pytest.approx(peer["distance"])


def test_the_command_takes_dates_and_degrees(tmp_path, capsys):
    tracks, truth = tmp_path / "tracks.csv", tmp_path / "truth.csv"
    tracks.write_text("time,track,x,y,lat,lon\n1709294405,1,0,0,0.0001,179.9999\n")
    truth.write_text(
        "Time;ID;Lat;Lon\n2024-03-01 12:00:00;a;0;179,9998\n2024-03-01 12:00:10;a;0;180"
    )
    command(tracks, truth, 100, tmp_path / "scores.csv")
    assert "GOSPA is 11.06 m" in capsys.readouterr().out
    with pytest.raises(InputError, match="also an input"):
        command(tracks, truth, 100, truth)
    truth.write_text("time,id,x,y\n0,a,0,0\n")
    with pytest.raises(InputError, match="shares no time"):
        command(tracks, truth, 100, None)
