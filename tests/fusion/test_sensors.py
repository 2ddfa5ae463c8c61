"""Sensors as they really are: out of true, cooperative, passive, or seeing more than a point."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from pulseprint.experiments.fusion_studies.scoring import match
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.centre import FusionCentre
from pulseprint.simulation.scenes.paths import Paths, manoeuvring
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots, transponders

RADAR = Radar(period_s=3, clutter=3, rotating=True)
SECOND = replace(RADAR, position=(9000, -5000), period_s=4, reach_m=25e3)
LISTENERS = [Esm((-9e3, -7e3)), Esm((9e3, -7e3)), Esm((1e3, 11e3))]


def straight(*ships, duration_s=150.0):
    states, times = np.array(ships, dtype=float), np.array([0, duration_s])
    return Paths(times, states[:, :2] + times[:, None, None] * states[:, 2:])


def traffic(count, duration_s=150.0, radius_m=5e3, speed=7):
    rng = np.random.default_rng(0)
    course = rng.uniform(0, 2 * np.pi, count)
    places = rng.uniform(-radius_m, radius_m, (2, count))
    ships = np.column_stack([*places, speed * np.sin(course), speed * np.cos(course)])
    return straight(*ships, duration_s=duration_s)


def observed(paths, *sensors, **more):
    """The entry and the table of each simulated sensor, by its number."""
    rng = np.random.default_rng(1)
    return {
        str(at): (
            each.entry(),
            (radar_plots if isinstance(each, Radar) else intercepts)(rng, paths, each, **more),
        )
        for at, each in enumerate(sensors)
    }


def scenario(sensors, speed=7):
    classes = {"craft": {"speed": {"normal": [speed, speed / 3]}}}
    return {"classes": classes, "sensors": {name: entry for name, (entry, _) in sensors.items()}}


def run(sensors, speed=7):
    return fuse(scenario(sensors, speed), {name: table for name, (_, table) in sensors.items()})


def assert_one_track_each(results, paths, cutoff_m=100):
    last = results.tracks[results.tracks["time"] == results.tracks["time"].max()]
    assert sorted(match(last, paths, cutoff_m)) == list(range(len(paths)))
    assert len(results.declarations) == len(paths)


def test_a_second_radars_biases_are_found_and_serve_from_the_start():
    paths = traffic(10)
    off = replace(SECOND, bearing_bias_deg=3, range_bias_m=120, clock_offset_s=-12)
    results = run(observed(paths, RADAR, off))
    assert_one_track_each(results, paths)
    found = results.sensors.set_index("sensor")
    for name, truth in {"bearing_bias_deg": 3, "range_bias_m": 120, "clock_offset_s": -12}.items():
        assert abs(found[name] - [0, truth]).le(4 * found[f"{name}_spread"]).all()
    assert found["bearing_bias_deg_spread"].max() < 0.1
    assert found["revisit_s"].tolist() == pytest.approx([3, 4], abs=0.02)
    assert found["detection_probability"].tolist() == pytest.approx([0.9, 0.9], abs=0.05)
    assert found["clutter_hz"].tolist() == pytest.approx([1, 0.75], rel=0.4)


def test_a_live_feed_is_aligned_and_its_double_tracks_end():
    sensors = observed(traffic(8), RADAR, replace(SECOND, bearing_bias_deg=2))
    centre = FusionCentre(scenario(sensors))
    for start in range(0, 150, 5):
        for name, (_, table) in sensors.items():
            centre.submit_table(name, table[table["time"] // 5 * 5 == start].drop(columns="target"))
    assert centre.sensors()["bearing_bias_deg"].tolist() == pytest.approx([0, 2], abs=0.1)
    assert len(centre.tracks()) == 8


def test_radars_on_one_mast_cannot_tell_which_is_out_and_say_so():
    found = run(observed(traffic(8), RADAR, replace(RADAR, period_s=4, bearing_bias_deg=1))).sensors
    assert np.diff(found["bearing_bias_deg"]) == pytest.approx(1, abs=0.1)
    assert found["bearing_bias_deg_spread"].min() > 1


def test_an_esm_sensors_bias_and_noise_are_found():
    sensors = observed(traffic(10), RADAR, Esm(bearing_bias_deg=-7, bearing_noise_deg=0.5))
    sensors["1"][0]["noise"] = {}
    found = run(sensors).sensors.iloc[1]
    assert found["bearing_bias_deg"] == pytest.approx(-7, abs=0.3)
    assert found["bearing_noise_deg"] == pytest.approx(0.5, rel=0.3)
    assert found["target_reports_hz"] == pytest.approx(0.2, rel=0.3)


@pytest.mark.parametrize("factor", [1 / 3, 3])
def test_stated_noise_is_only_a_prior(factor):
    paths = traffic(6)
    true = replace(RADAR, range_noise_m=15 * factor, bearing_noise_deg=0.2 * factor)
    results = run({"0": (RADAR.entry(), observed(paths, true)["0"][1])})
    assert_one_track_each(results, paths, 150)
    found = results.sensors.loc[0, ["range_noise_m", "bearing_noise_deg"]].tolist()
    assert found == pytest.approx([15 * factor, 0.2 * factor], rel=0.2)
    assert any("noise is about" in note for note in results.notes)


def test_the_covariance_covers_the_error():
    paths = traffic(10)
    tracks = run(observed(paths, RADAR)).tracks
    miss = tracks[["x", "y"]].to_numpy() - paths.at(
        tracks["time"].to_numpy(), match(tracks, paths, 300)
    )
    covariance = tracks[["var_x", "cov_xy", "cov_xy", "var_y"]].to_numpy().reshape(-1, 2, 2)
    assert 0.7 < np.einsum("ni,nij,nj", miss, np.linalg.inv(covariance), miss) / len(miss) < 2.5
    assert np.diff(tracks["time"].unique()).max() <= 5


def test_two_radars_slant_ranges_give_heights():
    paths, heights = traffic(6, radius_m=4e4, speed=200), np.linspace(3e3, 11e3, 6)
    one = replace(RADAR, range_noise_m=50, bearing_noise_deg=0.1, reach_m=2e5)
    two = replace(one, position=(-3e4, 5e4), period_s=5)
    results = run(observed(paths, one, two, heights_m=heights), speed=200)
    assert_one_track_each(results, paths, 300)
    last = results.tracks.groupby("track").tail(1).dropna(subset="height")
    assert len(last) >= 4
    assert last["height"].to_numpy() == pytest.approx(heights[match(last, paths, 300)], abs=700)


def test_high_aircraft_near_one_radar_are_seldom_doubled():
    rng, count = np.random.default_rng(4), 25
    starts, courses = rng.uniform(-2.5e4, 2.5e4, (count, 2)), rng.uniform(0, 6.3, count)
    paths = manoeuvring(rng, starts, courses, rng.uniform(150, 250, count), 150, 1.0)
    heights = rng.uniform(6e3, 12e3, count)
    one = Radar(period_s=5, rotating=True, range_noise_m=50, bearing_noise_deg=0.1, reach_m=2e5)
    radars = {"one": one, "two": replace(one, position=(-3e4, 5e4), period_s=8)}
    sensors = {name: (r.entry(), radar_plots(rng, paths, r, heights)) for name, r in radars.items()}
    assert (match(run(sensors, speed=200).tracks, paths, 2000) >= 0).mean() > 0.97


@pytest.mark.parametrize(("gap_m", "ships"), [(70, 1), (220, 3)])
def test_echoes_of_one_hull_are_one_target_and_ships_astern_are_not(gap_m, ships):
    echoes = straight(*((3000 + gap_m * at, 2000, 7, 0) for at in (0, -1, 1)))
    results = run(observed(echoes, RADAR))
    assert_one_track_each(results, Paths(echoes.times, echoes.positions[:, :ships]), 35)


def test_a_ship_that_appears_abreast_of_another_is_soon_confirmed():
    paths = straight((3000, 2000, 7, 0), (3000, 2160, 7, 0))
    entry, plots = observed(paths, replace(RADAR, detection=1))["0"]
    declared = run({"0": (entry, plots.query("target != 1 or time > 60"))}).declarations
    assert len(declared) == 2
    assert declared["first_time"].max() < 60 + 8 * RADAR.period_s


def test_a_faint_ship_keeps_its_track_among_strong_ones():
    paths = traffic(6, duration_s=300)
    entry, plots = observed(paths, RADAR)["0"]
    lost = (plots["target"] == 0) & (np.random.default_rng(0).random(len(plots)) > 0.45)
    assert_one_track_each(run({"0": (entry, plots[~lost])}), paths)


def test_ais_starts_a_track_at_once_and_an_id_in_two_places_is_two():
    paths = traffic(4, duration_s=600)
    ais = transponders(np.random.default_rng(0), paths, np.array([4, 180, 10, 30]))
    ais["mmsi"] = np.array(["11", "22", "33", "33"])[ais["target"]]
    results = run({"ais": ({}, ais)})
    assert_one_track_each(results, paths)
    assert sorted(results.declarations["reported_id"]) == ["11", "22", "33", "33"]
    first = results.tracks[results.tracks["reported_id"] == "22"].iloc[0]
    assert first["time"] <= ais.query("target == 1")["time"].min() + 5
    assert np.hypot(first["vx"], first["vy"]) == pytest.approx(7, abs=0.1)


def test_a_range_rate_gives_the_speed_sooner():
    paths = straight((0, 5000, 0, 9), duration_s=12)
    entry, plots = observed(paths, replace(RADAR, clutter=0, detection=1, rotating=False))["0"]
    entry["noise"]["range_rate"] = 0.1
    tracks = run({"0": (entry, plots.assign(range_rate=9.0))}).tracks
    assert tracks["vy"].iloc[0] == pytest.approx(9, abs=0.2)


def test_crossed_bearings_start_tracks_and_no_ghosts():
    paths = traffic(3)
    assert_one_track_each(run(observed(paths, *LISTENERS)), paths, 500)


def test_unnamed_bearings_of_ten_ships_give_ten_tracks():
    paths = traffic(10, duration_s=240, radius_m=4e3)
    tracks = run(observed(paths, *LISTENERS)).tracks
    followed = match(tracks, paths, 500) >= 0
    late = tracks["time"] > 150
    assert followed[late].sum() > 0.9 * 10 * tracks["time"][late].nunique()
    assert followed.mean() > 0.97


def test_two_sensors_need_emitters_to_tell_ships_from_ghosts():
    paths = straight((-1500, 0, 0, 0), (1500, 0, 0, 0))
    sensors = observed(paths, *LISTENERS[:2])
    assert run(sensors).tracks.empty
    for _, table in sensors.values():
        table["emitter"] = "radar " + table["target"].astype(str)
    assert_one_track_each(run(sensors), paths, 500)


@pytest.mark.parametrize("turns", [False, True])
def test_one_moving_sensor_starts_a_track_once_it_has_turned(turns):
    paths, times = straight((2000, 6000, 6, 1), duration_s=900), np.arange(0, 900, 5.0)
    own = np.column_stack([8 * times, 0 * times])
    own += turns * np.maximum(times - 400, 0)[:, None] * [-14, 6]
    bearing = np.degrees(np.arctan2(*(paths.at(times, 0) - own).T))
    table = pd.DataFrame({"time": times, "sensor_x": own[:, 0], "sensor_y": own[:, 1]})
    table["bearing_deg"] = np.random.default_rng(0).normal(bearing, 0.5)
    results = run({"esm": ({"noise": {"bearing_deg": 0.5}}, table)})
    assert (results.tracks["time"] > 400).all()
    if turns:
        assert (match(results.tracks.query("time > 700"), paths, 1000) == 0).sum() >= 38


def test_bearings_carry_tracks_on_when_the_radar_falls_silent():
    paths = traffic(3, duration_s=300)
    sensors = observed(paths, RADAR, *LISTENERS[:2])
    sensors["0"] = sensors["0"][0], sensors["0"][1].query("time < 60")
    results = run(sensors)
    assert results.tracks["time"].max() > 295
    assert_one_track_each(results, paths, 400)
