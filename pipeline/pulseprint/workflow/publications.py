"""The four sets of tables that the workflow publishes, each with its sweep."""

from collections.abc import Callable
from typing import Any, NamedTuple

from pulseprint.workflow.emitter_jobs import emitter_tables
from pulseprint.workflow.experiment_jobs import (
    emitter_study_tables,
    fusion_study_tables,
    fusion_tables,
)
from pulseprint.workflow.jobs import Job, Jobs
from pulseprint.workflow.settings import Params
from pulseprint.workflow.sweeps import check_sweep, runs

STUDY_ROW = ("study", "setting", "method", "metric")


class TableSet(NamedTuple):
    """`plan` adds the jobs for given parameters, of which `sections` are those that matter.

    A sweep stacks the first table that it returns, in which `labels` name a row and `score` is
    the result, as `<sweep>.csv`.
    """

    plan: Callable[[Jobs, Params, str, bool], dict[Job, list[str]]]
    sections: tuple[str, ...]
    labels: tuple[str, ...]
    score: str
    sweep: str


TABLE_SETS = {
    "identification": TableSet(
        emitter_tables,
        ("seed", "dataset", "grid", "simulation", "methods", "evaluation"),
        ("method", "case", "snr_db"),
        "accuracy",
        "sei/sweep",
    ),
    "fusion": TableSet(
        fusion_tables,
        ("fusion",),
        ("scenario", "classifier", "features"),
        "accuracy",
        "fusion/sweep",
    ),
    "emitter_studies": TableSet(
        emitter_study_tables, ("emitter_studies",), STUDY_ROW, "value", "sei/studies_sweep"
    ),
    "fusion_studies": TableSet(
        fusion_study_tables,
        ("fusion_studies", "joined", "watch"),
        STUDY_ROW,
        "value",
        "fusion/studies_sweep",
    ),
}


class Publication(NamedTuple):
    """`tables` has the jobs whose bundles are published, each with the files that it is sure to
    hold. `swept` has each run of the sweep: its values, and the job that ends it."""

    tables: dict[Job, list[str]]
    swept: list[tuple[dict[str, Any], Job]]


def plan_publications(jobs: Jobs, data: Any, params: Params, source: str) -> dict[str, Publication]:
    """Those that are not left out. `params` is `data`, validated."""
    planned = {name: kind.plan(jobs, params, source, False) for name, kind in TABLE_SETS.items()}
    planned = {name: tables for name, tables in planned.items() if tables}
    check_sweep(
        params.sweep, [each for name in planned for each in TABLE_SETS[name].sections], source
    )
    publications = {}
    for name, tables in planned.items():
        kind, (first, (table, *_)) = TABLE_SETS[name], next(iter(tables.items()))
        sweep = {k: v for k, v in params.sweep.items() if k.partition(".")[0] in kind.sections}
        swept = [
            (run.values, job)
            for run in runs(data, sweep, params, source)
            for job in [*kind.plan(jobs, run.params, run.source, True)][:1]
        ]
        if swept:
            arguments = {
                "keys": [*sweep],
                "values": [[*values.values()] for values, _ in swept],
                "table": table,
                "labels": kind.labels,
                "score": kind.score,
                "stem": kind.sweep,
            }
            inputs = {"runs": [job for _, job in swept]}
            stacked = jobs.add(first.stage, "sweep.zip", "sweep_tables", arguments, inputs)
            tables[stacked] = [f"{kind.sweep}.csv", f"{kind.sweep}_summary.csv"]
        publications[name] = Publication(tables, swept)
    return publications
