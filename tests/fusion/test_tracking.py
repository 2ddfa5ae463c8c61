"""The tracker as users meet it, through `fuse`."""

import numpy as np
import pandas as pd
import pymap3d
import pytest

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.experiments.fusion_studies.ship_scene import SHIPS, library
from pulseprint.fusion.batch import fuse
from pulseprint.simulation.scenes.fleet import Kind, draw_fleet
from pulseprint.simulation.scenes.paths import Paths
from pulseprint.simulation.scenes.sensors import Radar, radar_plots

AIRCRAFT = {
    "helicopter": Kind((60, 10), (15, 2), 1, "civil", 5),
    "airliner": Kind((230, 20), (50, 8), 1, "civil", 1.5),
}
SHIP = (3000, 4000, 9, -12)


def follow(paths, radar, kinds=SHIPS, cutoff_m=200):
    """The share of target positions that are followed, of false rows, and the number of tracks."""
    plots = radar_plots(np.random.default_rng(1), paths, radar)
    scenario = {"classes": library(kinds), "sensors": {"radar": radar.entry()}}
    tracks = fuse(scenario, {"radar": plots}).tracks
    matched = match(tracks, paths, cutoff_m) >= 0
    truth = paths.at(tracks["time"].unique()[:, None], np.arange(len(paths)))
    return (
        matched.sum() / np.isfinite(truth[..., 0]).sum(),
        1 - matched.mean(),
        tracks["track"].nunique(),
    )


def last_error(results, paths):
    (row,) = results.tracks[results.tracks["time"] == results.tracks["time"].max()].itertuples()
    return np.hypot(*(paths.at(row.time, 0) - (row.x, row.y)))


@pytest.mark.parametrize(
    ("kinds", "radius_m", "radar"),
    [
        (SHIPS, 8000, Radar(period_s=0.5, clutter=0)),
        (SHIPS, 8000, Radar(period_s=10, clutter=30, rotating=True)),
        (SHIPS, 8000, Radar(clutter=300)),
        (SHIPS, 8000, Radar(detection=0.65)),
        (AIRCRAFT, 60_000, Radar(period_s=5, range_noise_m=50, reach_m=1e5, rotating=True)),
    ],
)
def test_defaults_suit_many_scenes(kinds, radius_m, radar):
    fleet = draw_fleet(np.random.default_rng(0), kinds, 15, radius_m, 50 * radar.period_s)
    followed, false, tracks = follow(fleet.paths, radar, kinds, radius_m / 40)
    assert followed > 0.93
    assert false < 0.02
    assert tracks <= 17


def test_gospa_is_no_worse_than_stone_soups():
    pytest.importorskip("stonesoup")
    from benchmarks import tracker

    paths, plots = tracker.scene(targets=50, scans=30, seed=11)
    tracker.check(paths, plots, tracker.run_ours(plots), tracker.run_peer(plots))


def test_real_harbour_traffic_is_followed(real_data):
    ais = pd.read_csv(real_data / "ais/ny_harbour.csv", parse_dates=["time"])
    ais["second"] = (ais["time"] - ais["time"].min()).dt.total_seconds()
    ais["x"], ais["y"], _ = pymap3d.geodetic2enu(
        ais["lat"].values, ais["lon"].values, 0, 40.66, -74.04, 0
    )
    times = np.arange(0, 3600.0, 5)
    tracks = [
        [np.interp(times, vessel["second"], vessel[axis], np.nan, np.nan) for axis in "xy"]
        for _, vessel in ais.groupby("vessel")
    ]
    paths = Paths(times, np.transpose(tracks, (2, 0, 1)))
    followed, false, count = follow(paths, Radar(period_s=5, reach_m=30_000))
    assert followed > 0.97
    assert false < 0.02
    assert count <= 1.3 * len(paths)


def test_clutter_alone_gives_no_lasting_track():
    nothing = Paths(np.array([0, 200.0]), np.empty((2, 0, 2)))
    scenes = [radar_plots(np.random.default_rng(n), nothing, Radar(clutter=50)) for n in range(4)]
    scenario = {"classes": library(SHIPS), "sensors": {"radar": Radar().entry()}}
    assert max([len(fuse(scenario, {"radar": plots}).tracks) for plots in scenes]) < 10


def test_tracks_start_and_end_with_their_targets(harbour):
    scene = harbour(SHIP, (-4000, 0, 5, 0), duration_s=160)
    scene.plots = scene.plots.query("target != 1 or 40 <= time <= 90")
    ended = scene.fuse().tracks.query("x < -3000")
    assert ended["track"].nunique() == 1
    assert 42 <= ended["time"].min() <= 50
    assert 88 <= ended["time"].max() <= 96


def test_radars_at_different_rates_share_tracks_and_keep_their_own(harbour):
    scene = harbour(SHIP, (-4000, 0, 5, 0), duration_s=160, period_s=7, rotating=True)
    near = Radar(position=(4000, 2000), period_s=1, clutter=2, reach_m=3000)
    scene.sensors["near"] = near.entry()
    plots = radar_plots(scene.rng, scene.paths, near).query("target != 1")
    declared = scene.declared({"near": plots})
    assert declared.index.tolist() == [0, 1]
    assert (declared["time"] > 140).all()


def test_a_gap_in_all_reports_loses_no_track(harbour):
    scene = harbour(SHIP, duration_s=200)
    scene.plots = scene.plots.query("time < 80 or time > 130")
    assert len(scene.fuse().declarations) == 1


def test_a_moving_sensor_with_elevation(harbour):
    scene = harbour(SHIP)
    times = np.arange(0, 80.0, 2)
    own = np.column_stack([100 * times, -50 * times])
    offset = scene.paths.at(times, np.zeros(40, dtype=int)) - own
    ground = np.hypot(*offset.T)
    plots = pd.DataFrame({"time": times, "sensor_x": own[:, 0], "sensor_y": own[:, 1]})
    plots["bearing_deg"] = np.degrees(np.arctan2(*offset.T))
    plots["range"], plots["elevation_deg"] = (
        np.hypot(ground, 3000),
        np.degrees(np.arctan2(3000, ground)),
    )
    assert last_error(scene.fuse({"radar": plots}), scene.paths) < 5

    airborne = plots.drop(columns="range").rename(columns={"elevation_deg": "depression_deg"})
    scene.sensors = {"esm": {"surface_height": 200, "noise": {"bearing_deg": 0.5}}}
    results = fuse(scene.scenario(), {"esm": airborne.assign(sensor_height=3200)})
    assert last_error(results, scene.paths) < 25  # 0.3° of depression is 60 m here


def test_latitude_and_longitude_join_a_distant_radar():
    times, site = np.arange(0, 60.0, 2), (60.0, 6.0)
    lat, lon = 60.2 + 1e-4 * times, np.full(30, 6.3)
    bearing, _, distance = pymap3d.geodetic2aer(lat, lon, 0, *site, 0)
    reports = {
        "ais": pd.DataFrame({"time": times + 1, "lat": lat + 1e-4, "lon": lon}),
        "radar": pd.DataFrame({"time": times, "range": distance, "bearing_deg": bearing}),
    }
    sensors = {
        "ais": {"noise": {"position": 10}},
        "radar": {"position": {"lat": 60, "lon": 6}, "noise": {"range": 10, "bearing_deg": 0.03}},
    }
    results = fuse({"classes": library(SHIPS), "sensors": sensors, "origin": [60, 5]}, reports)
    assert set(results.associations["track"].dropna()) == {1}
    assert results.associations["track"].notna().sum() >= 56
    assert results.tracks[["lat", "lon"]].iloc[-1].tolist() == pytest.approx(
        [60.2059, 6.3], abs=1e-4
    )


def test_features_on_plots_keep_close_targets_apart(harbour):
    scene = harbour((3000, 4000, 10, 0), (3000, 4015, 10, 0), clutter=0, duration_s=200)
    scene.plots["length"] = scene.rng.normal(np.array([15, 5])[scene.plots["target"]], 1)
    scene.sensors["radar"]["noise"]["length"] = 1
    taken = scene.fuse().associations.query("sensor == 'radar' and time > 40").dropna()
    truth = scene.plots["target"].to_numpy()[taken["row"] - 1]
    assert (
        pd.crosstab(taken["track"].to_numpy(), truth, normalize="index").max(axis=1) > 0.97
    ).all()


@pytest.mark.parametrize("seed", range(3))
def test_a_target_keeps_its_track_through_a_turn_that_loses_it(seed):
    times = np.array([0, 240, 480.0])
    corner = Paths(times, np.array([[[-50e3, 30e3]], [[10e3, 30e3]], [[-30e3, -15e3]]]))
    radar = Radar(period_s=12, range_noise_m=50, reach_m=7e4, clutter=30, detection=1)
    plots = radar_plots(np.random.default_rng(seed), corner, radar)
    scenario = {"classes": library(AIRCRAFT), "sensors": {"radar": radar.entry()}}
    tracks = fuse(scenario, {"radar": plots}).tracks
    own = tracks[match(tracks, corner, 1000) == 0]
    assert own["time"].min() < 100 < 450 < own["time"].max()
    assert own["track"].nunique() == 1


def test_a_target_that_appears_out_of_reach_is_a_new_track(harbour):
    scene = harbour((3000, 4000, 10, 0), (3000, 4400, 10, 0), clutter=0, detection=1)
    scene.plots = scene.plots.query("(target == 0) == (time < 40)")
    assert len(scene.fuse().declarations) == 2
