"""A researcher's way from a new folder to a paper's table, on the manual's own blocks."""

import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import yaml

from pulseprint.stages.sweep_tables import over_seeds

DOCS = Path(__file__).parents[2] / "docs"
NETWORK = """
import numpy as np

class Network:
    '''Prototypes in a random projection, which the seed draws.'''

    episodic = True

    def __init__(self, seed):
        self.seed = seed

    def train(self, pulses, labels):
        return {"weights": np.random.default_rng(self.seed).normal(size=(64, 3))}

    def enroll(self, model, pulses, labels):
        rows = np.abs(pulses.windows(64)) @ model["weights"]
        return model, np.array([rows[labels.emitter == name].mean(0) for name in labels.names])

    def score(self, library, pulses):
        rows = np.abs(pulses.windows(64)) @ library[0]["weights"]
        return -np.linalg.norm(rows[:, None] - library[1], axis=2)
"""


def block(page, language, holding):
    found = re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(), re.S | re.M)
    return next(text for text in found if holding in text)


def write_set(path):
    """Three emitters with envelopes of their own, on three days at two receivers."""
    rng = np.random.default_rng(0)
    tx, day, rx, _ = np.mgrid[:3, 1:4, :2, :12].reshape(4, -1)
    windows = 3 + rng.normal(0, 0.3, (3, 64, 2))[tx] + rng.normal(0, 0.3, (len(tx), 64, 2))
    with h5py.File(path, "w") as file:
        file.update(X=windows, tx=tx, day=day, rx=rx)


def test_a_network_is_swept_on_an_array_set_studied_and_tabled(fresh):
    write_set(fresh.path / "set.h5")
    fresh.append("models/network.py", NETWORK)
    fresh.append("Snakefile", block("sweeps.md", "snakemake", "rule"))
    fresh.set(yaml.safe_load(block("parameters.md", "yaml", "arrays:")))
    fresh.set(yaml.safe_load(block("sweeps.md", "yaml", "sweep:")))
    methods = dict.fromkeys(["ambiguity", "relation_net", "mine"])
    fresh.set({"methods": methods | {"my_net": {"class": "models/network.py:Network"}}})
    fresh.set({"fusion": None, "simulation": None, "evaluation": {"episodes": 20}})
    output = fresh.run("snakemake all shots_table studies")
    assert len(re.findall("output: .*/train/my_net", output)) == 3
    assert len(re.findall("output: .*/simulate/", output)) == 1

    results = fresh.path / "results/wifi"
    accuracy, runs, summary, by_group, studies = (
        pd.read_csv(results / f"sei/{name}.csv")
        for name in ("accuracy", "sweep", "sweep_summary", "accuracy_by_group", "studies")
    )
    assert list(runs) == ["seed", "evaluation.shots", *accuracy]
    unswept = runs.query("seed == 0 and `evaluation.shots` == 6")
    assert list(unswept["accuracy"]) == list(accuracy["accuracy"])
    own = "method == 'my_net' and `evaluation.shots` == 3"
    mean, spread = runs.query(own)["accuracy"].agg(["mean", "std"])
    assert mean > 0.5 > spread > 0
    assert summary.query(own)[["accuracy", "spread", "runs"]].to_numpy()[0] == pytest.approx(
        [mean, spread, 3], abs=1e-6
    )
    assert {*zip(by_group["group"], by_group["value"], strict=True)} == {
        *[("day", 3), ("rx", 0), ("rx", 1)]
    }
    assert "control_noise" in set(accuracy["method"])
    assert {"field_30", "strangers"} < set(studies.query("method == 'my_net'")["study"])
    assert re.search(rf"my\\_net & \S+ & {mean:.3f} & ", fresh.read("paper/shots.tex"))
    cell = rf"3 & my\_net & {100 * mean:.1f} $\pm$ {100 * spread:.1f} \\"
    assert cell in (results / "sei/accuracy.tex").read_text()
    page = (results / "report.html").read_text()
    assert f"my_net {100 * mean:.1f} ± {100 * spread:.1f}%" in page
    assert "Emitter studies" in page

    fresh.set({"emitter_studies": {"seed": 1}})
    assert fresh.jobs("snakemake all") == set()
    page = (results / "report.html").read_text()
    assert "Emitter studies" not in page
    assert re.search("leaves out .* sei/studies.csv", page)
    assert not any(results.glob("sei/figures/study_*"))


def test_the_interval_over_seeds_is_students():
    rows = pd.DataFrame({"method": list("aaab"), "accuracy": [0.5, 0.6, 0.7, 0.9]})
    summary = over_seeds(rows, ["method"], "accuracy").set_index("method")
    half = 4.302653 * 0.1 / 3**0.5
    assert list(summary.loc["a"]) == pytest.approx([0.6, 0.1, 0.6 - half, 0.6 + half, 3], abs=1e-6)
    assert summary.loc["b"].isna().sum() == 3
