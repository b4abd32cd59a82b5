"""The small-budget attacker's preprocessing: give every class of blocks a like orientation.

A class is the blocks that share a matrix. Turning each to its own principal axes removes most of
the variation between keys, which a network would otherwise need hundreds of hours to learn to
ignore. It rests on the statistics of speech, and yields no key: only the first few axes are right.
"""

import numpy as np
from scipy import sparse
from scipy.fft import dct
from scipy.linalg import toeplitz
from scipy.sparse.linalg import eigsh

from leakbench.speech.cipher import rotate

_ROUNDS = 6
_SMOOTHNESS = 0.9  # the correlation of neighbouring samples in the usual first-order model


def _principal_axes(blocks: np.ndarray, n_keys: int) -> tuple[np.ndarray, np.ndarray]:
    """Each class's (N, M, M) axes, the strongest first, and the blocks whitened along them.

    Tyler's estimator finds the typical spectrum, which falls steadily and so sets the axes apart.
    In a plain covariance, a few fricatives would outweigh it at high frequencies.
    """
    whitened = blocks
    for _ in range(_ROUNDS):
        scaled = blocks / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-12)
        classes = (scaled[r::n_keys].astype(np.float64) for r in range(n_keys))
        powers, axes = (a[..., ::-1] for a in np.linalg.eigh([rows.T @ rows for rows in classes]))
        powers = powers / (powers[:, :1] + 1e-30)
        whitened = rotate(blocks, axes / np.sqrt(powers.clip(1e-9))[:, None])
    return axes, whitened / (np.linalg.norm(whitened, axis=1, keepdims=True) + 1e-12)


def _usual_steps(basis: np.ndarray, stride: int) -> np.ndarray:
    """How each coefficient of a block of speech correlates with each of the next block's."""
    size = len(basis)
    covariance = toeplitz(_SMOOTHNESS ** np.arange(size + stride))
    basis = basis / np.sqrt(np.diag(basis @ covariance[:size, :size] @ basis.T))[:, None]
    return basis @ covariance[:size, stride:] @ basis.T


def _signs(whitened: np.ndarray, n_keys: int, usual: np.ndarray) -> np.ndarray:
    """(N, M) signs of the axes, under which each class follows the one before as speech does."""
    steps = [usual * (whitened[r:-1:n_keys].T @ whitened[r + 1 :: n_keys]) for r in range(n_keys)]
    ring = np.roll(np.arange(n_keys), -1), np.arange(n_keys + 1)
    votes = sparse.bsr_array((np.array(steps, float), *ring))
    votes = votes + votes.T - sparse.diags_array(2 * votes.diagonal() - 1)
    leading = eigsh(votes, 1, which="LA", v0=np.ones(votes.shape[0]), rng=0)[1]
    return np.where(leading < 0, -1, 1).reshape(n_keys, -1)


def align(blocks: np.ndarray, stride: int, n_keys: int) -> np.ndarray:
    """Map each class's principal axes to the DCT basis, near which those of speech lie."""
    basis = dct(np.eye(blocks.shape[1]), norm="ortho", axis=0)
    if not 0 < 2 * n_keys <= len(blocks):  # a lone block is its own first axis
        return (np.linalg.norm(blocks, axis=1, keepdims=True) * basis[0]).astype(np.float32)
    axes, whitened = _principal_axes(blocks, n_keys)
    signs = _signs(whitened, n_keys, _usual_steps(basis, stride))
    return rotate(blocks, axes * signs[:, None] @ basis)


def overlap_add(blocks: np.ndarray, stride: int) -> np.ndarray:
    """Join blocks that only roughly agree, fading each into the next."""
    count, size = blocks.shape
    signal, weights = np.zeros((2, (count - 1) * stride + size), np.float32)
    for place, weight in enumerate(np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2):
        signal[place::stride][:count] += weight * blocks[:, place]
        weights[place::stride][:count] += weight
    return signal / weights
