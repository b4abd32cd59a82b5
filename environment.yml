name: leakbench
channels: [conda-forge]
dependencies:
  - python=3.12
  - pytorch-cpu=2.10
  - torchaudio=2.10
  - pip
