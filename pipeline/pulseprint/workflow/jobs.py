"""Jobs, each named by a digest of everything that decides its output."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pulseprint.workflow.digests import Digests, digest

RUNNER = "pulseprint.stages.run"
DIGEST_LENGTH = 12
STAGES = ("simulate", "features", "train", "evaluate", "fusion", "studies")


@dataclass(frozen=True, eq=False)
class Job:
    """`watched` holds the code and the users' files behind the digest in `output`'s name.

    `about` gives its method, case and SNR, as far as it has them, and whether it can use a GPU.
    """

    stage: str
    module: str
    output: Path
    digest: str
    arguments: Mapping[str, Any]
    inputs: Mapping[str, Sequence["Job"]]
    watched: frozenset[Path]
    about: Mapping[str, Any]

    @property
    def upstream(self) -> list["Job"]:
        return [job for jobs in self.inputs.values() for job in jobs]


def behind(jobs: Iterable[Job]) -> list[Job]:
    """These jobs and all that they need, once each."""
    found: dict[Job, None] = {}
    for job in jobs:
        found |= dict.fromkeys([*behind(job.upstream), job])
    return list(found)


class Jobs:
    """All the jobs of today's parameters, by output, each after its inputs."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.digests = Digests()
        self.by_output: dict[Path, Job] = {}
        self._version = version("pulseprint")

    def add(
        self,
        stage: str,
        name: str,
        module: str,
        arguments: Mapping[str, Any],
        inputs: Mapping[str, Sequence[Job]] | None = None,
        code: Sequence[str] = (),
        files: Sequence[Path] = (),
        **about: Any,
    ) -> Job:
        """A job that calls `run` in `pulseprint.stages.<module>`. Asked for twice, it is the same.

        `name` is the output's, less its digest. `code` lists what the stage loads by reference.
        Code joins the digest by content alone, so it is the same wherever the package is.
        """
        inputs, module = inputs or {}, f"pulseprint.stages.{module}"
        sources: dict[Path, str] = {}
        for reference in (RUNNER, module, *code):
            sources |= self.digests.code(reference)
        contents = self.digests.files(files)
        upstream = {role: [job.output.name for job in jobs] for role, jobs in inputs.items()}
        decisive = [module, arguments, upstream, sorted(sources.values()), _portable(contents)]
        mark = digest(decisive)[:DIGEST_LENGTH]
        stem, _, suffix = name.rpartition(".")
        output = self.work / stage / f"{stem}.{mark}.{suffix}"
        watched = frozenset(sources | contents)
        job = Job(stage, module, output, mark, arguments, inputs, watched, about)
        return self.by_output.setdefault(output, job)

    def spec(self, job: Job) -> dict[str, Any]:
        """What `pulseprint.stages.run` reads."""
        return {
            "module": job.module,
            "version": self._version,
            "arguments": job.arguments,
            "inputs": {role: [str(j.output) for j in jobs] for role, jobs in job.inputs.items()},
            "watched": {str(path): self.digests.signatures[path] for path in sorted(job.watched)},
        }


def _portable(contents: Mapping[Path, str]) -> list[tuple[str, str]]:
    """Users' files by name, less any absolute folder that they share, which may move."""
    absolute = [path for path in contents if path.is_absolute()]
    shared = len(os.path.commonpath(absolute)) if absolute else 0
    return [(str(path)[shared * path.is_absolute() :], each) for path, each in contents.items()]
