"""What the M − S samples shared by neighbouring blocks give away."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.speech.attacks.procrustes import procrustes
from leakbench.speech.attacks.recovery.excerpts import by_class, energy, levelled, spread


def hop_bases(frames: np.ndarray, n_keys: int, stride: int, noisy: bool) -> np.ndarray:
    """(N, M, S) bases that take each block to its first S samples, up to a rotation per class.

    The shared samples put a null space in each class of block pairs. What it leaves of the first
    block is the hop.
    """
    size = frames.shape[2]
    if stride == size:
        return np.tile(np.eye(size), (n_keys, 1, 1))
    if not noisy:
        frames = frames[spread(len(frames), 40 * size * n_keys // frames.shape[1] + 40)]
    pairs = by_class(np.concatenate([frames[:, :-1], frames[:, 1:]], 2), n_keys)
    if not noisy:  # rounding errors grow with the level, and added noise does not
        pairs = levelled(pairs)
    null = np.linalg.eigh(pairs.mT @ pairs)[1][:, :size, : size - stride]
    return np.linalg.svd(null)[0][:, :, size - stride :]


def fit_matrices(frames: np.ndarray, samples: np.ndarray, n_keys: int, stride: int) -> np.ndarray:
    """The (N, M, M) key that takes (F, T) samples to their (F, W, M) encrypted frames."""
    plain = sliding_window_view(samples, frames.shape[2], axis=1)[:, ::stride]
    return procrustes(by_class(plain, n_keys), by_class(frames[:, : plain.shape[1]], n_keys))


def overlap_mean(blocks: np.ndarray, stride: int) -> np.ndarray:
    """(..., L, M) plain blocks as (..., T) samples, each the mean of its copies."""
    *batch, count, size = blocks.shape
    length = (count - 1) * stride + size
    total = np.zeros((*batch, length), blocks.dtype)
    copies = np.zeros(length, np.float32)
    for m in range(size):
        total[..., m : m + count * stride : stride] += blocks[..., m]
        copies[m : m + count * stride : stride] += 1
    total /= copies
    return total


def disagreement(blocks: np.ndarray, stride: int) -> tuple[float, bool]:
    """The share of noise in (F, W, M) decrypted blocks, from how the copies of a sample differ.

    Also whether it grows with the signal, which points to a wrong key and not to added noise.
    """
    tails, heads = blocks[:, :-1, stride:], blocks[:, 1:, :-stride]
    power, errors = (energy(tails) + energy(heads)).sum(1), energy(tails - heads).sum(1)
    quiet, _, loud = np.array_split(errors[np.argsort(power)], 3)
    return float(errors.sum() / power.sum()), bool(loud.mean() > 5 * quiet.mean())
