"""Jobs, each named by a digest of everything that decides its output."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pulseprint.workflow.digests import Digests, digest

RUNNER = "pulseprint.stages.run"
DIGEST_LENGTH = 12
STAGES = ("simulate", "features", "train", "evaluate", "fusion", "studies")


@dataclass(frozen=True, eq=False)
class Job:
    """`watched` holds the code and the users' files behind the digest in `output`'s name."""

    stage: str
    module: str
    output: Path
    arguments: Mapping[str, Any]
    inputs: Mapping[str, Sequence["Job"]]
    watched: frozenset[Path]


class Jobs:
    """All the jobs of today's parameters, by output."""

    def __init__(self, work: Path) -> None:
        self.work = work
        self.digests = Digests()
        self.by_output: dict[Path, Job] = {}

    def add(
        self,
        stage: str,
        name: str,
        module: str,
        arguments: Mapping[str, Any],
        inputs: Mapping[str, Sequence[Job]] | None = None,
        code: Sequence[str] = (),
        files: Sequence[Path] = (),
    ) -> Job:
        """A job that calls `run` in `pulseprint.stages.<module>`.

        `name` is the output's, less its digest. `code` lists what the stage loads by reference.
        Files join the digest by content alone, so it is the same wherever the package is.
        """
        inputs, module = inputs or {}, f"pulseprint.stages.{module}"
        sources: dict[Path, str] = {}
        for reference in (RUNNER, module, *code):
            sources |= self.digests.code(reference)
        contents = self.digests.files(files)
        upstream = {role: [job.output.name for job in jobs] for role, jobs in inputs.items()}
        mark = digest([module, arguments, upstream, sorted(sources.values()), [*contents.values()]])
        stem, _, suffix = name.rpartition(".")
        output = self.work / stage / f"{stem}.{mark[:DIGEST_LENGTH]}.{suffix}"
        job = Job(stage, module, output, arguments, inputs, frozenset(sources | contents))
        return self.by_output.setdefault(output, job)

    def spec(self, job: Job) -> dict[str, Any]:
        """What `pulseprint.stages.run` reads."""
        return {
            "module": job.module,
            "output": str(job.output),
            "arguments": job.arguments,
            "inputs": {role: [str(j.output) for j in jobs] for role, jobs in job.inputs.items()},
            "watched": {str(path): self.digests.signatures[path] for path in sorted(job.watched)},
        }
