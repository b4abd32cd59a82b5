# The field's schemes side by side, on mini's data. The jobs that it has in common with mini run once.
extends: mini
description: >-
  Six speech schemes and six template schemes on an excerpt of LibriSpeech (Panayotov, Chen, Povey
  and Khudanpur; CC BY 4.0), with wav2vec 2.0 Base. The templates protect its speaker embeddings.
positive_control: true

speech:
  n_keys: [9]
  schemes:
    mcadams: {hides: speaker, keeps: words}
    pitch: {hides: speaker, keeps: words}
    speed: {hides: speaker, keeps: words}
    spectral-inversion: {hides: [words, speaker]} # a scrambler, not a disguise
    orthogonal: {hides: [words, speaker]}
    resynthesis: {scheme: "../examples/resynthesis.py:Resynthesis", hides: speaker, keeps: words}
  semi_informed: {unaligned: false, seeds: 1, never_repeating: false}
  sweep: null

templates:
  gaussian: null
  mnist: null
  speakers: null
  keys: 3
  schemes:
    biohash: {}
    iom-grp: {}
    iom-urp: {}
    mlp-hash: {}
    polyprotect: {}
    stca: {}
