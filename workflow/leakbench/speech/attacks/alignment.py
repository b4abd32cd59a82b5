"""The small-budget attacker's preprocessing: give every class of blocks a like orientation.

A class is the blocks that share a matrix. Turning each to its own principal axes removes most of
the variation between keys, which a network would otherwise need hundreds of hours to learn to
ignore. It yields no key: the axes are rough, and their signs stay unknown.
"""

import numpy as np
from scipy.fft import dct

from leakbench.speech.cipher import rotate


def align(blocks: np.ndarray, stride: int, n_keys: int) -> np.ndarray:
    """Map each class's principal axes to the DCT basis, near which those of speech lie."""
    size = blocks.shape[1]
    basis = dct(np.eye(size), norm="ortho", axis=0)
    lengths = np.linalg.norm(blocks, axis=1, keepdims=True)
    if not 0 < 2 * n_keys <= len(blocks):  # a lone block is its own first axis
        return (lengths * basis[0]).astype(np.float32)
    directions = blocks / (lengths + 1e-12)
    classes = [directions[r::n_keys].astype(np.float64) for r in range(n_keys)]
    axes = np.array([np.linalg.eigh(rows.T @ rows)[1][:, ::-1] for rows in classes])
    # Sign each axis so that it correlates with the class before as that basis vector would.
    shared = np.sum(basis[:, stride:] * basis[:, : size - stride], 1) + 1e-9
    for r in range(1, n_keys):
        before, after = classes[r - 1] @ axes[r - 1], classes[r] @ axes[r]
        axes[r] *= np.where(np.sum(before[: len(after)] * after, 0) * shared < 0, -1, 1)
    return rotate(blocks, axes @ basis)
