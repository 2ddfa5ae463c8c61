# The fusion half.


rule monte_carlo:
    """The fusion paper's Table IV, and its Figures 4 to 9."""
    output:
        WORK / "fusion/monte_carlo.{digest}.zip",
    log:
        LOGS / "fusion/monte_carlo.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB


rule example_scene:
    """One small scene, for the report's map."""
    output:
        WORK / "fusion/example.{digest}.zip",
    log:
        LOGS / "fusion/example.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB
