"""wav2vec 2.0 and its relatives as recognisers and verifiers, plain or encrypted."""
