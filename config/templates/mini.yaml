# The `templates:` block of ../mini.yaml. docs/templates.md explains every key.
gaussian:
  samples: 1000
  sweep_samples: 300
  background: 40000
  curves: {sparsities: [15, 150, 353]} # 353 of 529 is the highest rate, log2(3) bits
  reenrolment: {counts: [2, 4, 8], ambiguization: [100]}
  attacks:
    pseudo-inverse: {experiments: [single, curves, reenrolment, links]}
    ridge: {}
    descent-linear: {}
    descent-threshold: {}
    cnn: {experiments: [single, curves], options: {steps: 5000, further_steps: 1200}}
    bayes: {experiments: [single, reenrolment], options: {steps: 0, chains: 0}}

mnist:
  samples: 2000
  sweep_samples: 400
  judge_steps: 2500
  curves: {sparsities: [15, 150, 523]}
  attacks:
    pseudo-inverse: {experiments: [single, curves, reenrolment, links]}
    ridge: {}
    descent-linear: {}
    descent-threshold: {}
    generative: {}
    cnn: {experiments: [single, curves], options: {steps: 8000, further_steps: 1500}}
    regression: {experiments: [single, defence]}
    mlp: {experiments: [single, defence], options: {further_steps: 800}}
    mixture: {experiments: [defence, decoy-pairs]}
    separator: {experiments: [decoys]}
    bayes:
      experiments: [single, reenrolment, links, defence, decoy-pairs]
      options: {steps: 3500, chains: 12, components: 2400, refined: 32, copies: 2}

speakers:
  samples: 1000
  sweep_samples: 1000
  attacks:
    pseudo-inverse: {experiments: [single, defence]}
    regression: {experiments: [single, defence]}
    mixture: {experiments: [single, defence], options: {components: 1, rank: 64}}
    separator: {experiments: [decoys], options: {components: 1, rank: 64}}
