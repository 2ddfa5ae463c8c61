"""The register and the alerts, on scenes of a radar, AIS and an ESM sensor."""

import numpy as np
import pandas as pd
import pytest

from pulseprint.files.errors import InputError
from pulseprint.fusion.batch import fuse
from pulseprint.fusion.centre import FusionCentre
from pulseprint.fusion.register import Link, load_register, update_register
from pulseprint.simulation.scenes.paths import Paths
from pulseprint.simulation.scenes.sensors import Esm, Radar, intercepts, radar_plots, transponders

SHIPS = [(3000, 1000, 0, 6), (-2000, 4000, 6, 0), (-4000, -3000, 2, 5), (1000, -6000, -6, 0)]
SHIPS += [(7000, -4000, 3, 4)]
IDS = [f"99000000{n}" for n in range(len(SHIPS))]
KNOWN = "ships:\n" + "".join(f"  {ship}: [E{n}]\n" for n, ship in enumerate(IDS))


class Day:
    """Ship n carries the emitter En and claims `claims[n]`, or nothing if that is empty."""

    def __init__(self, path, claims=IDS, ships=SHIPS, duration_s=600.0, bias_deg=0.0, period_s=20):
        self.rng, states = np.random.default_rng(1), np.array(ships, dtype=float)
        times = np.array([0, duration_s])
        self.paths = Paths(times, states[:, :2] + times[:, None, None] * states[:, 2:])
        radar = Radar(period_s=10, clutter=1, reach_m=30e3)
        esm = Esm(position=(0, 0), period_s=30, bearing_bias_deg=bias_deg)
        self.radar = radar_plots(self.rng, self.paths, radar)
        self.esm = intercepts(self.rng, self.paths, esm)
        self.esm["emitter"] = [f"E{n}" for n in self.esm["target"]]
        ais = transponders(self.rng, self.paths, np.resize(period_s, len(ships)))
        self.ais = ais.assign(mmsi=np.array(claims)[ais["target"]]).query("mmsi != ''")
        sensors = {"radar": radar.entry(), "esm": esm.entry(), "ais": {}}
        self.path, self.scenario = path, {"sensors": sensors, "register": path}

    def run(self):
        """Sets `alerts` and `identity`, both by ship."""
        tables = {name: getattr(self, name) for name in self.scenario["sensors"]}
        self.results = results = fuse(self.scenario, tables)
        plots = results.associations.query("sensor == 'radar'").dropna(subset="track")
        targets = pd.Series(self.radar["target"].to_numpy()[plots["row"] - 1], plots["track"])
        ship = targets.groupby(level=0).agg(lambda each: each.mode()[0])
        self.alerts = set(
            zip(results.alerts["track"].map(ship), results.alerts["kind"], strict=True)
        )
        declared = results.declarations
        self.identity = dict(zip(declared["track"].map(ship), declared["identity"], strict=True))
        return self

    def carried(self):
        return {ship: sorted(own) for ship, own in load_register(self.path).items()}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "ships.yaml"


@pytest.fixture
def known(path):
    path.write_text(KNOWN)
    return path


@pytest.mark.parametrize("bias_deg", [0, 4])
def test_an_honest_day_teaches_every_link_and_raises_nothing(path, bias_deg):
    day = Day(path, bias_deg=bias_deg).run()
    assert day.carried() == {ship: [f"E{n}"] for n, ship in enumerate(IDS)}
    assert not day.alerts
    first = path.read_bytes()
    day.run()
    assert path.read_bytes() == first
    assert day.identity == dict(enumerate(IDS))


def test_two_ships_on_one_bearing_teach_nothing(path):
    day = Day(path, ships=[(3000, 0, 0, 3), (6000, 30, 0, 6), *SHIPS[2:]]).run()
    assert set(day.carried()) == set(IDS[2:])


def test_a_radar_ashore_is_not_given_to_the_ship_that_passes_its_bearing(path):
    day = Day(path)
    ashore = {"time": np.arange(5, 600, 10), "emitter": "shore"}
    day.esm = pd.concat(
        [day.esm, pd.DataFrame(ashore | {"bearing_deg": day.rng.normal(115, 1, 60)})]
    )
    assert day.run().carried() == {ship: [f"E{n}"] for n, ship in enumerate(IDS)}


def test_a_name_that_two_ships_answer_to_is_given_to_neither(path):
    day = Day(path)
    day.esm["emitter"] = day.esm["emitter"].replace("E1", "E0")
    assert set(day.run().carried()) == set(IDS[2:])
    assert not day.alerts


def test_a_dark_ship_is_named_and_a_dark_stranger_is_not(known):
    day = Day(known, ["", "", *IDS[2:]])
    day.esm["emitter"] = day.esm["emitter"].replace("E1", "new")
    assert day.run().alerts == {(0, "dark"), (1, "dark")}
    assert (day.identity[0], day.identity[1]) == (IDS[0], "undecided")
    assert f"it carries E0, known from {IDS[0]}" in " ".join(day.results.alerts["detail"])


def test_a_ship_that_goes_dark_is_known_from_the_same_run(path):
    day = Day(path, duration_s=900)
    day.ais = day.ais.query("target != 0 or time < 300")
    assert day.run().alerts == {(0, "dark")}
    assert day.identity[0] == IDS[0]


@pytest.mark.parametrize("claim", [IDS[4], "123456789"])
def test_a_false_identity_is_contradicted_and_teaches_nothing(known, claim):
    day = Day(known, [claim, *IDS[1:4]], SHIPS[:4])
    spare = day.esm.query("target == 0").assign(emitter="spare", time=lambda t: t["time"] + 1)
    day.esm = pd.concat([day.esm, spare])
    assert day.run().alerts == {(0, "contradicted")}
    assert day.identity[0] == IDS[0]
    assert day.carried() == {ship: [f"E{n}"] for n, ship in enumerate(IDS)}


def test_a_ship_that_changes_its_id_is_contradicted_by_what_it_taught(path):
    day = Day(path, duration_s=1200)
    day.ais.loc[(day.ais["target"] == 0) & (day.ais["time"] > 400), "mmsi"] = "123456789"
    assert day.run().alerts == {(0, "contradicted")}
    assert day.carried() == {ship: [f"E{n}"] for n, ship in enumerate(IDS)}


def test_a_ship_that_lied_on_its_first_visit_is_not_given_the_false_id(path):
    Day(path, ["123456789", *IDS[1:]]).run()
    day = Day(path).run()
    assert (day.alerts, day.identity[0]) == ({(0, "contradicted")}, "undecided")


def test_an_id_in_two_places_contradicts_whichever_its_radars_do_not_vouch_for(path):
    day = Day(path, [IDS[1], *IDS[1:]]).run()
    assert day.alerts == {(0, "contradicted"), (1, "contradicted")}
    assert set(day.carried()) == set(IDS[2:])
    path.write_text(KNOWN)
    day.ais = day.ais.query("target != 0 or time > 200")
    assert day.run().alerts == {(0, "contradicted")}


def test_a_stranger_that_borrows_the_id_of_a_dark_ship_teaches_nothing(known):
    day = Day(known, [IDS[1], "", *IDS[2:]])
    day.esm["emitter"] = day.esm["emitter"].replace("E0", "new")
    assert day.run().identity[1] == IDS[1]
    assert day.carried()[IDS[1]] == ["E1"]


def test_a_refit_is_learned_without_an_alert(known):
    day = Day(known)
    day.esm["emitter"] = day.esm["emitter"].replace("E0", "new")
    assert day.run().carried()[IDS[0]] == ["E0", "new"]
    assert not day.alerts


@pytest.mark.parametrize("claim", [IDS[0], "123456789"])
def test_a_known_id_with_only_new_radars_is_believed_on_a_second_visit(known, claim):
    """Until then it may be a stranger, which is not accused when it returns under its own id."""
    for days, claims in enumerate([IDS, [claim, *IDS[1:]]]):
        day = Day(known, claims)
        day.esm["emitter"] = day.esm["emitter"].replace("E0", "new")
        for table in (day.esm, day.radar, day.ais):
            table["time"] += 86_400 * days
        assert not day.run().alerts
        assert day.identity[0] == "undecided"
        link = load_register(known)[claims[0]]["new"]
        assert link.probability == pytest.approx(1 if days else 0.5, abs=0.01)


def test_misnamed_captures_contradict_nobody(known):
    day = Day(known, IDS[:4], SHIPS[:4])
    wrong = day.rng.random(len(day.esm)) < 0.1
    day.esm.loc[wrong, "emitter"] = day.rng.choice(["E0", "E1", "E4"], wrong.sum())
    assert not day.run().alerts


def test_lost_messages_an_outage_and_the_edge_of_coverage_raise_nothing(known):
    far = [(20_000, 0, 0, 5), (0, -24_000, 5, 0)]
    day = Day(known, [*IDS, "", ""], SHIPS + far, 1500, period_s=[180, 20, 20, 20, 20, 20, 20])
    day.ais = day.ais.drop(day.ais.query("target == 0").index[1]).query("not 800 < time < 1400")
    assert not day.run().alerts


def test_reception_that_fades_with_distance_leaves_only_the_near_ship_dark(path):
    metres, turn = np.linspace(3e3, 15e3, 16), 2.4 * np.arange(16)
    ships = np.column_stack(
        [metres * np.sin(turn), metres * np.cos(turn), 3 * np.cos(turn), -3 * np.sin(turn)]
    )
    day = Day(path, ["", *map(str, range(1, 16))], ships, 900, period_s=30)
    heard = (14e3 - np.hypot(day.ais["x"], day.ais["y"])) / 8e3
    day.ais, day.esm = day.ais[day.rng.random(len(heard)) < heard], day.esm[:0]
    assert day.run().alerts == {(0, "dark")}


@pytest.mark.parametrize("first_at_m", [-1500, -7000])
def test_a_long_stay_in_a_shadow_is_not_dark_and_silence_outside_it_is(path, first_at_m):
    """Two ships cross the shadow of an island, before or after one that lingers there."""
    passers = [(first_at_m, 6000, 8, 0), (first_at_m - 900, 7500, 8, 0)]
    ships = [SHIPS[3], (0, 5000, 0, 2), *passers, SHIPS[0], SHIPS[2], SHIPS[4]]
    day = Day(path, ["", *map(str, range(1, 7))], ships, 1300, period_s=10)
    x, y = day.ais["x"], day.ais["y"]
    day.ais, day.esm = day.ais[(y < 4000) | (abs(x) > 0.15 * y)], day.esm[:0]
    assert day.run().alerts == {(0, "dark")}


def test_a_dark_stranger_does_not_take_the_name_of_a_ship_on_its_bearing(known):
    """The known ship's track lapses for a while, and in the end it leaves."""
    day = Day(known, ["", "", *IDS[2:]], [(3000, 0, 0, 3), (6000, 30, 0, 6), *SHIPS[2:]])
    day.esm["emitter"] = day.esm["emitter"].replace("E1", "new")
    day.radar = day.radar.query("target != 0 or time < 200 or 230 < time < 450")
    day.esm = day.esm.query("target != 0 or time < 450")
    tracks = day.run().results.tracks
    assert set(tracks.query("x > 5500 and y > 0")["identity"]) <= {"undecided", "unknown"}


def test_a_platform_that_is_named_by_its_id_contradicts_without_a_register(path):
    day = Day(path, [IDS[4], *IDS[1:4]], SHIPS[:4])
    platforms = {ship: [f"E{n}"] for n, ship in enumerate(IDS)}
    day.scenario |= {"register": None, "classes": {"ship": {"platforms": platforms}}}
    assert day.run().alerts == {(0, "contradicted")}


def test_renamed_and_merged_emitters_take_their_links_along(known):
    day = Day(known, ["", *IDS[1:]])
    renamed = day.esm["target"] == 0
    day.esm = day.esm.assign(pulses=9, formerly=np.where(renamed, '["E0", "E9"]', ""))
    day.esm.loc[renamed, "emitter"] = "Aurora's"
    assert day.run().identity[0] == IDS[0]
    assert day.carried()[IDS[0]] == ["Aurora's"]


def test_a_live_feed_raises_the_same_alerts(known):
    day = Day(known, ["", IDS[4], *IDS[2:4]], SHIPS[:4])
    centre, alerts = FusionCentre(day.scenario), []
    for start in range(0, 600, 5):
        for name in ("radar", "esm", "ais"):
            table = getattr(day, name).drop(columns=["target", "distance"], errors="ignore")
            if len(rows := table[table["time"].between(start, start + 5, inclusive="left")]):
                alerts += centre.submit_table(name, rows).blocks.get("alerts", [])
    assert {kind for each in alerts for kind in each["kind"]} == {"dark", "contradicted"}
    centre.finish()
    assert load_register(known)[IDS[2]]["E2"].last > 500


def test_an_update_keeps_comments_spellings_and_what_others_added(path):
    path.write_text(
        "# Our harbour\nships:\n  002320001:  # the pilot\n    E1:  # X band\n  7: E2\n"
    )
    seen = Link(probability=0.97, first=1_709_294_400, last=1_709_298_000)
    update_register(path, [("002320001", "E1", seen), ("1e5000", "E3", seen)], {"E2": "007"})
    text = path.read_text()
    assert all(words in text for words in ("Our harbour", "the pilot", "2024-03-01T12:00:00Z"))
    assert load_register(path) == {
        "002320001": {"E1": seen.model_copy(update={"probability": 1})},
        "7": {"007": Link()},
        "1e5000": {"E3": seen},
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 2\nships: {}", "version 1 register"),
        ("classes: {}", "classes: unknown key"),
        ("ships: {1: {E1: {probability: 97}}}", "ships.1.E1.probability"),
        ("ships: {1: {E1: {last: yesterday}}}", "ships.1.E1.last"),
    ],
)
def test_a_faulty_register_is_named_and_left_alone(path, text, message):
    path.write_text(text)
    with pytest.raises(InputError, match=f"ships.yaml.*{message}"):
        FusionCentre({"sensors": {"ais": {}}, "register": path})
    assert path.read_text() == text


def test_a_contradiction_is_withdrawn_once_the_radar_proves_to_be_a_neighbours(known):
    """The bearings of E0 point at ship 1 for a while, as if a reflection had turned them."""
    day = Day(known, ["", *IDS[1:]], duration_s=900)
    early = (day.esm["emitter"] == "E1") & (day.esm["time"] < 200)
    day.esm = day.esm.query("emitter != 'E0' or time > 200").copy()
    day.esm.loc[early, "emitter"] = "E0"
    assert day.run().alerts == {(0, "dark")}
    day.esm = day.esm.query("time < 200")
    known.write_text(KNOWN)
    assert (1, "contradicted") in day.run().alerts
