"""Each fault ends in correct tables, or in a message that says what to do."""

import os
import shutil
import signal
import time

ALL = "snakemake --cores 1 all"


def start_and_wait_for(project, target):
    """Start the workflow, and return once one of the target's own jobs has opened its log."""
    process = project.start(f"snakemake --cores 1 {target} >run.log 2>&1", start_new_session=True)
    log = "publish_*.log" if target == "all" else f"{target}/*.log"
    while not any(project.path.glob(f"results/work/logs/{log}")):
        assert process.poll() is None, (project.path / "run.log").read_text()
        time.sleep(0.01)
    return process


def test_a_kill_in_each_stage_on_one_core_still_gives_the_same_bytes(fresh, finished):
    for target in ("simulate", "features", "train", "evaluate", "fusion", "all"):
        process = start_and_wait_for(fresh, target)
        if target == "simulate":
            os.killpg(process.pid, signal.SIGSTOP)
            assert "--unlock" in fresh.run(ALL, fails=True)  # a second run, while the first lives
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        shutil.rmtree(fresh.path / ".snakemake", ignore_errors=True)
    fresh.run(ALL)
    assert fresh.artifacts() == finished.artifacts()
    assert fresh.tables() == finished.tables()


def test_a_damaged_shard_is_named_and_deleting_it_is_enough(project, finished):
    project.set({"methods": {"relation_net": None, "ambiguity": None}})
    (shard,) = project.path.glob("results/work/simulate/f_30dB.*.h5")
    with shard.open("r+b") as file:
        file.seek(100_000)
        file.write(b"damage")
    project.set({"methods": {"mine": {"settings": {"power": 1}}}})
    output = project.run(ALL, fails=True)
    assert f"{shard.name}: is damaged (wrong checksum" in output
    assert "Traceback" not in output
    assert project.tables() == finished.tables()
    shard.unlink()
    project.run(ALL)
    assert shard.read_bytes() == (finished.path / shard.relative_to(project.path)).read_bytes()


def test_a_full_disk_leaves_no_artifact_and_no_table(fresh):
    output = fresh.run("ulimit -f 1000; snakemake --cores 1 simulate", fails=True)
    assert ".h5: cannot be written: File too large" in output
    assert ".partial" not in output
    assert not any(fresh.path.glob("results/work/simulate/*"))


def test_code_edited_during_a_job_does_not_land_under_the_old_digest(project):
    project.append("models/mine.py", "\nopen('models/helper.py', 'a').write('EDITED = 1\\n')\n")
    before = project.artifacts()
    assert "helper.py: changed while the workflow was running" in project.run(ALL, fails=True)
    assert project.artifacts() == before
