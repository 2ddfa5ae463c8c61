# The fusion half, and the studies of both halves.


# The fusion paper's Monte Carlo, or the example scene.
use rule shard as monte_carlo with:
    output:
        plan.output("fusion"),
    resources:
        mem_mb=2000,
        runtime=20,


# One study, a model that studies share, or the tables from all of them.
use rule shard as study with:
    output:
        plan.output("studies"),
    resources:
        mem_mb=3000,
        runtime=120,
