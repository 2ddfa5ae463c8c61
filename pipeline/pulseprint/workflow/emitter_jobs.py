"""The jobs of the identification half: shards, features, models, votes and tables."""

from pathlib import Path
from typing import Any, NamedTuple

from pulseprint.experiments.emitters.splits import with_splits
from pulseprint.pulses.manifest import read_manifest
from pulseprint.simulation.lab.settings import Case
from pulseprint.workflow.jobs import Job, Jobs
from pulseprint.workflow.methods import CEILING, ChosenMethod
from pulseprint.workflow.settings import Params

RECORDED = "recorded"


class Cell(NamedTuple):
    """`shards` ends with the cell's own, after that of the constant mode."""

    case: str
    snr_db: float | None
    shards: tuple[Job, ...]
    inside: list[str] | None = None

    @property
    def name(self) -> str:
        return cell_name(self.case, self.snr_db)


def cell_name(case: str, snr_db: float | None) -> str:
    return case if snr_db is None else f"{case}_{snr_db:g}dB"


def _simulated_cells(jobs: Jobs, params: Params) -> list[Cell]:
    simulation = params.simulation.model_dump(mode="json")

    def shard(case: Case, snr_db: float) -> Job:
        arguments = {"simulation": simulation, "case": case, "snr_db": snr_db, "seed": params.seed}
        return jobs.add("simulate", f"{cell_name(case, snr_db)}.h5", "simulate", arguments)

    return [
        Cell(
            case,
            snr_db,
            tuple(dict.fromkeys([shard("constant", snr_db), shard(case, snr_db)])),
            params.simulation.modes.inside(case),
        )
        for case in params.grid.cases
        for snr_db in sorted(map(float, params.grid.snr_db))
    ]


def _recorded_cell(jobs: Jobs, params: Params) -> Cell:
    dataset = params.dataset
    entries = read_manifest(dataset.manifest)
    with_splits(entries, dataset.manifest, dataset.reference_mode, params.seed)  # to fail early
    files = [Path(dataset.manifest), *(file for entry in entries for file in entry.files)]
    arguments = {"dataset": dataset.model_dump(exclude={"name"}), "seed": params.seed}
    shard = jobs.add("simulate", f"{RECORDED}.h5", "ingest", arguments, files=files)
    return Cell(RECORDED, None, (shard,))


class _MethodJobs:
    """One method's jobs. Asking for one twice gives the same job."""

    def __init__(self, jobs: Jobs, method: ChosenMethod, params: Params, cells: list[Cell]) -> None:
        self.jobs, self.method, self.params = jobs, method, params
        shards = sorted({s for cell in cells for s in cell.shards}, key=lambda s: s.output)
        self.shards = {
            shard: self._features(shard) if method.features else shard for shard in shards
        }
        self.shared_model = []
        if method.trains == "once":
            self.shared_model = [self._add("train", "all", {"shards": [*self.shards.values()]})]

    def _add(self, stage: str, name: str, inputs: dict[str, list[Job]], **more: Any) -> Job:
        method = self.method
        arguments = {"method": method.path, "settings": method.settings, **more}
        return self.jobs.add(
            stage, f"{method.name}_{name}.h5", stage, arguments, inputs, [method.path], method.files
        )

    def _features(self, shard: Job) -> Job:
        return self._add("features", shard.output.stem.rpartition(".")[0], {"shard": [shard]})

    def votes(self, cell: Cell) -> Job:
        shards, model = [self.shards[shard] for shard in cell.shards], self.shared_model
        if self.method.trains == "per_cell":
            model = [self._add("train", cell.name, {"shards": shards})]
        return self._add(
            "evaluate",
            cell.name,
            {"shards": shards, "model": model},
            evaluation=self.params.evaluation.model_dump(),
            seed=self.params.seed,
        )


def _ceiling(jobs: Jobs, cell: Cell) -> Job:
    shard = cell.shards[-1]
    arguments = {key: shard.arguments[key] for key in ("simulation", "case")}
    name = f"{CEILING}_{cell.name}.h5"
    return jobs.add("evaluate", name, "ceiling", arguments, {"shard": [shard]})


def emitter_tables(jobs: Jobs, params: Params, methods: list[ChosenMethod]) -> list[Job]:
    """Adds every job of this half, and returns those whose tables are published."""
    recorded = bool(params.dataset.manifest)
    cells = [_recorded_cell(jobs, params)] if recorded else _simulated_cells(jobs, params)
    tested: list[tuple[str, Cell, Job]] = []
    published = []
    for method in methods:
        own = _MethodJobs(jobs, method, params, cells)
        tested += [(method.name, cell, own.votes(cell)) for cell in cells]
        if method.name == "fingerprint":
            clearest = {"shard": [own.shards[cells[-1].shards[0]]]}
            published += [
                jobs.add("evaluate", "fingerprints.zip", "fingerprint_table", {}, clearest)
            ]
    if not recorded:
        tested += [(CEILING, cell, _ceiling(jobs, cell)) for cell in cells]

    models: dict[Job, int] = {}
    rows = []
    for name, cell, job in tested:
        model = next(iter(job.inputs.get("model", ())), None)
        index = models.setdefault(model, len(models)) if model else None
        key = {"method": name, "case": cell.case, "snr_db": cell.snr_db}
        rows.append(key | {"inside": cell.inside, "model": index})
    inputs = {"votes": [job for *_, job in tested], "models": [*models]}
    return [
        jobs.add("evaluate", "tables.zip", "emitter_tables", {"cells": rows}, inputs),
        *published,
    ]
