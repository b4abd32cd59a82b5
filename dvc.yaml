# DVC versions what Snakemake makes. Snakemake alone decides what to run: see docs/sharing.md.
# Longer studies have no stage, since DVC would run every stage and want every stage pulled.
# `dvc add` versions them.
stages:
  study:
    foreach: [demo]
    do:
      cmd: leakbench run --config config/${item}.yaml
      always_changed: true
      outs:
        - data/${item}: {persist: true}
        - reports/${item}: {persist: true}

# Not in the stage, or dvc.lock would hold a copy of every path and option.
params:
  - config/demo.yaml
  - config/mini.yaml
  - config/survey.yaml
  - config/paper.yaml

metrics:
  - reports/demo/metrics.json
  - reports/mini/metrics.json
  - reports/survey/metrics.json
  - reports/paper/metrics.json

plots:
  - reports/demo/figures
  - reports/mini/figures
  - reports/survey/figures
  - reports/paper/figures
