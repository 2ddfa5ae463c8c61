from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from pulseprint.experiments.joined.watch import _paths_in
from pulseprint.experiments.joined.watch_outcomes import judge, metrics
from pulseprint.simulation.joined.coast import DAY_S, draw_days


@pytest.fixture(scope="module")
def days():
    return list(draw_days(seed=1, ships=20, days=2, traffic=None))


def test_the_first_day_is_honest_and_liars_take_the_ids_of_absent_ships(days):
    first, second = days
    assert (first.claims == first.mmsis).all() and len(first.mmsis) == 17
    lies = second.claims[(second.claims != second.mmsis) & (second.claims != "")]
    assert ((second.claims == "").sum(), len(lies)) == (3, 2)
    assert not set(lies) & set(second.mmsis)
    assert set(second.ais["mmsi"]) == set(second.claims) - {""}
    assert second.plots["time"].min() >= DAY_S
    assert "target" not in {*second.plots, *second.ais, *second.dwells}


def test_outcomes_are_counted_as_by_hand(days):
    day = days[1]  # ships 0 to 2 are dark, and 3 and 4 lie
    ships = np.arange(17)
    x, y = day.paths.at(DAY_S + 100.0, ships).T
    identity = [day.mmsis[0], day.mmsis[9], *["undecided"] * 15]
    alerts = [(1, "dark"), (2, "dark"), (4, "contradicted"), (11, "dark"), (99, "dark")]
    results = SimpleNamespace(
        tracks=pd.DataFrame({"time": DAY_S + 100.0, "track": ships + 1, "x": x, "y": y}),
        declarations=pd.DataFrame({"track": ships + 1, "identity": identity}),
        alerts=pd.DataFrame(alerts, columns=["track", "kind"]),
    )
    rates = {name: value for name, value, *_ in metrics(judge(results, day, set(day.mmsis)))}
    assert rates == pytest.approx(
        {
            "dark_flagged": 2 / 3,
            "dark_named": 1 / 3,
            "dark_misnamed": 1 / 3,
            "false_id_flagged": 1 / 2,
            "honest_alerts_per_hour": 2 / 12 * 4,
            "error": 5 / 17,
        }
    )


def test_ships_follow_real_vessels_that_are_under_way(real_data):
    day = next(draw_days(1, 40, 1, _paths_in(str(real_data / "ais/solent.csv"))))
    assert len(day.paths) >= 8 and np.isfinite(day.paths.positions).all()
