"""Which jobs run again after which change."""

import io
import shutil

import numpy as np
import pandas as pd
import pytest

from pulseprint.api import load_shard
from pulseprint.files.store import read_arrays
from pulseprint.workflow.digests import PACKAGE
from tests.captures import write_captures

ALL = "snakemake all"
TABLES = {"evaluate/tables"}
AMBIGUITY = {f"features/ambiguity_{case}_30dB" for case in ("constant", "f")}
AMBIGUITY |= {"evaluate/ambiguity_f_30dB"}
RELATION = {"train/relation_net_f_30dB", "evaluate/relation_net_f_30dB"}
MINE = {"train/mine_all", "evaluate/mine_f_30dB"}
AT_20_DB = {"simulate/constant_20dB", "simulate/f_20dB", "evaluate/ceiling_f_20dB"}
AT_20_DB |= {name.replace("30dB", "20dB") for name in AMBIGUITY | RELATION | MINE}


def test_comments_time_stamps_and_lost_records_rerun_nothing(project):
    project.append("params.yaml", "# a note\n")
    project.append("models/mine.py", '\n"""A note."""  # and another\n')
    for file in project.path.glob("results/work/simulate/*"):
        file.touch()
    assert project.planned() == set()
    shutil.rmtree(project.path / ".snakemake")
    for file in project.path.glob("results/work/train/*"):
        file.touch()
    assert project.jobs(ALL) == set()
    assert "Nothing to be done" in project.run(ALL)


@pytest.mark.parametrize(
    ("change", "jobs"),
    [
        ({"fusion": {"runs": 4}}, {"fusion/monte_carlo"}),
        ({"methods": {"relation_net": {"settings": {"episodes": 5}}}}, RELATION | TABLES),
        ({"methods": {"ambiguity": {"settings": {"lags": 9}}}}, AMBIGUITY | TABLES),
        ({"grid": {"snr_db": [30, 20]}}, AT_20_DB | MINE | TABLES),
    ],
)
def test_a_parameter_reruns_only_what_it_reaches(project, change, jobs):
    project.set(change)
    assert project.planned() == jobs


def test_a_forced_training_reaches_the_table_at_once_or_in_the_next_run(project, finished):
    project.environment["SHIFT"] = "1"
    assert project.jobs("snakemake own --forcerun train_method") == MINE | TABLES
    assert project.read("own.csv") != finished.read("own.csv")

    project.environment["SHIFT"] = "0"
    assert project.jobs("snakemake train --forcerun train_method") == {"train/mine_all"}
    shutil.rmtree(project.path / ".snakemake")
    for file in project.path.glob("results/work/evaluate/*"):
        file.touch()
    assert project.jobs("snakemake own") == {"evaluate/mine_f_30dB"} | TABLES
    assert project.read("own.csv") == finished.read("own.csv")


def test_a_users_method_gets_typed_settings_and_the_seed_and_its_folder_is_followed(project):
    (project.path / "notes/a").mkdir(parents=True)
    project.append("notes/a/note.txt", "first")
    settings = "{backwards: false, notes: [notes, null, 1e-2, 007]}"
    config = f"--config seed=3 'methods={{mine: {{settings: {settings}}}, relation_net: null}}'"
    project.run(f"snakemake train {config}")
    (row,) = (row for row in project.read("results/work/index.csv").split() if ",mine,all," in row)
    model = read_arrays(project.path / row.rpartition(",")[2])
    assert model["given"] == repr((False, ["notes", None, 0.01, "007"], 3))
    (project.path / "notes/a").rename(project.path / "notes/b")
    assert project.jobs(f"snakemake train --dry-run {config}") == {"train/mine_all"}


def test_a_built_in_method_listed_again_shares_its_features(project):
    again = {"class": "ambiguity", "settings": {"enrol_on": "all"}}
    project.set({"methods": {"again": again}})
    assert project.planned() == {"evaluate/again_f_30dB"} | TABLES


def test_other_spellings_of_a_value_rerun_nothing(project):
    project.append("same.yaml", "methods: {mine: {settings: {power: 2e0}}}\ngrid: {snr_db: [3e1]}")
    assert project.planned("--config seed=0 --configfile same.yaml") == set()


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("identification/classical/ambiguity.py", AMBIGUITY | TABLES),
        ("identification/networks/layers.py", RELATION | TABLES),
        ("tracking/imm.py", {"fusion/monte_carlo", "fusion/example"}),
        ("reporting/charts.py", set()),
        ("identification/fingerprint/method.py", set()),
        ("../../models/helper.py", MINE | TABLES),
    ],
)
def test_an_edit_reruns_the_jobs_that_import_the_module(project, module, jobs):
    ignored = shutil.ignore_patterns("*.nb?")
    shutil.copytree(PACKAGE, project.path / "installed/pulseprint", ignore=ignored)
    project.environment["PYTHONPATH"] = str(project.path / "installed")
    assert (project.path / "installed/pulseprint" / module).is_file()
    project.append(f"installed/pulseprint/{module}", "\nEDITED = True\n")
    assert project.planned() == jobs


def test_a_reverted_parameter_brings_back_the_old_tables_and_prune_keeps_them(project, finished):
    project.set({"methods": {"ambiguity": {"settings": {"lags": 2}}}})
    assert project.jobs(ALL) == AMBIGUITY | TABLES
    assert project.tables() != finished.tables()
    shutil.copy(finished.path / "params.yaml", project.path)
    assert project.jobs(ALL) == set()
    assert project.tables() == finished.tables()
    assert project.artifacts().keys() > finished.artifacts().keys()
    project.run("snakemake prune")
    assert project.artifacts() == finished.artifacts()


def test_recordings_get_their_own_folder_and_an_edit_to_one_is_noticed(project, finished):
    names = ("=1+1", '<script>"../é"')
    write_captures(project.path, names=names)
    project.set({"dataset": {"manifest": "manifest.csv", "name": "my remotes", "window": 112}})
    project.set({"methods": {"relation_net": None, "mine": None, "envelope_front": {}}})
    project.set({"fusion": None})
    project.run(ALL)
    results = project.path / "results/my remotes"
    accuracy = pd.read_csv(io.BytesIO((results / "sei/accuracy.csv").read_bytes()), index_col=0)
    assert set(accuracy["case"]) == {"recorded"}
    assert accuracy.loc["envelope_front", "accuracy"] == 1
    assert accuracy.loc["control_noise", "accuracy"] < 0.8
    pulses, _ = load_shard(next(results.glob("work/simulate/recorded.*.h5")))
    on = (np.abs(pulses.windows(112)) > 0.5).sum(axis=1)
    assert on.min() >= 93  # of 95 or 101 samples: a pulse that nearly fills its window is whole
    assert "<script>" not in (results / "report.html").read_text()
    assert ",=1+1" not in (results / "sei/confusion.csv").read_text()
    assert project.tables() == finished.tables()

    with (project.path / "a1.cf32").open("r+b") as recording:
        recording.write(bytes(8))
    rerun = project.planned()
    assert "simulate/recorded" in rerun
    assert not (results / "fusion").exists()
