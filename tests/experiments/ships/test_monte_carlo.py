import pytest

from pulseprint.experiments.ships.monte_carlo import run
from pulseprint.experiments.ships.settings import ShipSettings


@pytest.fixture(scope="module")
def tables():
    return run(ShipSettings(seed=1, population=2000))


def test_exact_makes_at_most_half_the_papers_errors(tables):
    rows = tables["accuracy"].query("scenario == 'paper' and classifier == 'exact'")
    assert len(rows) == 6
    assert (1 - rows["accuracy"] <= (1 - rows["paper"]) / 2).all()


def test_exact_is_calibrated_where_the_recursion_is_not(tables):
    rows = (
        tables["accuracy"].query("scenario == 'population'").set_index(["classifier", "features"])
    )
    assert (rows.loc["exact", "calibration_error"] < 0.025).all()  # 2,000 ships alone give 0.015
    assert rows.loc[("recursive", "L"), "calibration_error"] > 0.1
    # Classes 5 m apart, spread by √(4 + 25/100): each of four tails holds Q(1.213) of a class.
    assert rows.loc[("exact", "L"), "accuracy_final"] == pytest.approx(1 - 4 / 3 * 0.1126, abs=0.02)


def test_the_papers_curves_are_probabilities_that_settle_on_class_3(tables):
    curves = tables["curves"].query("scenario == 'paper'")
    totals = curves.groupby(["classifier", "features", "step"])["probability"].sum()
    assert totals.to_numpy() == pytest.approx(1)
    assert (curves.query("step == 100 and `class` == 'class 3'")["probability"] > 0.9).all()
