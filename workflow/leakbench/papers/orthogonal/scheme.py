"""The paper's cipher as a scheme among others, with what it offers its attackers."""

from dataclasses import dataclass

import numpy as np

from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.cipher import encrypt, join_blocks, rotate
from leakbench.speech.keys import Key, generate_key
from leakbench.speech.models.sources import Geometry


@dataclass(frozen=True)
class Orthogonal:
    """Encrypts speech with several secret rotations (n_keys), for a recogniser in the cloud.

    Unless the key `repeats`, every block has a matrix of its own, and nothing can be restored.
    """

    NAME = "orthogonal"

    n_keys: int = 9
    repeats: bool = True
    client: Geometry = Geometry(10, 5, True, 16_000)  # noqa: RUF009

    def keygen(self, rng: np.random.Generator) -> Key:
        size, stride, normalise = self.client.block_size, self.client.stride, self.client.normalise
        return generate_key(
            self.n_keys if self.repeats else 1, size, stride, normalise=normalise, rng=rng
        )

    def protect(self, waveform: np.ndarray, rng: np.random.Generator, key: Key) -> np.ndarray:
        blocks = encrypt(waveform, key).whole_blocks
        if self.repeats:
            return blocks.ravel()
        # A fresh Haar matrix gives a block a uniform direction, at its own length.
        noise = rng.standard_normal(blocks.shape, np.float32)
        noise *= (np.linalg.norm(blocks, axis=1) / np.linalg.norm(noise, axis=1))[:, None]
        return noise.ravel()

    def restore(self, protected: np.ndarray, key: Key) -> np.ndarray:
        return join_blocks(rotate(self.intercept(protected).blocks, key.matrices.mT), key.stride)

    def intercept(self, protected: np.ndarray) -> Intercepted:
        return Intercepted(protected, self.client.block_size, self.client.stride)

    def aligned_speech(self, blocks: np.ndarray) -> np.ndarray:
        from leakbench.speech.attacks.alignment import align, overlap_add

        stride = self.client.stride
        return overlap_add(align(blocks, stride, self.n_keys * self.repeats), stride)

    def encrypted_kernels(self, key: Key, kernel: np.ndarray) -> np.ndarray:
        return (key.matrices.mT @ kernel).astype(np.float32)

    def key_error(self, key: Key, guess: Key) -> float | None:
        if guess.matrices.shape != key.matrices.shape:
            return None
        return float(min(np.abs(key.matrices - sign * guess.matrices).max() for sign in (1, -1)))
