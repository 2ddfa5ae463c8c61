"""The plan of today's parameters, in the terms that the Snakefile's rules use."""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pulseprint.files.atomic import write_text
from pulseprint.files.columns import write_columns
from pulseprint.files.errors import InputError, plain_errors
from pulseprint.files.yaml_files import validated
from pulseprint.workflow.digests import digest
from pulseprint.workflow.emitter_jobs import methods_of
from pulseprint.workflow.freshness import CLOCK, order_time_stamps, wind_clock
from pulseprint.workflow.jobs import STAGES, Job, Jobs, behind
from pulseprint.workflow.params import PARAMS, read_params
from pulseprint.workflow.provenance import REPORT, Folder
from pulseprint.workflow.publications import TABLE_SETS, plan_publications
from pulseprint.workflow.receipts import spec_of
from pulseprint.workflow.settings import Params

PUBLISHER = "pulseprint.workflow.publish"
ABOUT = ("method", "case", "snr_db")


class Plan:
    """`data` is what params.yaml holds, and `source` names it in errors."""

    clock = CLOCK

    def __init__(self, data: Any, source: str = PARAMS) -> None:
        self.params = params = validated(Params, data, source)
        self.results, self.work = params.results, params.results / "work"
        self.jobs = jobs = Jobs(self.work)
        self.publications = plan_publications(jobs, data, params, source)
        self.current: list[str] = []
        self._by_digest = {job.digest: job for job in jobs.by_output.values()}
        self._publishing: dict[str, Any] = {
            "results": str(self.results),
            "code": digest(sorted(jobs.digests.code(PUBLISHER).values())),
            "bundles": {name: self.bundles(name) for name in self.publications},
            "files": {name: self._files(name) for name in self.publications},
            "settings": {name: self._settings(name, source) for name in self.publications},
        }
        jobs.digests.remember()

    @classmethod
    def load(cls, config: Mapping[str, Any], config_files: Sequence[Any] = ()) -> "Plan":
        """From params.yaml and Snakemake's `config`. Every setting is checked here."""
        source = " with ".join([PARAMS, *map(str, config_files)])
        with plain_errors():
            plan = cls(read_params(config, config_files), source)
            plan._take_stock()
        return plan

    def _take_stock(self) -> None:
        order_time_stamps(self.jobs.by_output.values())
        folder = Folder(self.results)
        self.current = folder.current(self._publishing["bundles"])
        if folder.holds(REPORT, folder.report(self._publishing)[-1]):
            self.current.append(REPORT)
        wind_clock()

    def inputs(self, role: str) -> Callable[[Any], list[str]]:
        """A rule's input function: what the job with its `{digest}` reads in this role."""
        return lambda wildcards: _outputs(self._by_digest[wildcards.digest].inputs[role])

    def methods(self, gpu: bool) -> str:
        """A wildcard's constraint: the methods that can, or cannot, use a GPU."""
        tested = [job for job in self._stage("evaluate") if "method" in job.arguments]
        on_gpu = {job.about["method"] for job in tested if job.about["gpu"]}
        names = on_gpu if gpu else {job.about["method"] for job in tested} - on_gpu
        return "|".join(map(re.escape, sorted(names))) or "(?!)"

    def artifacts(self, stage: str, **about: Any) -> list[str]:
        """A stage's files, or those with the `method`, `case`, `snr_db` or swept values given.

        They are the unswept run's, unless a swept key is among those.
        """
        if not about:
            return _outputs(self._stage(stage))
        swept = any(key in self.params.sweep for key in about)
        rows = (row for row in self._index() if (row["run"] > 0) == swept and row["stage"] == stage)
        found = [row["artifact"] for row in rows if about.items() <= row.items()]
        if not found:
            raise InputError(self.work / "index.csv", f"has no artifact of {stage} with {about}")
        return list(dict.fromkeys(found))

    def bundles(self, *names: str) -> list[str]:
        """The artifacts that hold these sets of tables. One that is left out has none."""
        planned = [self.publications[name] for name in names if name in self.publications]
        return _outputs(job for publication in planned for job in publication.tables)

    def published(self, *names: str) -> list[str]:
        """The tables themselves, as far as their names are known before they are made."""
        planned = [name for name in names if name in self.publications]
        return [str(self.results / file) for name in planned for file in self._files(name)]

    def has_gpu(self) -> bool:
        """Whether this machine has an NVIDIA device, judged without the cost of importing torch."""
        hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
        return not hidden and any(Path("/dev").glob("nvidia[0-9]*"))

    def require_dvc_folder(self) -> None:
        """dvc.yaml finds the results folder by `dataset.name` alone."""
        with plain_errors():
            if self.results != Path("results", self.params.dataset.name):
                raise InputError(PARAMS, "dataset.name: DVC needs it beside your own pulses")

    def prepare(self) -> None:
        """Write each job's spec, the index, and for DVC a list of what each stage should hold."""
        jobs = self.jobs
        files = {spec_of(path): json.dumps(jobs.spec(job)) for path, job in jobs.by_output.items()}
        files[self.work / "logs/publish.json"] = json.dumps(self._publishing)
        for stage in STAGES:
            names = sorted(job.output.name for job in self._stage(stage))
            files[self.work / "sources" / f"{stage}.txt"] = "".join(f"{n}\n" for n in names)
        files[self.work / "sources/report.txt"] = f"{digest(self._publishing)}\n"
        rows, headings = self._index(), ["run", *self.params.sweep, "stage", *ABOUT, "artifact"]
        with plain_errors():
            for path, text in files.items():
                if not path.is_file() or path.read_bytes() != text.encode():
                    write_text(path, text)
            columns = {key: np.array([row.get(key) for row in rows], object) for key in headings}
            write_columns(columns, self.work / "index.csv")

    def _index(self) -> list[dict[str, Any]]:
        """A row for each artifact in each run. Run 0 is the unswept one."""
        rows = []
        for publication in self.publications.values():
            unswept = [job for job in publication.tables if "runs" not in job.inputs]
            runs = [({}, unswept), *((values, [job]) for values, job in publication.swept)]
            rows += [
                {"run": run, **values, "stage": job.stage, **job.about, "artifact": str(job.output)}
                for run, (values, last) in enumerate(runs)
                for job in behind(last)
            ]
        return rows

    def _stage(self, stage: str) -> list[Job]:
        return [job for job in self.jobs.by_output.values() if job.stage == stage]

    def _files(self, name: str) -> list[str]:
        return [file for files in self.publications[name].tables.values() for file in files]

    def _settings(self, name: str, source: str) -> dict[str, Any]:
        """Those behind one set of tables, as the report lists them."""
        params, sections = self.params, {*TABLE_SETS[name].sections}
        if params.dataset.recorded:
            sections -= {"simulation", "grid"}
        if self.publications[name].swept:
            sections.add("sweep")
        settings = params.model_dump(mode="json", include=sections)
        if "methods" in sections:
            for method in methods_of(params, source):
                entry = settings["methods"].get(method.name) or {}
                terms = {key: entry[key] for key in ("trains", "evaluation") if entry.get(key)}
                settings["methods"][method.name] = {"class": method.path} | terms | method.settings
        return settings


def _outputs(jobs: Iterable[Job]) -> list[str]:
    return [str(job.output) for job in jobs]
