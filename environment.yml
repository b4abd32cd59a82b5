name: leakbench
channels: [conda-forge, nodefaults]
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - torchaudio=2.10
  - pip
  - pip:
      - -e .[dvc,slurm,dev]
variables:
  SNAKEMAKE_PROFILE: workflow/profiles/local
