# `snakemake all` runs both papers on params.yaml. Add rules of your own at the end: see
# docs/sweeps.md.

from pulseprint.workflow.plan import Plan

plan = Plan.load(config, workflow.configfiles)


include: "workflow/rules/common.smk"
include: "workflow/rules/identification.smk"
include: "workflow/rules/fusion.smk"
include: "workflow/rules/studies.smk"
include: "workflow/rules/publish.smk"
include: "workflow/rules/dvc.smk"


rule all:
    """Every table and figure of both papers, and the report."""
    default_target: True
    input:
        plan.bundles(*REPORTED),
        RESULTS / "report.html",
