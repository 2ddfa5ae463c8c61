# Targets other than `all`. None has an output, so each runs whenever it is asked for.


rule studies:
    """The experiments that go beyond the papers."""
    input:
        plan.tables("studies"),
    log:
        plan.work / "logs/studies.log",
    localrule: True
    params:
        spec=plan.work / "logs/studies.json",
    shell:
        PUBLISH


rule prune:
    """Delete the artifacts that today's parameters do not name."""
    localrule: True
    params:
        work=plan.work,
    shell:
        "{sys.executable:q} -m pulseprint.workflow.prune {params.work:q}"


rule sources:
    """DVC's first stage. Starting a run lists what each stage should hold, in work/sources/."""
    localrule: True
    params:
        check=lambda _: plan.require_dvc_folder(),
    shell:
        "true"


# DVC's other stages. Each builds its artifacts, and lists them in a current.txt beside them.
for stage in ("simulate", "features", "train", "evaluate", "fusion"):

    rule:
        name:
            stage
        input:
            plan.artifacts(stage),
        localrule: True
        params:
            folder=plan.work / stage,
            listing=plan.work / f"sources/{stage}.txt",
        shell:
            "mkdir -p {params.folder:q} && cp {params.listing:q} {params.folder:q}/current.txt"
