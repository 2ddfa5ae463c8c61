# `snakemake --cores 8 all` runs both papers on params.yaml. See docs/architecture.md.

from pulseprint.workflow.plan import Plan

plan = Plan.load(config, workflow.overwrite_configfiles)


include: "workflow/rules/job.smk"
include: "workflow/rules/identification.smk"
include: "workflow/rules/fusion.smk"
include: "workflow/rules/targets.smk"


rule all:
    """Every table and figure of both papers, and the report."""
    default_target: True
    input:
        plan.tables("all"),
    log:
        plan.work / "logs/all.log",
    localrule: True
    params:
        spec=plan.work / "logs/all.json",
    shell:
        PUBLISH
