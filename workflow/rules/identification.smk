# The identification half. Memory and minutes suit the `paper` preset.

CELL = "{case}" if plan.params.dataset.recorded else "{case}_{snr}dB"
GPUS = int(plan.has_gpu())


rule shard:
    """Simulate every emitter's pulses in one case at one SNR."""
    output:
        WORK / "simulate/{case}_{snr}dB.{digest}.h5",
    log:
        LOGS / "simulate/{case}_{snr}dB.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB


rule ingest:
    """Find the pulses in a manifest's recordings, or read a set of cut windows."""
    output:
        WORK / "simulate/recorded.{digest}.h5",
    log:
        LOGS / "simulate/recorded.{digest}.log",
    resources:
        mem_mb=8000,
        runtime=60,
    shell:
        JOB


rule describe:
    """One method's features for one shard."""
    input:
        shard=plan.inputs("shard"),
    output:
        WORK / f"features/{{method}}_{CELL}.{{digest}}.h5",
    log:
        LOGS / f"features/{{method}}_{CELL}.{{digest}}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB


rule train_method:
    """One method's model, for one cell or for `all`."""
    input:
        shards=plan.inputs("shards"),
    output:
        WORK / "train/{method}_{cell}.{digest}.h5",
    log:
        LOGS / "train/{method}_{cell}.{digest}.log",
    wildcard_constraints:
        method=plan.methods(gpu=False),
    resources:
        mem_mb=3000,
        runtime=60,
    shell:
        JOB


rule train_network:
    """The same, for a method that can use a GPU."""
    input:
        shards=plan.inputs("shards"),
    output:
        WORK / "train/{method}_{cell}.{digest}.h5",
    log:
        LOGS / "train/{method}_{cell}.{digest}.log",
    wildcard_constraints:
        method=plan.methods(gpu=True),
    priority: 1
    resources:
        mem_mb=4000,
        runtime=120,
        gpu=GPUS,
    shell:
        JOB


rule test_method:
    """One method's votes on the test pulses of one cell."""
    input:
        shards=plan.inputs("shards"),
        model=plan.inputs("model"),
    output:
        WORK / f"evaluate/{{method}}_{CELL}.{{digest}}.h5",
    log:
        LOGS / f"evaluate/{{method}}_{CELL}.{{digest}}.log",
    wildcard_constraints:
        method=plan.methods(gpu=False),
    resources:
        mem_mb=3000,
        runtime=20,
    shell:
        JOB


rule test_network:
    """The same, for a method that can use a GPU."""
    input:
        shards=plan.inputs("shards"),
        model=plan.inputs("model"),
    output:
        WORK / f"evaluate/{{method}}_{CELL}.{{digest}}.h5",
    log:
        LOGS / f"evaluate/{{method}}_{CELL}.{{digest}}.log",
    wildcard_constraints:
        method=plan.methods(gpu=True),
    resources:
        mem_mb=4000,
        runtime=20,
        gpu=GPUS,
    shell:
        JOB


rule test_ceiling:
    """The votes of a matched filter that knows each clean pulse."""
    input:
        shard=plan.inputs("shard"),
    output:
        WORK / "evaluate/ceiling_{case}_{snr}dB.{digest}.h5",
    log:
        LOGS / "evaluate/ceiling_{case}_{snr}dB.{digest}.log",
    resources:
        mem_mb=3000,
        runtime=20,
    shell:
        JOB


rule accuracy_tables:
    """Accuracy, confusion and learning curves, from every cell of one run."""
    input:
        votes=plan.inputs("votes"),
        models=plan.inputs("models"),
    output:
        WORK / "evaluate/tables.{digest}.zip",
    log:
        LOGS / "evaluate/tables.{digest}.log",
    resources:
        mem_mb=3000,
        runtime=20,
    shell:
        JOB


rule fingerprint_table:
    """What tells the emitters apart."""
    input:
        shard=plan.inputs("shard"),
    output:
        WORK / "evaluate/fingerprints.{digest}.zip",
    log:
        LOGS / "evaluate/fingerprints.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB


rule device_tables:
    """The spurs of the simulator's DDS, and the products of its amplifiers and mixer."""
    output:
        WORK / "evaluate/devices.{digest}.zip",
    log:
        LOGS / "evaluate/devices.{digest}.log",
    resources:
        mem_mb=2000,
        runtime=20,
    shell:
        JOB
