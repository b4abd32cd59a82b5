# The `templates:` block of ../paper.yaml: all test images, finer sweeps and longer training.
gaussian:
  samples: 5000
  sweep_samples: 2000
  background: 200000
  curves: {sparsities: [5, 15, 30, 100, 150, 250, 353], ambiguization: [25, 50, 100]}
  reenrolment: {counts: [2, 4, 8]}
  attacks:
    pseudo-inverse: {experiments: [single, curves, reenrolment, links]}
    ridge: {}
    descent-linear: {}
    descent-threshold: {}
    cnn: {experiments: [single, curves], options: {steps: 60000, further_steps: 30000}}
    bayes: {experiments: [single, reenrolment], options: {steps: 0, chains: 0}}

mnist:
  samples: 10000
  sweep_samples: 1000
  judge_steps: 6000
  curves: {sparsities: [5, 15, 30, 100, 150, 300, 523], ambiguization: [25, 50, 100]}
  reenrolment: {counts: [2, 4, 8]}
  defence_ambiguization: [50, 100, 200, 300]
  attacks:
    pseudo-inverse: {experiments: [single, curves, reenrolment, links]}
    ridge: {}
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
