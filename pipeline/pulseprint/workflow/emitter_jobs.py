"""The jobs of the identification half: shards, features, models, votes and tables."""

from pathlib import Path
from typing import Any, NamedTuple

from pulseprint.experiments.emitters.arrays import window_of
from pulseprint.experiments.emitters.splits import with_splits
from pulseprint.identification.registry import AFTER_FEATURES
from pulseprint.pulses.manifest import read_manifest
from pulseprint.simulation.lab.settings import Case, SimulationSettings
from pulseprint.workflow.experiment_jobs import experiment
from pulseprint.workflow.jobs import Job, Jobs
from pulseprint.workflow.methods import CEILING, ChosenMethod, chosen_methods
from pulseprint.workflow.settings import Params

RECORDED = "recorded"


class Cell(NamedTuple):
    """`shards` ends with the cell's own, after that of the constant mode."""

    case: str
    snr_db: float | None
    shards: tuple[Job, ...]
    inside: list[str] | None = None


def cell_name(case: str, snr_db: float | None) -> str:
    return case if snr_db is None else f"{case}_{snr_db:g}dB"


def _simulated_cells(jobs: Jobs, params: Params, simulation: SimulationSettings) -> list[Cell]:
    shared = {"simulation": simulation.model_dump(mode="json"), "seed": params.seed}

    def shard(case: Case, snr_db: float) -> Job:
        cell: dict[str, Any] = {"case": case, "snr_db": snr_db}
        return jobs.add("simulate", f"{cell_name(**cell)}.h5", "simulate", shared | cell, **cell)

    return [
        Cell(
            case,
            snr_db,
            tuple(dict.fromkeys([shard("constant", snr_db), shard(case, snr_db)])),
            simulation.modes.inside(case),
        )
        for case in params.grid.cases
        for snr_db in sorted(map(float, params.grid.snr_db))
    ]


def _recorded_cell(jobs: Jobs, params: Params) -> Cell:
    dataset, seed = params.dataset, params.seed
    if dataset.arrays:
        files, seed = [Path(dataset.arrays.path)], 0  # nothing is drawn, so all seeds share it
    else:
        entries = read_manifest(dataset.manifest)
        with_splits(entries, dataset.manifest, dataset.reference_mode, seed)  # to fail early
        files = [Path(dataset.manifest), *(file for entry in entries for file in entry.files)]
    arguments = {"dataset": dataset.model_dump(mode="json", exclude={"name"}), "seed": seed}
    shard = jobs.add("simulate", f"{RECORDED}.h5", "ingest", arguments, files=files, case=RECORDED)
    return Cell(RECORDED, None, (shard,))


class _MethodJobs:
    """One method's jobs."""

    def __init__(self, jobs: Jobs, method: ChosenMethod, seed: int, cells: list[Cell]) -> None:
        self.jobs, self.method, self.seed = jobs, method, seed
        shards = sorted({s for cell in cells for s in cell.shards}, key=lambda s: s.output)
        self.shards = {
            shard: self._features(shard) if method.features else shard for shard in shards
        }
        self.shared_model = []
        if method.trains == "once":
            self.shared_model = [self._train([*self.shards.values()], "all", None)]

    def _add(
        self,
        stage: str,
        method: ChosenMethod,
        inputs: dict[str, list[Job]],
        case: str,
        snr_db: float | None,
        **more: Any,
    ) -> Job:
        return self.jobs.add(
            stage,
            f"{method.name}_{cell_name(case, snr_db)}.h5",
            stage,
            method.arguments(self.seed) | more,
            inputs,
            [method.path],
            method.files,
            method=method.name,
            case=case,
            snr_db=snr_db,
            gpu=method.gpu,
        )

    def _features(self, shard: Job) -> Job:
        """All the entries of a built-in method that describe pulses alike share one job."""
        method = self.method
        if method.builtin:
            settings = {k: v for k, v in method.settings.items() if k not in AFTER_FEATURES}
            method = method._replace(name=method.builtin, settings=settings)
        cell = shard.about["case"], shard.about.get("snr_db")
        return self._add("features", method, {"shard": [shard]}, *cell)

    def _train(self, shards: list[Job], case: str, snr_db: float | None) -> Job:
        inputs = {"shards": shards}
        return self._add("train", self.method, inputs, case, snr_db, features=self.method.features)

    def votes(self, cell: Cell) -> Job:
        shards, model = [self.shards[shard] for shard in cell.shards], self.shared_model
        if self.method.trains == "per_cell":
            model = [self._train(shards, cell.case, cell.snr_db)]
        return self._add(
            "evaluate",
            self.method,
            {"shards": shards, "model": model},
            cell.case,
            cell.snr_db,
            evaluation=self.method.evaluation.model_dump(),
            seed=self.seed,
        )


def _ceiling(jobs: Jobs, cell: Cell) -> Job:
    shard = cell.shards[-1]
    arguments = {key: shard.arguments[key] for key in ("simulation", "case")}
    name = f"{CEILING}_{cell_name(cell.case, cell.snr_db)}.h5"
    inputs = {"shard": [shard]}
    return jobs.add("evaluate", name, "ceiling", arguments, inputs, method=CEILING, **shard.about)


def _tables(jobs: Jobs, tested: list[tuple[Cell, Job]], grouped: bool) -> Job:
    models: dict[Job, int] = {}
    rows = []
    for cell, job in tested:
        model = next(iter(job.inputs.get("model", ())), None)
        index = models.setdefault(model, len(models)) if model else None
        key = {"method": job.about["method"], "case": cell.case, "snr_db": cell.snr_db}
        rows.append(key | {"inside": cell.inside, "model": index})
    inputs = {"votes": [job for _, job in tested], "models": [*models]}
    arguments = {"cells": rows, "grouped": grouped}
    return jobs.add("evaluate", "tables.zip", "emitter_tables", arguments, inputs)


def methods_of(params: Params, source: str) -> list[ChosenMethod]:
    """The methods, set to the length of the data set's windows."""
    if params.dataset.recorded or not params.simulation:
        return chosen_methods(params, source, window_of(params.dataset))
    return chosen_methods(params, source, params.simulation.receiver.samples)


def emitter_tables(jobs: Jobs, params: Params, source: str, swept: bool) -> dict[Job, list[str]]:
    """Adds every job of this half, and returns those whose tables are published, with their names.

    A `swept` run gives its accuracy alone.
    """
    if params.methods is None:
        return {}
    simulation = None if params.dataset.recorded else params.simulation
    methods = methods_of(params, source)
    if simulation:
        cells = _simulated_cells(jobs, params, simulation)
    else:
        cells = [_recorded_cell(jobs, params)]
    tested: list[tuple[Cell, Job]] = []
    others = {}
    for method in methods:
        own = _MethodJobs(jobs, method, params.seed, cells)
        tested += [(cell, own.votes(cell)) for cell in cells]
        if method.name == "fingerprint" and not swept:
            clearest = {"shard": [own.shards[cells[-1].shards[0]]]}
            job = jobs.add("evaluate", "fingerprints.zip", "fingerprint_table", {}, clearest)
            others[job] = ["sei/fingerprints.csv"]
    if simulation:
        tested += [(cell, _ceiling(jobs, cell)) for cell in cells]
    if simulation and not swept:
        function = "pulseprint.experiments.emitters.devices:run"
        job = experiment(jobs, "evaluate", "devices", function, simulation, "sei/")
        others[job] = ["sei/dds_spurs.csv", "sei/nonlinearity.csv"]
    grouped = bool(params.dataset.arrays and params.dataset.arrays.groups)
    names = ["accuracy", "confusion", "learning_curves", *["accuracy_by_group"] * grouped]
    return {_tables(jobs, tested, grouped): [f"sei/{name}.csv" for name in names]} | others
