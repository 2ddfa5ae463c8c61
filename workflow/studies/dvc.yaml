# `dvc repro workflow/studies/dvc.yaml` runs the studies. A plain `dvc repro` leaves them out, and
# afterwards records the tables and the report that they have changed.
vars:
  - ../../params.yaml
stages:
  studies:
    wdir: ../..
    cmd: snakemake studies
    params: [emitter_studies, fusion_studies, joined]
    deps:
      - results/${dataset.name}/work/sources/studies.txt
    outs:
      - results/${dataset.name}/work/studies: {persist: true}
