"""Whether blocks are plain audio, judged without the truth."""

import numpy as np

from leakbench.speech.attacks.recovery.excerpts import block_pairs, energy, levelled
from leakbench.speech.cipher import rotate
from leakbench.speech.keys import Key


def is_audio(pairs: np.ndarray, stride: int, tolerance: float) -> bool:
    """Whether (P, 2M) neighbouring blocks are cut out of one waveform.

    In a waveform, the covariance of two samples depends only on their distance. The part that
    does not, relative to the correlation that does, is near 0 for plain blocks and about 1 or
    more for rotated ones.
    """
    size = pairs.shape[1] // 2
    pairs = levelled(pairs, float(np.median(energy(pairs))))
    covariance = pairs.T @ pairs
    times = np.concatenate([np.arange(size), np.arange(size) + stride])
    apart = ~np.eye(2 * size, dtype=bool)
    lags, values = np.abs(times[:, None] - times)[apart], covariance[apart]
    expected = (np.bincount(lags, values) / np.maximum(np.bincount(lags), 1))[lags]
    uneven = energy(values - expected) + 2 * size * covariance.diagonal().var()
    chance = min(25 / len(pairs), 0.2)
    return bool(uneven < (tolerance + chance) * energy(expected))


def key_fits(blocks: np.ndarray, key: Key) -> bool:
    """Whether the key turns (L, M) encrypted blocks into audio. Any key fits digital silence."""
    if blocks.ndim != 2 or blocks.shape[1] != key.block_size:
        return False
    pairs, _ = block_pairs([rotate(blocks, key.matrices.mT)], 1 << 14)
    return not len(pairs) or is_audio(pairs, key.stride, 0.05)
