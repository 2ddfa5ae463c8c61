"""The jobs of the fusion Monte Carlo and of the studies."""

from collections.abc import Mapping
from typing import Any

from pulseprint.experiments.emitter_studies import registry as emitter_studies
from pulseprint.experiments.fusion_studies import registry as fusion_studies
from pulseprint.experiments.joined import registry as joined
from pulseprint.files.settings import Settings
from pulseprint.workflow.jobs import Job, Jobs
from pulseprint.workflow.settings import Params

STUDY_SECTIONS = {
    "emitter_studies": (emitter_studies, "sei"),
    "fusion_studies": (fusion_studies, "fusion"),
    "joined": (joined, "fusion"),
}
"""For each section of params.yaml, its registry, and the half of results/ that it writes to."""


def _call(function: str, settings: Settings) -> tuple[dict[str, Any], list[str]]:
    """What a stage needs to call `function` with `settings`: arguments, and code."""
    schema = f"{type(settings).__module__}:{type(settings).__name__}"
    arguments = {
        "function": function,
        "schema": schema,
        "settings": settings.model_dump(mode="json"),
    }
    return arguments, [function, schema]


def _experiment(
    jobs: Jobs, stage: str, module: str, settings: Settings, prefix: str, models: Mapping[str, Job]
) -> Job:
    arguments, code = _call(f"{module}:run", settings)
    arguments |= {"model_names": [*models], "prefix": prefix}
    name = f"{module.rpartition('.')[2]}.zip"
    return jobs.add(stage, name, "experiment", arguments, {"models": [*models.values()]}, code)


def fusion_tables(jobs: Jobs, params: Params) -> list[Job]:
    """The paper's Monte Carlo, and one small scene for the report's map."""
    scene = type(params.fusion_studies)(seed=params.fusion.seed)
    return [
        _experiment(jobs, "fusion", module, settings, "fusion/", {})
        for module, settings in (
            ("pulseprint.experiments.ships.monte_carlo", params.fusion),
            ("pulseprint.experiments.fusion_studies.example", scene),
        )
    ]


def study_tables(jobs: Jobs, params: Params) -> list[Job]:
    studies = []
    for section, (registry, half) in STUDY_SECTIONS.items():
        settings, models = getattr(params, section), {}
        for name, module in getattr(registry, "MODELS", {}).items():
            arguments, code = _call(f"{module}:fit", settings)
            arguments |= {"name": name}
            models[name] = jobs.add("studies", f"{name}.h5", "study_model", arguments, code=code)
        for name, module in registry.STUDIES.items():
            needed = {each: models[each] for each in getattr(registry, "NEEDS", {}).get(name, ())}
            prefix = f"{half}/studies/{name}_"
            studies.append(_experiment(jobs, "studies", module, settings, prefix, needed))
    return [jobs.add("studies", "tables.zip", "study_tables", {}, {"studies": studies})]
