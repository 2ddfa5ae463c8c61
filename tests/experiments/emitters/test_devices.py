import pytest

from benchmarks.lab import simulation
from pulseprint.experiments.emitters.devices import run


@pytest.fixture(scope="module")
def tables():
    return run(simulation(1))


def test_the_worst_spur_of_phase_truncation_is_near_six_decibels_a_bit(tables):
    levels = tables["dds_spurs"].query("error == 'phase truncation'")["level_dbc"].nlargest(2)
    bits = simulation(1).emitters[0].dds.phase_bits
    assert levels.tolist() == pytest.approx([0, -6.02 * bits], abs=0.5)


def test_the_products_point_at_the_intercepts(tables):
    weak = tables["nonlinearity"].query("device == 'mixer' and input_dbm == -20")
    first, second, third = weak["output_dbm"]
    mixer = simulation(1).emitters[0].mixer
    assert first == pytest.approx(-20, abs=0.01)
    assert 2 * first - second == pytest.approx(mixer.ip2_dbm, abs=0.05)
    assert (3 * first - third) / 2 == pytest.approx(mixer.ip3_dbm, abs=0.05)
