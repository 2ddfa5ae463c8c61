"""The jobs of the fusion Monte Carlo and of the studies.

As in the identification half, each function returns the jobs whose tables are published, with the
names of those tables.
"""

import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from pulseprint.experiments.emitter_studies import registry as emitter_studies
from pulseprint.experiments.emitter_studies.settings import EmitterStudySettings
from pulseprint.experiments.fusion_studies import registry as fusion_studies
from pulseprint.experiments.fusion_studies.settings import FusionStudySettings
from pulseprint.experiments.joined import registry as joined
from pulseprint.experiments.joined.settings import JoinedSettings, WatchSettings
from pulseprint.files.errors import InputError
from pulseprint.files.reading import did_you_mean, quoted
from pulseprint.files.settings import Settings
from pulseprint.identification.registry import METHODS
from pulseprint.workflow.jobs import Job, Jobs
from pulseprint.workflow.methods import ChosenMethod, chosen_methods
from pulseprint.workflow.settings import MethodEntry, Params

EXPERIMENTS = "pulseprint.experiments"
REAL_TRAFFIC = "ais/solent.csv"  # in the folder that PULSEPRINT_DATA names


def experiment(
    jobs: Jobs,
    stage: str,
    name: str,
    function: str,
    settings: Settings,
    prefix: str | None = None,
    *,
    models: Mapping[str, Job] | None = None,
    parts: Sequence[Job] = (),
    more: Sequence[Any] = (),
    method: ChosenMethod | None = None,
    files: Sequence[Path] = (),
) -> Job:
    """A job that calls `function`, as `pulseprint.stages.experiment` describes."""
    schema, models = f"{type(settings).__module__}:{type(settings).__name__}", models or {}
    arguments = {
        "function": function,
        "schema": schema,
        "settings": settings.model_dump(mode="json"),
        "model_names": [*models],
        "more": more,
        "entry": None,
        "prefix": prefix,
    }
    inputs = {"models": [*models.values()], "parts": parts}
    suffix, code = "h5" if prefix is None else "zip", [function, schema]
    if method is None:
        return jobs.add(stage, f"{name}.{suffix}", "experiment", arguments, inputs, code, files)
    arguments["entry"] = {"name": method.name} | method.arguments(settings.model_dump()["seed"])
    name, code = f"{name}.{method.name}.{suffix}", [*code, method.path]
    return jobs.add(
        stage, name, "experiment", arguments, inputs, code, method.files, method=method.name
    )


def fusion_tables(jobs: Jobs, params: Params, source: str, swept: bool) -> dict[Job, list[str]]:
    """The paper's Monte Carlo, and one small scene for the report."""
    if params.fusion is None:
        return {}
    function = f"{EXPERIMENTS}.ships.monte_carlo:run"
    monte_carlo = experiment(jobs, "fusion", "monte_carlo", function, params.fusion, "fusion/")
    tables = {monte_carlo: ["fusion/accuracy.csv", "fusion/curves.csv"]}
    if not swept:
        function = f"{EXPERIMENTS}.fusion_studies.example:run"
        scene = FusionStudySettings(seed=params.fusion.seed)
        example = experiment(jobs, "fusion", "example", function, scene, "fusion/")
        tables[example] = ["fusion/tracks.csv", "fusion/declarations.csv"]
    return tables


def emitter_study_tables(
    jobs: Jobs, params: Params, source: str, swept: bool
) -> dict[Job, list[str]]:
    """Each method has jobs of its own, so that adding one leaves the others' alone."""
    if params.methods is None or params.emitter_studies is None:
        return {}
    methods = _studied_methods(params, params.emitter_studies, source)
    settings = params.emitter_studies.model_copy(update={"methods": (), "relation_net": {}})
    fit = f"{EXPERIMENTS}.emitter_studies.training:fit"
    studies = []
    for study, module in emitter_studies.STUDIES.items():
        for method in methods:
            models = {
                name: experiment(jobs, "studies", name, fit, settings, more=[name], method=method)
                for name in emitter_studies.NEEDS[study]
            }
            call = f"{module}:run", settings, f"sei/studies/{study}_"
            studies.append(experiment(jobs, "studies", study, *call, models=models, method=method))
    return _gathered(jobs, studies, "sei/studies.csv")


def _studied_methods(
    params: Params, settings: EmitterStudySettings, source: str
) -> list[ChosenMethod]:
    """Those that the studies list, and then a user's own. All take the studies' seed."""
    given = {name: entry for name, entry in (params.methods or {}).items() if entry}
    entries = dict.fromkeys(METHODS, MethodEntry()) | given
    known = chosen_methods(
        params.model_copy(update={"methods": entries, "seed": settings.seed}), source
    )
    by_name = {method.name: method for method in known}
    for name, (path, keywords) in emitter_studies.own_methods(settings).items():
        by_name[name] = ChosenMethod(name, path, keywords, params.evaluation, "once", builtin=name)
    for name in set(settings.methods) - by_name.keys():
        cause = f"{quoted(name)} is not among the methods{did_you_mean(name, by_name)}"
        raise InputError(f"{source}: emitter_studies.methods", cause)
    names = [*settings.methods, *(method.name for method in known if method.studies)]
    return [by_name[name] for name in dict.fromkeys(names)]


def fusion_study_tables(
    jobs: Jobs, params: Params, source: str, swept: bool
) -> dict[Job, list[str]]:
    """The fusion studies, and those that join both halves."""
    studies: list[Job] = []
    if params.fusion and (settings := params.fusion_studies):
        studies += [
            experiment(jobs, "studies", name, f"{module}:run", settings, f"fusion/studies/{name}_")
            for name, module in fusion_studies.STUDIES.items()
        ]
    if params.fusion and params.methods is not None and params.joined:
        studies += _joined_studies(jobs, params.joined)
    if params.fusion and params.methods is not None and params.watch:
        studies.append(_watch_study(jobs, params.watch))
    return _gathered(jobs, studies, "fusion/studies.csv")


def _joined_studies(jobs: Jobs, settings: JoinedSettings) -> Iterator[Job]:
    """A long study runs in parts, side by side."""
    models = {
        name: experiment(jobs, "studies", name, f"{module}:fit", settings, more=[name])
        for name, module in joined.MODELS.items()
    }
    for study, module in joined.STUDIES.items():
        needed, count = {name: models[name] for name in joined.NEEDS[study]}, joined.PARTS[study]
        call = f"{module}:part", settings
        parts = [
            experiment(jobs, "studies", f"{study}-{at}", *call, models=needed, more=[at, count])
            for at in range(count)
        ]
        prefix = f"fusion/studies/{study}_"
        yield experiment(jobs, "studies", study, f"{module}:run", settings, prefix, parts=parts)


def _watch_study(jobs: Jobs, settings: WatchSettings) -> Job:
    """A job for each coast, and one more on real traffic where that is at hand."""
    coasts: list[list[Path]] = [[] for _ in range(settings.coasts)]
    if (data := os.environ.get("PULSEPRINT_DATA")) and Path(data, REAL_TRAFFIC).is_file():
        coasts.append([Path(data, REAL_TRAFFIC)])
    call = f"{EXPERIMENTS}.joined.watch:part", settings
    parts = [
        experiment(jobs, "studies", f"watch-{at}", *call, more=[at, *map(str, real)], files=real)
        for at, real in enumerate(coasts)
    ]
    function = f"{EXPERIMENTS}.joined.watch:run"
    return experiment(
        jobs, "studies", "watch", function, settings, "fusion/studies/watch_", parts=parts
    )


def _gathered(jobs: Jobs, studies: list[Job], table: str) -> dict[Job, list[str]]:
    if not studies:
        return {}
    return {jobs.add("studies", "tables.zip", "study_tables", {}, {"studies": studies}): [table]}
