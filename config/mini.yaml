# Real results on a laptop. README.md in this folder explains each key.
extends: null
description: >-
  An excerpt of LibriSpeech (Panayotov, Chen, Povey and Khudanpur; CC BY 4.0) with wav2vec 2.0 Base,
  and MNIST (LeCun, Cortes and Burges). The semi-informed attackers train for minutes, not on the
  paper's 460 hours. Ours makes up for that by aligning the classes of blocks.
seed: 0
positive_control: false

speech:
  evaluation: {librispeech: test-clean, ids: lists/mini-test-clean.txt}
  training:
    - {librispeech: dev-clean, ids: lists/mini-dev-clean.txt}
    - {librispeech: train-clean-5, ids: lists/mini-train-clean-5.txt}
  n_keys: [1, 3, 5, 7, 9]
  equivalence_utterances: 10
  attacks: # the orthogonal scheme falls to key recovery, so it is spared the generic attacks
    simple-inverses: {spares: orthogonal}
    restorer: {spares: orthogonal}
    restore-own-key: {spares: orthogonal}
  schemes:
    mcadams: {}
  verifier:
    compare: true
    enrolment_count: 4
  semi_informed:
    unaligned: true
    start_steps: 400
    seeds: 3
    never_repeating: true
  validation: {speakers: 6, utterances: 18, checks: 3}
  sweep:
    utterances: 20
    n_keys: [1, 9, 16, 32, 64]
    seconds: [0.5, 1, 2, 4]
    noise_snr_db: [60, 40, 30, 20, 10, 0]
    plain_noise_snr_db: [30, 10, 0]

templates:
  gaussian:
    samples: 1000
    sweep_samples: 300
    background: 40000
    curves: {sparsities: [15, 150, 353]} # 353 of 529 is the highest rate, log2(3) bits
    reenrolment: {counts: [2, 4, 8], ambiguization: [100]}
    attacks:
      pseudo-inverse: {experiments: [single, curves, matrices, reenrolment, links]}
      ridge: {experiments: [single, matrices]}
      descent-linear: {}
      descent-threshold: {}
      cnn: {experiments: [single, curves], options: {steps: 1800, further_steps: 700}}
      regression: {}
      bayes: {experiments: [single, reenrolment], options: {steps: 0, chains: 0}}
  mnist:
    samples: 2000
    sweep_samples: 400
    judge_steps: 2500
    curves: {sparsities: [15, 150, 523]}
    attacks:
      pseudo-inverse: {experiments: [single, curves, matrices, reenrolment, links]}
      ridge: {experiments: [single, matrices]}
      descent-linear: {}
      descent-threshold: {}
      generative: {}
      cnn: {experiments: [single, curves], options: {steps: 4500, further_steps: 1400}}
      regression: {experiments: [single, defence]}
      mlp: {experiments: [single, defence], options: {further_steps: 800}}
      mixture: {experiments: [defence, decoy-pairs]}
      separator: {experiments: [decoys]}
      bayes:
        experiments: [single, reenrolment, links, defence, decoy-pairs]
        options: {steps: 3500, chains: 8, components: 2400, refined: 32, copies: 2}
  speakers:
    samples: 1000
    sweep_samples: 1000
    attacks:
      pseudo-inverse: {experiments: [single, defence]}
      regression: {experiments: [single, defence]}
      mixture: {experiments: [single, defence], options: {components: 1, rank: 64}}
      separator: {experiments: [decoys], options: {components: 1, rank: 64}}
