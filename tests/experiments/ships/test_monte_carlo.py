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


def test_the_classes_are_settings_and_others_carry_no_figure_of_the_papers():
    narrow = {"speed_m_s": [10, 1], "amplitude": 1, "length_m": [50, 1]}
    classes = {"narrow": narrow, "wide": narrow | {"length_m": [50, 10]}, "class 3": None}
    settings = ShipSettings(
        classes=classes, true_class="narrow", population=2000, steps=5, length_noise_m=1e-2
    )
    rows = run(settings)["accuracy"]
    assert rows["paper"].isna().all()
    # The densities cross at 2.157 m: the mean of P(|z| < 2.157) and P(|z| > 0.2157).
    length = rows.query("scenario == 'population' and features == 'L'")
    assert length["accuracy_final"].tolist() == pytest.approx([0.899] * 2, abs=0.02)
