import numpy as np
import pytest

from pulseprint.simulation.field.chain import Conditions
from pulseprint.simulation.field.modes import ENROLMENT_MODES
from pulseprint.simulation.joined.register import Register
from pulseprint.simulation.joined.scene import DURATION_S, SIGNAL_ESM, STRANGER, draw_scene

REGISTER = Register.draw(100)


@pytest.fixture(scope="module", params=range(4))
def scene(request):
    return draw_scene(REGISTER, 100, request.param, Conditions())


def velocities(scene):
    ships, half_s = np.arange(len(scene.ships)), DURATION_S / 2
    return 2 * (scene.paths.at(half_s + 0.5, ships) - scene.paths.at(half_s, ships)) @ [1, 1j]


def test_sisters_differ_only_in_their_radars_and_the_stranger_is_unlisted(scene):
    first, second, *_ = scene.ships
    assert first.kind == second.kind and not set(first.radars) & set(second.radars)
    assert abs(velocities(scene)[0]) == pytest.approx(abs(velocities(scene)[1]))
    assert len({ship.name for ship in scene.ships}) == 5
    assert not set(scene.ships[STRANGER].radars) & set(REGISTER.radars)


def test_two_ships_cross(scene):
    first, second = scene.paths.at(DURATION_S / 2, np.array(scene.crossing))
    assert np.hypot(*(first - second)) < 150
    assert 45 <= abs(np.angle(np.divide(*velocities(scene)[list(scene.crossing)]), deg=True)) <= 135


def test_power_follows_range_and_modes_change_to_unenrolled_ones(scene):
    owner = {radar: index for index, ship in enumerate(scene.ships) for radar in ship.radars}
    heard = [(take.time_s, train) for take in scene.takes for train in take.trains]
    for time_s, train in heard:
        offset = scene.paths.at(time_s, np.array(owner[train.emitter])) - SIGNAL_ESM.position
        assert 10 ** (train.gain_db / 20) * np.hypot(*offset) == pytest.approx(7000)
    widths_s = {train.mode.width_s for _, train in heard}
    assert len(widths_s) > 2 * len(owner)
    assert not widths_s & {mode.width_s for mode in ENROLMENT_MODES}


def test_reports_hold_no_truth(scene):
    assert list(scene.plots) == ["time", "range", "bearing_deg"]
    assert list(scene.attributes) == ["time", "bearing_deg", "length"]
