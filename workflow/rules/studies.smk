# The experiments that go beyond the papers. The long jobs go first, so that no core idles at the end.


rule train_for_studies:
    """One method's model of one population of emitters."""
    output:
        WORK / "studies/{population}.{method}.{digest}.h5",
    log:
        LOGS / "studies/{population}.{method}.{digest}.log",
    priority: 2
    resources:
        mem_mb=3000,
        runtime=120,
    shell:
        JOB


rule emitter_study:
    """One study of one method."""
    input:
        models=plan.inputs("models"),
    output:
        WORK / "studies/{study}.{method}.{digest}.zip",
    log:
        LOGS / "studies/{study}.{method}.{digest}.log",
    resources:
        mem_mb=3000,
        runtime=120,
    shell:
        JOB


rule train_for_joined:
    """A model that the parts of the joined study share."""
    output:
        WORK / "studies/{model}.{digest}.h5",
    log:
        LOGS / "studies/{model}.{digest}.log",
    wildcard_constraints:
        model=r"\w+",
    priority: 3
    resources:
        mem_mb=3000,
        runtime=120,
    shell:
        JOB


rule joined_part:
    """A share of the joined study's scenes."""
    input:
        models=plan.inputs("models"),
    output:
        WORK / "studies/{study}-{part}.{digest}.h5",
    log:
        LOGS / "studies/{study}-{part}.{digest}.log",
    wildcard_constraints:
        study=r"\w+",
        part=r"\d+",
    priority: 2
    resources:
        mem_mb=3000,
        runtime=120,
    shell:
        JOB


rule fusion_study:
    """One fusion study, or the joined study from its parts."""
    input:
        parts=plan.inputs("parts"),
    output:
        WORK / "studies/{study}.{digest}.zip",
    log:
        LOGS / "studies/{study}.{digest}.log",
    wildcard_constraints:
        study=r"(?!tables\.|sweep\.)\w+",
    priority: 1
    resources:
        mem_mb=3000,
        runtime=120,
    shell:
        JOB


rule study_tables:
    """The rows and curves of one half's studies."""
    input:
        studies=plan.inputs("studies"),
    output:
        WORK / "studies/tables.{digest}.zip",
    log:
        LOGS / "studies/tables.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB
