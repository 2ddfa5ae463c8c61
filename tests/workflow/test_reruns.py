"""Which jobs run again after which change."""

import io
import shutil

import pandas as pd
import pytest

from pulseprint.workflow.digests import PACKAGE
from tests.captures import write_captures

ALL = "snakemake --cores 8 all"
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
    assert project.jobs(ALL) == set()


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


def test_other_spellings_of_a_value_rerun_nothing(project):
    project.append("same.yaml", "methods: {mine: {settings: {power: 2e0}}}\ngrid: {snr_db: [3e1]}")
    assert project.planned("--config seed=0 --configfile same.yaml") == set()


@pytest.mark.parametrize(
    ("module", "jobs"),
    [
        ("identification/classical/ambiguity.py", AMBIGUITY | TABLES),
        ("identification/networks/layers.py", RELATION | TABLES),
        ("tracking/imm.py", {"fusion/monte_carlo", "fusion/example"}),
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
    project.run("snakemake --cores 1 prune")
    assert project.artifacts() == finished.artifacts()


def test_recordings_get_their_own_folder_and_an_edit_to_one_is_noticed(project, finished):
    names = ("=1+1", '<script>"../é"')
    write_captures(project.path, names=names)
    project.set({"dataset": {"manifest": "manifest.csv", "name": "my remotes", "window": 200}})
    project.set({"methods": {"relation_net": None, "mine": None, "envelope_front": {}}})
    project.run(ALL)
    results = project.path / "results/my remotes"
    accuracy = pd.read_csv(io.BytesIO((results / "sei/accuracy.csv").read_bytes()), index_col=0)
    assert set(accuracy["case"]) == {"recorded"}
    assert accuracy.loc["envelope_front", "accuracy"] == 1
    assert accuracy.loc["control_noise", "accuracy"] < 0.8
    assert "<script>" not in (results / "report.html").read_text()
    assert ",=1+1" not in (results / "sei/confusion.csv").read_text()
    assert project.tables() == finished.tables()

    with (project.path / "a1.cf32").open("r+b") as recording:
        recording.write(bytes(8))
    rerun = project.planned()
    assert "simulate/recorded" in rerun
    assert not any(job.startswith("fusion/") for job in rerun)
