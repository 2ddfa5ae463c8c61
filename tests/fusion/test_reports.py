"""What is read from a sensor's table, against geodesy and hand-derived values."""

import json

import numpy as np
import pandas as pd
import pyais
import pymap3d
import pytest

from pulseprint.files.errors import InputError, InputWarning
from pulseprint.files.units import KNOT
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.centre import FusionCentre
from pulseprint.fusion.geojson import write_geojson
from pulseprint.fusion.reports.batch import EMITTERS, Reports

T = np.arange(0, 60, 4.0)
PLATFORMS = {"ship": {"platforms": {"Aurora": ["a"], "Borealis": ["b"]}}}


def read(columns, sensor=None, **scenario):
    centre = FusionCentre({"sensors": {"one": sensor or {}}, **scenario})
    table = pd.DataFrame({"time": 0.0, **{k: np.atleast_1d(v) for k, v in columns.items()}})
    return centre.reader.read_values("one", table, 1, centre.scenario.sensors["one"]), centre.plane


def plots(**changes):
    east, north = 3000 + 8 * T, 4000
    polar = {"range": np.hypot(east, north), "bearing_deg": np.degrees(np.arctan2(east, north))}
    return pd.DataFrame({"time": T, **polar}).assign(**changes)


def fixes(lat, lon, east, north):
    lat, lon, _ = pymap3d.enu2geodetic(east * T, north * T, 0 * T, lat, lon, 0)
    return pd.DataFrame({"time": T, "lat": lat, "lon": lon})


def notes(table, sensor=None, **scenario):
    return " ".join(fuse({"sensors": {"one": sensor or {}}, **scenario}, {"one": table}).notes)


@pytest.mark.parametrize("shown", ["235012345", "235,012,345", "235.012.345", "235\xa0012\xa0345"])
def test_an_mmsi_is_the_same_however_its_thousands_are_parted(shown):
    assert read({"x": 0, "y": 0, "mmsi": shown})[0].reported_id.tolist() == ["235012345"]


def test_an_empty_likelihood_of_a_stranger_does_not_rule_one_out():
    given = {"bearing_deg": 0, "likelihood_a": 0.6, "likelihood_b": 0.2}
    said = [
        read(given | more, classes=PLATFORMS)[0].said["emitter", EMITTERS]
        for more in ({"likelihood_unknown": np.nan}, {}, {"likelihood_unknown": 0.4})
    ]
    np.testing.assert_allclose(said[:2], [said[2]] * 2)


def test_a_polar_plot_is_kept_as_it_was_measured():
    columns = {"Range (km)": 5, "relative_bearing_deg": 350, "heading_deg": 100, "range_rate": -2}
    reports, _ = read(columns, {"noise": {"range": 10}})
    assert (reports.range[0], reports.range_noise[0], reports.range_rate[0]) == (5000, 10, -2)
    assert reports.plot[0] == pytest.approx([5000, 0], abs=1e-6)
    assert reports.slant[0]
    assert np.isnan([reports.bearing_noise[0], *reports.position[0]]).all()


@pytest.mark.parametrize("origin", [(50, 4), (-17, 179.5), (88, 0), (0, -60)])
@pytest.mark.parametrize(
    "given", ["range elevation_deg", "range altitude", "range depression_deg", "depression_deg"]
)
def test_targets_fall_where_geodesy_puts_them(origin, given):
    site, altitude = (origin[0] + 0.9, origin[1] + 1.2, 3000), 0 if "depression" in given else 9000
    target = site[0] - (0.3 if given == "depression_deg" else 1.5), site[1] + 0.2
    bearing, elevation, slant = pymap3d.geodetic2aer(*target, altitude, *site)
    known = {
        "range": slant,
        "altitude": altitude,
        "elevation_deg": elevation,
        "depression_deg": -elevation,
    }
    columns = {"bearing_deg": bearing} | {name: known[name] for name in given.split()}
    sensor = {"position": dict(zip(("lat", "lon", "height"), site, strict=True))}
    reports, plane = read(columns, sensor, origin=list(origin))
    assert not reports.slant[0]
    assert reports.plot[0] == pytest.approx(pymap3d.geodetic2enu(*target, 0, *origin, 0)[:2], abs=8)
    lat, lon = plane.to_degrees(reports.plot)[0]
    assert np.hypot(*pymap3d.geodetic2enu(lat, lon, 0, *target, 0)[:2]) < 10


def test_a_course_is_turned_into_the_plane():
    reports, plane = read({"lat": 60, "lon": 7, "sog_knots": 10, "cog_deg": 90}, origin=[60, 5])
    ahead = pymap3d.enu2geodetic(10 * KNOT, 0, 0, 60, 7, 0)[:2]
    step = plane.to_metres(np.array([ahead]), "") - reports.position
    assert reports.velocity == pytest.approx(step, abs=1e-3)


def test_ships_on_both_sides_of_the_date_line(tmp_path):
    table = pd.concat([fixes(-17, 179.998, 8, 0), fixes(-17, -179.95, 0, -8)])
    results = fuse({"sensors": {"one": {}}}, {"one": table})
    assert results.tracks["lat"].between(-17.01, -16.99).all()
    write_geojson(tmp_path / "tracks.geojson", results)
    lines = [
        f["geometry"] for f in json.loads((tmp_path / "tracks.geojson").read_text())["features"]
    ]
    assert sorted(line["type"] for line in lines) == ["LineString", "MultiLineString"]
    east, west = next(line["coordinates"] for line in lines if line["type"] == "MultiLineString")
    assert (east[-1], west[0]) == (pytest.approx([180, -17], abs=1e-4), [-180, east[-1][1]])


def test_what_ais_calls_not_available_is_left_out():
    columns = {"lat": [91, 50, 50, 50], "lon": [181, 4, 4, 4], "mmsi": [0, 1.0, np.nan, 235000001]}
    columns |= {"sog_knots": [5, 102.3, 5, 0], "cog_deg": [0, 0, 360, 360]}
    with pytest.warns(InputWarning, match="not available") as caught:
        reports, _ = read(columns)
    assert len(caught) == 3
    assert np.isnan(reports.position[:, 0]).tolist() == [True, False, False, False]
    assert np.isnan(reports.velocity[:, 0]).tolist() == [True, True, True, False]
    assert reports.reported_id.tolist() == ["", "1", "", "235000001"]


@pytest.mark.parametrize(
    ("columns", "sensor", "message"),
    [
        ({"lat": 121.5, "lon": 25}, {}, "lat '121.5' .* swapped"),
        ({"x": 1, "y": 2, "mmsi": "2.35E+08"}, {}, "lost its digits"),
        ({"relative_bearing_deg": 3}, {}, "no column 'heading_deg'"),
        ({"Range (km)": 5, "bearing_deg": 1}, {"columns": {"range": {"unit": "nmi"}}}, "is in km"),
        ({"likelihoods": '{"a": -1}'}, {}, "likelihoods .* cannot be used"),
        ({"pulses": 1, "formerly": "[" * 9999}, {}, "formerly .* cannot be used"),
    ],
)
def test_a_fault_is_named(columns, sensor, message):
    with pytest.raises(InputError, match=message):
        read(columns, sensor, classes=PLATFORMS)


@pytest.mark.parametrize(
    ("table", "scenario", "words"),
    [
        (plots(range=lambda t: t["range"] / 1e3), {}, "unit: km"),
        (plots(bearing_deg=lambda t: np.radians(t["bearing_deg"])), {}, "radians"),
        (plots(x=-8 * T, y=100.0), {}, "sensor_x, sensor_y"),
        (plots(emitter="nav-9"), {"classes": PLATFORMS}, "None of its emitters"),
        (fixes(50, 55, 8, 0), {"origin": [55, 50]}, "look swapped"),
        (fixes(50, 4, 8, 0).rename(columns={"lon": "x", "lat": "y"}), {}, "if they are degrees"),
    ],
)
def test_a_slip_that_could_be_meant_draws_a_note(table, scenario, words):
    assert words in notes(table, **scenario)
    assert words not in notes(plots(x=3000 + 8 * T, y=4000.0, emitter="a"), classes=PLATFORMS)


def test_a_swap_that_cannot_be_meant_is_refused():
    with pytest.raises(InputError, match="look swapped"):
        notes(fixes(4, 50, 8, 0), origin=[50, 4])


def test_sensors_that_begin_on_either_side_of_midnight_share_a_day():
    clock = (pd.Timestamp("2025-03-14 23:59:40") + pd.to_timedelta(T, "s")).strftime("%H:%M:%S")
    tables = {"radar": plots(time=clock), "esm": plots(time=clock).drop(columns="range")[8:]}
    results = fuse({"sensors": {"radar": {}, "esm": {}}}, tables)
    assert results.associations.query("sensor == 'esm'")["time"].tolist() == list(86380 + T[8:])


def test_every_spelling_of_an_identification_gives_the_same_likelihoods():
    spellings = [
        {"likelihood_a": 0.8, "likelihood_b": 0, "likelihood_c": 0.2, "likelihood_unknown": 0.1},
        {"emitter": "A: 0.8; c: 0.2"},
        {
            "emitter": "undecided",
            "likelihoods": '{"a": 8, "c": 2}',
            "runner_up": "c",
            "kind": "pulse",
        },
    ]
    parts = [read(each, classes=PLATFORMS)[0] for each in [*spellings, {"emitter": "b"}]]
    said = Reports.joined(parts).said["emitter", EMITTERS]
    assert said[:3] == pytest.approx(np.tile([[-1, 0], [0, 1], [2, 0.25]], (3, 1, 1)), abs=1e-6)
    assert said[3] == pytest.approx(np.array([[-1, 0], [1, 1], [np.nan] * 2]), nan_ok=True)


def test_an_unvalidated_library_is_pointed_out():
    table = plots(pulses=9, emitter="a", reason="unvalidated library", echoes=0, pri_kind="fixed")
    assert "not validated" in (said := notes(table, classes=PLATFORMS))
    assert "ignored" not in said


def nmea_log(path, line):
    static = {"type": 5, "mmsi": 235000001, "shipname": "AURORA", "ship_type": 71}
    messages = [(0, static | {"to_bow": 150, "to_stern": 30})]
    for time, lat, lon in fixes(50, -1, 8, 0).to_numpy():
        fix = {"lat": lat, "lon": lon, "speed": 15.5, "course": 90}
        messages += [(time, {"type": 1, "mmsi": 235000001} | fix)]
        messages += [(time, {"type": 18, "mmsi": 2} | fix | {"lat": lat + 0.1})]
    lines = [
        line(sentence, 1_709_294_400 + int(time))
        for time, message in messages
        for sentence in pyais.encode_dict(message)
    ]
    lines[10] = lines[10].replace(",1,1,,A,1", ",1,1,,A,2")  # its checksum no longer fits
    path.write_text("$GPGGA,no fix\n" + "\r\n".join(lines))
    classes = {"cargo": {"length": {"normal": [170, 30]}, "type": "cargo"}}
    classes["yacht"] = {"length": {"normal": [12, 3]}, "type": "sailing"}
    return {"classes": classes, "sensors": {"ais": {"reports": path}}}


@pytest.mark.parametrize(
    "line",
    [
        lambda sentence, time: f"\\s:pier,c:{time}*00\\{sentence}",
        lambda sentence, time: f"{sentence},b003669713,{time}",
        lambda sentence, time: f"{time}000 {sentence}",
        lambda sentence, time: f"{pd.Timestamp(time, unit='s')},{sentence}",
    ],
)
def test_a_log_of_ais_gives_tracks_and_static_data(tmp_path, line):
    results = fuse(nmea_log(tmp_path / "ais.log", line))
    ships = results.declarations.set_index("reported_id")
    assert ships["class"].to_dict() == {"235000001": "cargo", "000000002": "undecided"}
    static = ships.loc["235000001", ["reported_name", "reported_type", "reported_length"]]
    assert static.tolist() == ["AURORA", "cargo", 180]
    assert results.dated
    assert results.associations["time"].min() == 1_709_294_400
    assert results.notes[0] == "ais: Sentences ignored: 1 that are damaged"


def test_a_log_with_no_times_is_refused(tmp_path):
    with pytest.raises(InputError, match="has no times"):
        fuse(nmea_log(tmp_path / "ais.nmea", lambda sentence, time: sentence))
