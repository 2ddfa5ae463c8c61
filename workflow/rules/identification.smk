# The identification half. Memory and minutes suit the `paper` preset.


rule shard:
    """Simulate one case at one SNR, or find the pulses in a manifest's recordings."""
    input:
        ancient(plan.inputs),
    output:
        plan.output("simulate"),
    log:
        LOG,
    resources:
        mem_mb=2000,
        runtime=20,
    params:
        spec=SPEC,
    shell:
        JOB


# One method's features for one shard.
use rule shard as describe with:
    output:
        plan.output("features"),
    resources:
        mem_mb=2000,
        runtime=20,


# One method's model, for one cell or for all.
use rule shard as train_method with:
    output:
        plan.output("train"),
    resources:
        mem_mb=3000,
        runtime=60,


# The same, for a method that can use a GPU.
use rule shard as train_network with:
    output:
        plan.output("train", gpu=True),
    priority: 1
    resources:
        mem_mb=4000,
        runtime=120,
        gpu=GPUS,


# One method's votes in one cell, the ceiling's, or the tables from all of them.
use rule shard as test_method with:
    output:
        plan.output("evaluate"),
    resources:
        mem_mb=3000,
        runtime=20,


# The same, for a method that can use a GPU.
use rule shard as test_network with:
    output:
        plan.output("evaluate", gpu=True),
    resources:
        mem_mb=4000,
        runtime=20,
        gpu=GPUS,
