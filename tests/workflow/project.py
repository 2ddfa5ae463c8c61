"""A workflow folder with a tiny grid, driven by the real tools."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

from pulseprint.files.yaml_files import read_yaml, write_yaml
from pulseprint.workflow.jobs import STAGES
from pulseprint.workflow.params import merged

TINY = {
    "grid": {"cases": ["f"], "snr_db": [30]},
    "simulation": {"pulses_per_subset": 4},
    "methods": {
        **dict.fromkeys(read_yaml(Path(__file__).parents[2] / "params.yaml")["methods"]),
        "ambiguity": {},
        "relation_net": {"settings": {"episodes": 4, "window": 64}},
        "mine": {"class": "models/mine.py:Mine", "trains": "once", "settings": {"power": 2.0}},
    },
    "evaluation": {"episodes": 5},
    "fusion": {"runs": 3, "population": 30, "steps": 5},
    "emitter_studies": {
        **{"emitters": 3, "pulses": 4, "enrolment_recordings": 2, "test_recordings": 1},
        **{"snrs_db": [20], "further_populations": 0, "methods": []},
    },
    "fusion_studies": None,
    "joined": None,
    "watch": None,
}
MINE = """
import os
import numpy as np
from helper import ripple

class Mine:
    def __init__(self, power, backwards=False, notes=None, seed=None):
        self.power = power + 0  # fails on text
        self.given = repr((backwards, notes, seed))

    def train(self, pulses, labels):
        shift = int(os.environ.get("SHIFT", 0))  # stands for training that varies between runs
        return {"shift": shift, "given": self.given, "curve/loss": [0.5, 0.25]}

    def enroll(self, model, pulses, labels):
        means = [ripple(pulses)[labels.emitter == name].mean() for name in labels.names]
        return np.roll(means, model["shift"])

    def score(self, library, pulses):
        return -np.abs(ripple(pulses)[:, None] - library) ** self.power
"""
RULE = """
rule own:
    input: RESULTS / "sei/accuracy.csv"
    output: "own.csv"
    shell: "cp {input:q} {output:q}"
"""
HELPER = """
import numpy as np

def ripple(pulses):
    envelope = np.abs(pulses.windows(128))[:, 60:]
    return envelope.std(1) / envelope.mean(1)
"""


@dataclass
class Project:
    path: Path
    environment: dict = field(default_factory=dict)

    def start(self, command, **options):
        environment = os.environ | self.environment | {"DVC_NO_ANALYTICS": "1"}
        environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{environment['PATH']}"
        for role in ("AUTHOR", "COMMITTER"):
            environment |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.org"}
        return subprocess.Popen(
            command,
            shell=True,
            cwd=self.path,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            **options,
        )

    def run(self, command, fails=False):
        process = self.start(command)
        output = process.communicate()[0]
        assert bool(process.returncode) == fails, output
        return output

    def set(self, overrides):
        write_yaml(
            merged(read_yaml(self.path / "params.yaml"), overrides), self.path / "params.yaml"
        )

    def append(self, name, text):
        with (self.path / name).open("a") as file:
            file.write(text)

    def jobs(self, command):
        """The artifacts that the command makes, as `stage/name` with no digest."""
        made = re.findall(r"output: .*?/work/(\w+/[^/]*?)\.[0-9a-f]{12}\.", self.run(command))
        return set(made)

    def planned(self, arguments=""):
        return self.jobs(f"snakemake all --cores 8 --dry-run {arguments}")

    def read(self, name):
        return (self.path / name).read_text("utf-8")

    def artifacts(self):
        work = self.path / "results/work"
        files = (file for stage in STAGES for file in work.glob(f"{stage}/[!.]*"))
        return {
            file.relative_to(work): file.read_bytes() for file in files if file.suffix != ".txt"
        }

    def tables(self):
        files = (self.path / "results").glob("[sf]*/*.csv")
        return {file.relative_to(self.path).as_posix(): file.read_text() for file in files}

    def copy(self, path):
        return Project(Path(shutil.copytree(self.path, path, symlinks=True)))
