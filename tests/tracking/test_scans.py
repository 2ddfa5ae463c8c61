import numpy as np
import pytest

from pulseprint.experiments.fusion_studies.waters import SHIPS
from pulseprint.simulation.scenes.fleet import draw_fleet
from pulseprint.simulation.scenes.sensors import Radar, radar_plots
from pulseprint.tracking.conversion import unbiased_conversion
from pulseprint.tracking.scans import infer_clock


@pytest.mark.parametrize(("targets", "clutter"), [(3, 0), (5, 100), (50, 50)])
@pytest.mark.parametrize("timing", ["shared", "irregular", "rotating", "burst", "scattered"])
def test_scans_are_found(timing, targets, clutter):
    rng, period = np.random.default_rng(targets), 2.5
    paths = draw_fleet(rng, SHIPS, targets, 8000, 125).paths
    radar = Radar(period_s=period, clutter=clutter, rotating=timing == "rotating")
    plots = radar_plots(rng, paths, radar)
    plots["scan"] = (plots["time"] // period).astype(int)
    spread = {"burst": 0.1, "scattered": 1}.get(timing, 0)
    plots["time"] += 1e9 + rng.uniform(0, spread * period, len(plots))
    if timing == "irregular":
        plots["time"] += rng.uniform(0, 2, 50)[plots["scan"]]
    plots = plots.sort_values("time")
    times, ranges, bearings = plots[["time", "range", "bearing_deg"]].to_numpy().T
    positions, _ = unbiased_conversion(ranges, np.radians(bearings), 0.0, 0.0)
    clock = infer_clock(times, positions, np.radians(bearings))

    assert clock.period_s == (
        None if timing in ("shared", "irregular") else pytest.approx(period, 0.01)
    )
    ends = plots.assign(end=[clock.end_of(time) for time in times]).groupby("scan")["end"]
    assert (ends.transform("median") == ends.obj).mean() > 0.85
