"""The files in results/ are outputs like any other, and the report shows only what is current."""

import json
import shutil
from importlib.metadata import version

import numpy as np
import pytest

from pulseprint.api import InputError, load_model, load_shard
from tests.workflow.project import MINE


def test_a_users_rule_follows_a_change_a_revert_and_a_swapped_table(project, finished):
    assert finished.read("own.csv") == finished.read("results/sei/accuracy.csv")  # from nothing
    project.set({"methods": {"ambiguity": {"settings": {"lags": 2}}}})
    shutil.rmtree(project.path / ".snakemake")
    project.run("snakemake own")
    changed = project.read("own.csv")
    assert finished.read("own.csv") != changed == project.read("results/sei/accuracy.csv")

    shutil.copy(finished.path / "params.yaml", project.path)
    assert project.jobs("snakemake own") == set()
    assert project.read("own.csv") == finished.read("own.csv")

    (project.path / "results/sei/accuracy.csv").write_text(changed)
    project.run("snakemake results/sei/accuracy.csv")
    assert project.tables() == finished.tables()


def test_a_figure_can_be_asked_for(project, finished):
    figure = "results/sei/figures/accuracy.pdf"
    (project.path / figure).unlink()
    project.run(f"snakemake {figure}")
    assert (project.path / figure).read_bytes() == (finished.path / figure).read_bytes()


def test_a_curve_needs_no_validation(finished):
    assert "mine,f,30,1,0.5,\nmine,f,30,2,0.25,\n" in finished.read(
        "results/sei/learning_curves.csv"
    )


def test_versions_are_those_that_computed_the_tables(project):
    upgraded = MINE + "\nnp.__version__ = '99.0'\n"  # in the jobs of this method alone
    (project.path / "models/mine.py").write_text(upgraded)
    project.run("snakemake all")
    provenance = json.loads(project.read("results/provenance.json"))
    assert provenance["versions"]["numpy"] == f"{version('numpy')}, 99.0"
    assert provenance["sources"]["fusion"]["versions"]["numpy"] == [version("numpy")]


def test_a_trained_model_scores_as_it_did_in_the_workflow(finished):
    work = finished.path / "results/work"
    (path,) = work.glob("train/relation_net_f_30dB.*.h5")
    (constant,) = work.glob("simulate/constant_30dB.*.h5")
    trained = load_model(path)
    assert trained.method.settings.window == 64
    known, labels = load_shard(constant)
    pulses, _ = load_shard(constant, "test")
    library = trained.method.enroll(trained.model, known, labels)
    scores = trained.enroll(known, labels).score(pulses)
    assert scores.shape == (len(pulses), 5)
    np.testing.assert_array_equal(scores, trained.method.score(library, pulses))

    with pytest.raises(InputError, match="pass that class"):
        load_model(next(work.glob("train/mine_all.*.h5")))
    with pytest.raises(InputError, match="is not a trained model"):
        load_model(constant)
