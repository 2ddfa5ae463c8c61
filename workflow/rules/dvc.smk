# The targets behind dvc.yaml, and `prune`. None has an output, so each runs whenever asked for.


rule sources:
    """DVC's first stage. Starting a run lists what each stage should hold, in work/sources/."""
    localrule: True
    params:
        check=lambda _: plan.require_dvc_folder(),
    shell:
        "mkdir -p {RESULTS:q}/sei/figures {RESULTS:q}/fusion/figures"


# DVC's other stages. Each builds its artifacts, and lists them in a current.txt beside them.
for stage in ("simulate", "features", "train", "evaluate", "fusion", "studies"):

    rule:
        name:
            "study_artifacts" if stage == "studies" else stage
        input:
            plan.artifacts(stage) if stage != "studies" or plan.params.studies else [],
        localrule: True
        params:
            folder=WORK / stage,
            listing=WORK / f"sources/{stage}.txt",
        shell:
            "mkdir -p {params.folder:q} && cp {params.listing:q} {params.folder:q}/current.txt"


rule prune:
    """Delete the artifacts that today's parameters do not name."""
    localrule: True
    shell:
        "{sys.executable:q} -m pulseprint.workflow.prune {WORK:q}"
