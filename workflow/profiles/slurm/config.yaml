# snakemake all --profile workflow/profiles/slurm --configfile workflow/presets/paper.yaml
# Each rule states its own memory and time. Add slurm_account and slurm_partition under
# default-resources if your cluster has no defaults.
executor: slurm
jobs: 100
latency-wait: 30
retries: 1                  # training resumes from its checkpoint
default-resources:
  mem_mb: 2000
  runtime: 20
set-resources:              # on a cluster with no GPUs, set both to 0
  train_network:
    gpu: 1
  test_network:
    gpu: 1
