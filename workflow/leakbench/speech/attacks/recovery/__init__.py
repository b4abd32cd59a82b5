"""Recovery of the key and the recording from ciphertext alone."""
