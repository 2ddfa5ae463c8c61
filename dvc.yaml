# `dvc repro` runs the Snakefile's stages one by one, and versions what they leave in work/.
# Snakemake alone decides which jobs rerun, on the cores of profiles/default/config.yaml.
stages:
  sources:  # DVC cannot see installed code or a manifest's recordings; these lists carry their digests
    cmd: snakemake sources --quiet all
    always_changed: true
    outs:
      - results/${dataset.name}/work/sources: {persist: true}
  simulate:
    cmd: snakemake simulate
    params: [seed, dataset, grid, simulation]
    deps:
      - results/${dataset.name}/work/sources/simulate.txt
    outs:
      - results/${dataset.name}/work/simulate: {persist: true}
  features:
    cmd: snakemake features
    params: [methods]
    deps:
      - results/${dataset.name}/work/sources/features.txt
      - results/${dataset.name}/work/simulate/current.txt
    outs:
      - results/${dataset.name}/work/features: {persist: true}
  train:
    cmd: snakemake train
    params: [methods]
    deps:
      - results/${dataset.name}/work/sources/train.txt
      - results/${dataset.name}/work/simulate/current.txt
      - results/${dataset.name}/work/features/current.txt
    outs:
      - results/${dataset.name}/work/train: {persist: true}
  evaluate:
    cmd: snakemake evaluate
    params: [methods, evaluation]
    deps:
      - results/${dataset.name}/work/sources/evaluate.txt
      - results/${dataset.name}/work/features/current.txt
      - results/${dataset.name}/work/train/current.txt
    outs:
      - results/${dataset.name}/work/evaluate: {persist: true}
  fusion:
    cmd: snakemake fusion
    params: [fusion]
    deps:
      - results/${dataset.name}/work/sources/fusion.txt
    outs:
      - results/${dataset.name}/work/fusion: {persist: true}
  studies:  # runs them if `studies` is true, and otherwise keeps what `snakemake studies` has left
    cmd: snakemake study_artifacts
    params: [studies, emitter_studies, fusion_studies, joined, watch]
    deps:
      - results/${dataset.name}/work/sources/studies.txt
    outs:
      - results/${dataset.name}/work/studies: {persist: true}
  report:
    cmd: snakemake all
    params: [sweep, studies]
    deps:
      - results/${dataset.name}/work/sources/report.txt
      - results/${dataset.name}/work/evaluate/current.txt
      - results/${dataset.name}/work/fusion/current.txt
      - results/${dataset.name}/work/studies/current.txt
    outs:
      - results/${dataset.name}/sei: {cache: false, persist: true}
      - results/${dataset.name}/fusion: {cache: false, persist: true}
      - results/${dataset.name}/report.html: {cache: false, persist: true}
    metrics:
      - results/${dataset.name}/metrics.json: {cache: false, persist: true}

plots:
  - results/${dataset.name}/sei/figures
  - results/${dataset.name}/fusion/figures
  - results/${dataset.name}/sei/accuracy.csv:
      template: scatter
      title: Accuracy in each cell
      x: accuracy
      y: method
