"""The fusion centre, one report at a time."""

import gc
import tracemalloc

import numpy as np
import pandas as pd
import pytest

from pulseprint.files.errors import InputError
from pulseprint.fusion.centre import FusionCentre

SHIPS = (3000, 4000, 9, -12), (-4000, 0, 5, 0), (0, -5000, 30, 0)


def feed_of(scene):
    tables = {"radar": scene.plots, "esm": scene.heard}
    reports = [
        (name, row)
        for name, table in tables.items()
        for row in table.drop(columns=["target", "distance"], errors="ignore").to_dict("records")
    ]
    return sorted(reports, key=lambda report: report[1]["time"])


def live(scene, feed):
    centre = FusionCentre(scene.scenario())
    results = [centre.submit(name, row) for name, row in feed] + [centre.finish()]
    return [
        pd.concat(
            [getattr(each, table) for each in results if table in each.blocks], ignore_index=True
        )
        for table in ("tracks", "declarations")
    ]


@pytest.mark.parametrize("rotating", [False, True])
def test_late_and_repeated_reports_change_nothing(harbour, rotating):
    scene = harbour(*SHIPS, rotating=rotating).say("length", 10, "long", "4..6")
    feed = feed_of(scene)
    ordered = live(scene, feed)
    assert ordered[1]["class"].tolist().count("ferry") == 1
    assert len(ordered[1]) == 3

    feed += feed[::5]
    arrival = [row["time"] for _, row in feed] + scene.rng.uniform(0, 9.9, len(feed))
    late = live(scene, [feed[at] for at in np.argsort(arrival)])
    for one, other in zip(ordered, late, strict=True):
        pd.testing.assert_frame_equal(one, other, check_exact=True)


def test_a_live_feed_gives_what_its_tables_give_in_any_order(harbour):
    scene = harbour(*SHIPS).say("length", 10, 15, 5)
    tracks, declarations = live(scene, feed_of(scene))
    scene.plots = pd.concat([scene.plots, scene.plots[::3]]).sample(frac=1, random_state=0)
    results = scene.fuse()
    pd.testing.assert_frame_equal(tracks, results.tracks)
    pd.testing.assert_frame_equal(declarations, results.declarations)
    assert any("repeated" in note for note in results.notes)


def test_a_scan_may_be_submitted_at_once(harbour):
    scene = harbour(*SHIPS)
    centre = FusionCentre(scene.scenario())
    for _, scan in scene.plots.drop(columns="target").groupby("time"):
        centre.submit_table("radar", scan)
    whole = scene.fuse({"esm": scene.heard[:0]})
    pd.testing.assert_frame_equal(centre.finish().declarations, whole.declarations)


def test_a_report_beyond_the_window_is_listed_as_late(harbour):
    scene = harbour(*SHIPS)
    centre = FusionCentre(scene.scenario())
    for name, row in feed_of(scene):
        centre.submit(name, row)
    assert len(centre.tracks()) == len(centre.declarations()) == 3
    with pytest.warns(UserWarning, match="late_window_s"):
        results = centre.submit("radar", time=3, range=100, bearing_deg=0)
    assert results.associations["status"].tolist() == ["late"]


@pytest.mark.parametrize("rotating", [False, True])
@pytest.mark.parametrize("mistyped", [-9e8, 9e8])
def test_one_mistyped_time_changes_no_track(harbour, mistyped, rotating):
    scene = harbour(*SHIPS, rotating=rotating)
    clean = scene.fuse()
    scene.plots = pd.concat([scene.plots, scene.plots[:1].assign(time=mistyped)])
    results = scene.fuse()
    assert f"radar: The time in row {len(scene.plots)} is far from the others" in results.notes
    assert results.tracks["time"].between(0, 100).all()
    assert len(results.declarations) == len(clean.declarations) == 3


@pytest.mark.parametrize("at", [0, 1, 200])
def test_a_time_far_ahead_makes_no_later_report_late(harbour, at):
    scene = harbour(*SHIPS)
    feed = feed_of(scene)
    expected = live(scene, feed)[0]
    feed[at:at] = [("radar", {"time": 9e8, "range": 100, "bearing_deg": 0})] * 2
    pd.testing.assert_frame_equal(live(scene, feed)[0], expected)


def test_a_feed_goes_on_after_a_silence(harbour):
    centre = FusionCentre(harbour(*SHIPS).scenario())
    for time in [*range(0, 20, 2), *range(9000, 9030, 2)]:
        centre.submit("radar", time=time, range=5000 + 10 * (time % 100), bearing_deg=0)
    assert centre.tracks()["time"].tolist() == [9016]


def test_a_faulty_report_is_refused_and_leaves_no_trace(harbour):
    centre = FusionCentre(harbour(*SHIPS).scenario())
    with pytest.raises(InputError, match="radar: row 1: range '-1' is negative"):
        centre.submit("radar", time=0, range=-1, bearing_deg=0)
    with pytest.raises(InputError, match="no sensor 'radr'; did you mean 'radar'"):
        centre.submit("radr", time=0)
    with pytest.warns(UserWarning, match="nothing uses lenght"):
        centre.submit("esm", time="2024-03-01T12:00:00Z", lenght=3)
    results = centre.finish()
    assert results.associations["sensor"].tolist() == ["esm"]
    assert results.tracks.empty


def test_rows_with_no_pulses_keep_their_numbers(harbour):
    centre = FusionCentre(harbour(*SHIPS).scenario())
    centre.submit("esm", time=0, bearing_deg=5, pulses=0)
    centre.submit_table("esm", pd.DataFrame({"time": [1, 2], "bearing_deg": 5, "pulses": [0, 8]}))
    centre.submit("esm", time=3, bearing_deg=5, pulses=8)
    assert centre.finish().associations["row"].tolist() == [3, 4]


def test_memory_does_not_grow_with_the_feed(harbour):
    """Ships come and go, a bearing fits none of them, and in the end the radar falls silent."""
    scene = harbour(*SHIPS)
    scene.sensors["radar"]["scan_period_s"] = 30
    centre = FusionCentre(scene.scenario())

    def held_after(scans, radar=True):
        for scan in scans:
            if radar:
                bearing = 37 * (scan // 20) % 180
                centre.submit("radar", time=30 * scan, range=5000 + scan % 20, bearing_deg=bearing)
            centre.submit("esm", time=30 * scan, bearing_deg=270, length=f"about {scan % 7 + 1}")
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    held_after(range(20))
    tracemalloc.start()
    early, later = held_after(range(20, 220)), held_after(range(220, 360))
    silent = held_after(range(360, 660), radar=False)
    tracemalloc.stop()
    assert later < early + 15_000
    assert silent < early + 30_000
