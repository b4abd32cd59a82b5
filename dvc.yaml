# DVC versions what Snakemake makes. Snakemake alone decides what to run: see docs/sharing.md.
# Name a stage, as in `dvc repro study@demo`. Without one, DVC takes all three in turn.
stages:
  study:
    foreach:
      demo: {report: reports/demo}
      mini: {report: reports/mini/report.html} # git keeps the rest of that folder
      paper: {report: reports/paper}
    do:
      cmd: leakbench run --config config/${key}.yaml
      always_changed: true
      params:
        - config/${key}.yaml:
      outs:
        - data/${key}: {persist: true}
        - ${item.report}: {persist: true}

metrics:
  - reports/demo/metrics.json
  - reports/mini/metrics.json
  - reports/paper/metrics.json

plots:
  - reports/demo/figures
  - reports/mini/figures
  - reports/paper/figures
