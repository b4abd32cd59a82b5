# The published scale, for GPUs and clusters. It has not been run at this scale: see docs/cluster.md.
extends: null
description: >-
  The speech paper's corpora and model sizes: LibriSpeech with wav2vec 2.0 Large for recognition,
  and VoxCeleb1 with an x-vector on wav2vec 2.0 Base for verification.
paper_scale: true
seed: 0
positive_control: false

speech:
  # Large, with two 1024-unit layers. Its YAML is executable, and comes from SpeechBrain's makers.
  recogniser: {model: speechbrain/asr-wav2vec2-librispeech, revision: main, trusted: true}
  evaluation: {librispeech: test-clean}
  training:
    - {librispeech: train-clean-100}
    - {librispeech: train-clean-360}
  n_keys: [1, 3, 5, 7, 9]
  shards: 4
  equivalence_utterances: 100
  attacks: # the orthogonal scheme falls to key recovery, so it is spared the generic attacks
    simple-inverses: {spares: orthogonal}
    restorer: {spares: orthogonal}
    restore-own-key: {spares: orthogonal}
  verifier:
    backend: xvector
    front_end: {model: facebook/wav2vec2-base, revision: main}
    evaluation: {voxceleb: test}
    training: [{voxceleb: dev}]
    utterances: 20000
    xvector:
      layer: 12
      channels: [512, 512, 512, 512, 1500]
      kernels: [5, 3, 3, 1, 1]
      steps: 20000
      batch: 32
      seconds: 3
      rate: 0.005
      front_end_rate: 0.0001
  # The paper states the two rates, but no budget: this is about one pass over the 460 hours.
  semi_informed:
    recipe: paper
    front_end_rate: 0.0001
    back_end_rate: 0.005
    steps: 20000
    most_steps: 0
    batch: 6
    seeds: 3
    never_repeating: true
  validation: {speakers: 40, utterances: 400, checks: 10}
  sweep: {utterances: 200}

# All test images, finer sweeps and longer training.
templates:
  gaussian:
    samples: 5000
    sweep_samples: 2000
    background: 200000
    curves: {sparsities: [5, 15, 30, 100, 150, 250, 353], ambiguization: [25, 50, 100]}
    reenrolment: {counts: [2, 4, 8]}
    attacks:
      pseudo-inverse: {experiments: [single, curves, matrices, reenrolment, links]}
      ridge: {experiments: [single, matrices]}
      descent-linear: {}
      descent-threshold: {}
      cnn: {experiments: [single, curves], options: {steps: 60000, further_steps: 30000}}
      regression: {}
      bayes: {experiments: [single, reenrolment], options: {steps: 0, chains: 0}}
  mnist:
    samples: 10000
    sweep_samples: 1000
    judge_steps: 6000
    curves: {sparsities: [5, 15, 30, 100, 150, 300, 523], ambiguization: [25, 50, 100]}
    reenrolment: {counts: [2, 4, 8]}
    defence_ambiguization: [50, 100, 200, 300]
    attacks:
      pseudo-inverse: {experiments: [single, curves, matrices, reenrolment, links]}
      ridge: {experiments: [single, matrices]}
      descent-linear: {}
      descent-threshold: {}
      generative: {options: {steps: 30000, iterations: 200}}
      cnn: {experiments: [single, curves], options: {steps: 60000, further_steps: 30000}}
      regression: {experiments: [single, defence], options: {pairs: 58000}}
      mlp: {experiments: [single, defence], options: {steps: 40000, further_steps: 20000}}
      mixture: {experiments: [defence, decoy-pairs]}
      separator: {experiments: [decoys]}
      bayes:
        experiments: [single, reenrolment, links, defence, decoy-pairs]
        options: {steps: 40000, chains: 16, components: 2400, refined: 48, copies: 2}
  speakers:
    samples: 2000
    sweep_samples: 2000
    attacks:
      pseudo-inverse: {experiments: [single, defence]}
      regression: {experiments: [single, defence], options: {pairs: 100000}}
      mlp: {experiments: [single, defence], options: {steps: 20000, further_steps: 10000}}
      mixture: {experiments: [single, defence], options: {components: 16, rank: 64}}
      separator: {experiments: [decoys], options: {components: 16, rank: 64}}
