"""Overlapping-block encryption: block i is multiplied by matrix i mod N."""

import secrets
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.audio import MAX_SAMPLES
from leakbench.errors import InputError
from leakbench.speech.keys import Key, key_check

_VARIANCE_FLOOR = 1e-7  # the value in the feature extractor of transformers
_CHUNK = 1 << 18  # samples handled at once, so that they stay in the cache


@dataclass(frozen=True, eq=False)
class Ciphertext:
    """The encrypted blocks, and what `decrypt` needs to restore length and level."""

    blocks: np.ndarray  # (blocks, M), float32; the last is zero-padded if samples were left over
    stride: int
    length: int
    offset: float = 0.0
    scale: float = 1.0
    salt: str = field(default_factory=lambda: secrets.token_hex(16))
    check: str = ""  # of the key; bare blocks have none

    def is_under_other_key(self, fingerprint: str) -> bool:
        return bool(self.check) and self.check != key_check(fingerprint, self.salt)

    def check_key(self, key: Key) -> None:
        """A recovered key passes: it never equals the true one to the last bit."""
        if not key.estimated and self.is_under_other_key(key.fingerprint):
            raise InputError("The ciphertext was made with another key. Give the key that made it.")

    @property
    def whole_blocks(self) -> np.ndarray:
        """The blocks that a convolution sees: all but a padded last one."""
        return self.blocks[: (self.length - self.blocks.shape[1]) // self.stride + 1]


def block_count(length: int, block_size: int, stride: int) -> int:
    """The number of blocks that cover `length` samples, the padded one included."""
    return -(-(length - block_size) // stride) + 1


def level(waveform: np.ndarray) -> tuple[float, float]:
    """The offset and scale that give zero mean and unit variance."""
    offset = float(waveform.mean(dtype=np.float64))
    chunks = (waveform[i : i + _CHUNK] for i in range(0, len(waveform), _CHUNK))
    energy = sum(float(np.square(chunk - offset).sum()) for chunk in chunks)
    return offset, float(np.sqrt(energy / len(waveform) + _VARIANCE_FLOOR))


def normalised(waveform: np.ndarray) -> np.ndarray:
    offset, scale = level(waveform)
    return ((waveform - offset) / scale).astype(np.float32, copy=False)


def rotate(blocks: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Multiply row i of (L, M) blocks by matrix i mod N of (N, M, M'), giving (L, M') float32."""
    n, size, width = matrices.shape
    result = np.empty((len(blocks), width), np.float32)
    step = max(_CHUNK // (size * n), 1) * n
    for start in range(0, len(blocks), step):
        part = blocks[start : start + step].astype(np.float64)
        whole = len(part) // n * n
        classes = part[:whole].reshape(-1, n, size).swapaxes(0, 1)
        result[start : start + whole].reshape(-1, n, width)[:] = (classes @ matrices).swapaxes(0, 1)
        rest = part[whole:, None] @ matrices[: len(part) - whole]
        result[start + whole : start + len(part)] = rest[:, 0]
    return result


def join_blocks(blocks: np.ndarray, stride: int) -> np.ndarray:
    """The first block, then the last S samples of each other: the paper's time-scale adjustment.

    On plain blocks this gives back the waveform.
    """
    return np.concatenate([blocks[0, :-stride], blocks[:, -stride:].ravel()])


def encrypt(waveform: np.ndarray, key: Key) -> Ciphertext:
    """Encrypt a mono waveform of at least one block."""
    waveform = np.asarray(waveform)
    size, stride = key.block_size, key.stride
    if waveform.ndim != 1:
        raise InputError(f"A waveform has one dimension, not shape {waveform.shape}. Mix it down.")
    if len(waveform) < size:
        raise InputError(f"{len(waveform)} samples are too short: one block needs {size}.")
    count = block_count(len(waveform), size, stride)
    if count * size > MAX_SAMPLES:
        raise InputError(
            f"With block size {size} and stride {stride} the ciphertext would have "
            f"{count * size:,} samples, and the limit is {MAX_SAMPLES:,}. Split the recording, "
            "or use a key with a longer stride."
        )
    if not np.isfinite(waveform).all():
        raise InputError("The waveform holds NaN or infinite samples. Export it again.")
    offset, scale = level(waveform) if key.normalise else (0.0, 1.0)
    padded = np.zeros((count - 1) * stride + size)
    np.subtract(waveform, offset, out=padded[: len(waveform)], dtype=np.float64)
    blocks = rotate(sliding_window_view(padded, size)[::stride], key.matrices / scale)
    bare = Ciphertext(blocks, stride, len(waveform), offset, scale)
    return replace(bare, check=key_check(key.fingerprint, bare.salt))


def decrypt(ciphertext: Ciphertext, key: Key) -> np.ndarray:
    """Return the whole waveform at its original level, as float32."""
    if (ciphertext.blocks.shape[1], ciphertext.stride) != (key.block_size, key.stride):
        raise InputError("The ciphertext was made with another key, of another block or stride.")
    ciphertext.check_key(key)
    blocks = rotate(ciphertext.blocks, key.matrices.swapaxes(1, 2) * ciphertext.scale)
    waveform = join_blocks(blocks, key.stride)[: ciphertext.length]
    waveform += ciphertext.offset
    return waveform
