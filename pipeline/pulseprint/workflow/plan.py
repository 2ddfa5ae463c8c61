"""The plan of today's parameters, in the terms that the Snakefile's rules use."""

import json
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from pulseprint.files.atomic import write_text
from pulseprint.files.errors import InputError, plain_errors
from pulseprint.workflow.digests import digest
from pulseprint.workflow.emitter_jobs import emitter_tables
from pulseprint.workflow.experiment_jobs import STUDY_SECTIONS, fusion_tables, study_tables
from pulseprint.workflow.jobs import STAGES, Job, Jobs
from pulseprint.workflow.methods import chosen_methods
from pulseprint.workflow.params import PARAMS, load_params
from pulseprint.workflow.settings import Params

PUBLISHER = "pulseprint.workflow.publish"


class Plan:
    def __init__(self, params: Params, source: str = PARAMS) -> None:
        self.params = params
        self.work = params.results / "work"
        self.jobs = jobs = Jobs(self.work)
        self.methods = chosen_methods(params, source)
        self.published = {
            "all": emitter_tables(jobs, params, self.methods) + fusion_tables(jobs, params),
            "studies": study_tables(jobs, params),
        }
        self.report_digest = digest(sorted(jobs.digests.code(PUBLISHER).values()))
        jobs.digests.remember()

    @classmethod
    def load(cls, overrides: Mapping[str, Any], override_files: Sequence[object] = ()) -> "Plan":
        """From params.yaml and Snakemake's `config`. Every setting is checked here."""
        source = " with ".join([PARAMS, *map(str, override_files)])
        with plain_errors():
            return cls(load_params(overrides, source), source)

    def output(self, stage: str, gpu: bool = False) -> str:
        """The pattern of those of a stage's artifacts which can, or cannot, use a GPU."""
        on_gpu = {method.path for method in self.methods if method.gpu and stage != "features"}
        names = [
            re.escape(job.output.name)
            for job in self._stage(stage)
            if (job.arguments.get("method") in on_gpu) == gpu
        ]
        return str(self.work / f"{{stage,{stage}}}" / f"{{artifact,{'|'.join(names) or '(?!)'}}}")

    def inputs(self, wildcards: Any) -> list[str]:
        job = self.jobs.by_output[self.work / wildcards.stage / wildcards.artifact]
        return _outputs(each for jobs in job.inputs.values() for each in jobs)

    def has_gpu(self) -> bool:
        """Whether this machine has an NVIDIA device, judged without the cost of importing torch."""
        hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        return not hidden and any(Path("/dev").glob("nvidia[0-9]*"))

    def require_dvc_folder(self) -> None:
        """dvc.yaml finds the results folder by `dataset.name` alone."""
        with plain_errors():
            if self.params.results != Path("results", self.params.dataset.name):
                raise InputError(PARAMS, "dataset.name: DVC needs it beside dataset.manifest")

    def artifacts(self, stage: str) -> list[str]:
        return _outputs(self._stage(stage))

    def tables(self, target: str) -> list[str]:
        return _outputs(self.published[target])

    def prepare(self) -> None:
        """Write a spec beside each job's log, and for DVC a list of what each stage should hold."""
        files = {
            self.work / "logs" / job.stage / f"{job.output.name}.json": json.dumps(
                self.jobs.spec(job)
            )
            for job in self.jobs.by_output.values()
        }
        for target in self.published:
            files[self.work / "logs" / f"{target}.json"] = json.dumps(self._publication(target))
        for stage in STAGES:
            names = sorted(job.output.name for job in self._stage(stage))
            files[self.work / "sources" / f"{stage}.txt"] = "".join(f"{n}\n" for n in names)
        files[self.work / "sources" / "report.txt"] = f"{self.report_digest}\n"
        with plain_errors():
            for path, text in files.items():
                if not path.is_file() or path.read_bytes() != text.encode():
                    write_text(path, text)

    def _stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs.by_output.values() if job.stage == stage]

    def _publication(self, target: str) -> dict[str, Any]:
        settings = self.params.model_dump(mode="json", exclude={"methods"})
        settings["methods"] = {m.name: {"class": m.path} | m.settings for m in self.methods}
        if self.params.dataset.manifest:
            settings["simulation"] = settings["grid"] = None
        return {
            "target": target,
            "results": str(self.params.results),
            "bundles": self.tables(target),
            "code": self.report_digest,
            "settings": {
                section: values
                for section, values in settings.items()
                if (section in STUDY_SECTIONS) == (target == "studies")
            },
        }


def _outputs(jobs: Iterable[Job]) -> list[str]:
    return [str(job.output) for job in jobs]
