# From artifacts to the files in results/, under plain names that your own rules can read.

STUDIES = ["emitter_studies", "fusion_studies"]
REPORTED = ["identification", "fusion"] + (STUDIES if plan.params.studies else [])
PUBLISH = "{sys.executable:q} -m pulseprint.workflow.publish {LOGS:q}/publish.json {params.name}"


def if_outdated(name):
    """A checkout can swap published files, so their checksums in provenance.json decide."""
    return ancient(plan.clock) if name in plan.current else plan.clock


rule sweep_tables:
    """One table from each run of the sweep, stacked, and summarised over the seeds."""
    input:
        runs=plan.inputs("runs"),
    output:
        WORK / "{stage}/sweep.{digest}.zip",
    log:
        LOGS / "{stage}/sweep.{digest}.log",
    wildcard_constraints:
        stage=r"\w+",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB


for name in plan.publications:

    rule:
        name:
            f"publish_{name}"
        input:
            bundles=plan.bundles(name),
            clock=if_outdated(name),
        output:
            plan.published(name),
        log:
            LOGS / f"publish_{name}.log",
        localrule: True
        params:
            name=name,
        shell:
            PUBLISH + LOGGED


rule report:
    """The page, its figures and the LaTeX table. It shows the studies too, if they are current."""
    input:
        tables=plan.published(*REPORTED),
        clock=if_outdated("report"),
    output:
        RESULTS / "report.html",
        RESULTS / "metrics.json",
        update(RESULTS / "provenance.json"),
        [RESULTS / "sei/accuracy.tex"] if "identification" in plan.publications else [],
    log:
        LOGS / "report.log",
    localrule: True
    params:
        name="report",
    shell:
        PUBLISH + LOGGED


rule studies:
    """The studies' tables, and the report drawn again with them."""
    input:
        plan.bundles(*STUDIES),
        plan.published(*STUDIES),
    log:
        LOGS / "studies.log",
    localrule: True
    params:
        name="report",
    shell:
        PUBLISH + LOGGED


rule sweep:
    """The sweep's tables alone."""
    input:
        [table for table in plan.published(*plan.publications) if table.endswith("sweep.csv")],


# The tables decide which figures and curves there are, so those are written along with the report
# and the studies. These two rules let one be asked for by name.
rule figure:
    input:
        report=RESULTS / "report.html",
        studies=lambda w: plan.published(*STUDIES) if w.figure.startswith("study_") else [],
    output:
        RESULTS / "{half,sei|fusion}/figures/{figure,[^/]+}.{format,png|pdf}",
    log:
        LOGS / "figures/{half}/{figure}.{format}.log",
    localrule: True
    params:
        name="report",
    shell:
        PUBLISH + LOGGED


rule study_curve:
    input:
        RESULTS / "{half}/studies.csv",
    output:
        RESULTS / "{half,sei|fusion}/studies/{curve,[^/]+}.csv",
    log:
        LOGS / "curves/{half}/{curve}.log",
    localrule: True
    params:
        name=lambda w: "emitter_studies" if w.half == "sei" else "fusion_studies",
    shell:
        PUBLISH + LOGGED
