# What lies under every speech study. README.md in this folder has the other defaults.
speech:
  recogniser:
    model: facebook/wav2vec2-base-960h
    revision: 22aad52d435eb6dbaf354bdad9b0da84ce7d6156
  attacks:
    ignorant:
      function: leakbench.speech.attacks.ignorant:adjust_time_scale
      threat: ignorant
      schemes: [all]
    simple-inverses:
      function: leakbench.speech.attacks.inverses:SimpleInverses
      threat: semi-informed
      schemes: [all]
    restorer:
      function: leakbench.speech.attacks.restorer:Restorer
      threat: semi-informed
      schemes: [all]
    restore-own-key:
      function: leakbench.speech.attacks.semi_informed:restore_with_own_key
      threat: semi-informed
      schemes: [all]
    # These are for the orthogonal scheme.
    ignorant-lowpass: {function: "leakbench.speech.attacks.lowpass:low_pass", threat: ignorant}
    key-recovery: {function: "leakbench.speech.attacks.ciphertext_only:recover_key"}
    known-plaintext:
      function: leakbench.speech.attacks.known_plaintext:known_plaintext
      threat: known-plaintext
    server: {function: "leakbench.speech.attacks.server:server", threat: server}
  shared_key: [ignorant, semi-informed, key-recovery]
