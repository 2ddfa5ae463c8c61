"""DVC as the front door, over one short history."""

import json

from tests.captures import write_captures
from tests.workflow.project import Project

REPRO = "dvc repro"


def test_dvc_follows_snakemake_experiments_checkouts_and_clones(project, finished, tmp_path):
    project.run(f"dvc remote add --default store {tmp_path / 'remote'}")
    assert project.jobs(REPRO) == set()
    project.run("git add --all && git commit --message first && dvc push")
    tracked = project.run("git ls-files")
    assert "dvc.lock" in tracked
    assert "results/work" not in tracked
    assert json.loads(project.run("dvc status --json")) == {"sources": ["always changed"]}

    experiment = "dvc exp run -S methods.ambiguity.settings.lags=2"
    assert {job.split("/")[1][:6] for job in project.jobs(experiment)} == {"ambigu", "tables"}
    assert project.tables() != finished.tables()
    change = json.loads(project.run("dvc metrics diff --json"))["results/metrics.json"]
    assert list(change) == ["sei.ambiguity"]
    project.run("dvc plots show")
    assert "accuracy.png" in (project.path / "dvc_plots/index.html").read_text()

    project.run("git add --all && git commit --message second")
    project.run("git checkout HEAD~1 && dvc checkout")
    assert project.jobs(REPRO) == set()
    assert project.tables() == finished.tables()

    project.run(f"git clone . {tmp_path / 'clone'}")
    clone = Project(tmp_path / "clone")
    clone.run("dvc pull")
    assert clone.jobs("snakemake all") == set()
    assert clone.tables() == finished.tables()


def test_the_studies_are_a_stage_that_runs_when_asked_for(project):
    assert project.jobs("snakemake study_artifacts --dry-run") == set()
    project.set({"studies": True})
    assert "studies/tables" in project.jobs("snakemake study_artifacts --dry-run")
    assert "studies/tables" in project.planned()


def test_dvc_refuses_recordings_with_no_folder_of_their_own(fresh):
    write_captures(fresh.path)
    fresh.set({"dataset": {"manifest": "manifest.csv"}})
    assert "dataset.name: DVC needs it" in fresh.run(REPRO, fails=True)
