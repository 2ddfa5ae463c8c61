# Snakemake reads this in every run, including those of `make` and `dvc repro`.
cores: all                  # the one place that sets them; --cores overrides it
rerun-incomplete: true      # a killed job leaves no artifact, so it is safe to start it again
resources:
  gpu: 1                    # jobs take turns on this machine's GPU; --resources gpu=N lets N share it

# Every job that ends leaves a timer that wakes the scheduler again and again. Over hundreds of
# jobs that would cost most of a core, so each waking is made rare and cheap.
scheduler: greedy
scheduler-subsample: 32
max-jobs-per-timespan: 200/2s
