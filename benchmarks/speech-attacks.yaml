# The figures of docs/speech-attacks.md: leakbench run --config benchmarks/speech-attacks.yaml
speech:
  evaluation: {librispeech: test-clean, ids: ../config/lists/mini-test-clean.txt}
  training:
    - {librispeech: dev-clean, ids: ../config/lists/mini-dev-clean.txt}
    - {librispeech: train-clean-5, ids: ../config/lists/mini-train-clean-5.txt}
  schemes: {mcadams: {}, speed: {}, spectral-inversion: {}, time-reversal: {}}
  attacks: {restorer: {schemes: [mcadams]}}
  semi_informed: null
