"""Keys from matched pairs, by orthogonal Procrustes: known plaintext, and the server's kernels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from leakbench.errors import InputError
from leakbench.speech.keys import Key, check_geometry

_MOST_BLOCKS = 1 << 16  # of known plaintext; more would add time and no accuracy
_MOST_KEYS = 1024
_MISMATCH = 0.1  # relative error beyond which two things are not rotations of each other


def polar(matrices: np.ndarray) -> np.ndarray:
    """The nearest matrices with orthonormal rows or columns."""
    u, _, vt = np.linalg.svd(matrices, full_matrices=False)
    return u @ vt


def procrustes(source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """The orthogonal (..., M, M) matrices K that bring `source @ K` closest to `target`."""
    return polar(source.mT @ target)


def is_normalised(blocks: np.ndarray) -> bool:
    """Whether the plaintext had unit variance, which an orthogonal key does not hide."""
    return abs(float(np.einsum("im,im->i", blocks, blocks).mean()) / blocks.shape[1] - 1) < 0.1


def key_from_plaintext(
    blocks: np.ndarray, plaintext: np.ndarray, stride: int, n_keys: int | None = None
) -> Key:
    """The key of (L, M) encrypted blocks whose opening samples are known, at any gain and offset.

    Each matrix needs M known blocks that are not digital silence. The gain is taken as positive.
    """
    blocks, plaintext = np.asarray(blocks), np.asarray(plaintext)
    if blocks.ndim != 2 or plaintext.ndim != 1:
        raise InputError("Give the ciphertext as (blocks, M) and the plaintext as mono samples.")
    size = blocks.shape[1]
    check_geometry(size, stride)
    # The last block may be padded, and then matches no plaintext.
    count = min(len(blocks) - 1, (len(plaintext) - size) // stride + 1, _MOST_BLOCKS)
    needed = max(size * (n_keys or 1), 4)
    if count < needed:
        raise InputError(
            f"The known plaintext covers {max(count, 0)} blocks, and the key needs {needed}. "
            f"Give at least {(needed - 1) * stride + size} samples."
        )
    cipher = blocks[:count].astype(np.float64)
    known = sliding_window_view(plaintext, size)[::stride][:count].astype(np.float64)
    if not (np.isfinite(cipher).all() and np.isfinite(known).all()):
        raise InputError("The samples hold NaN or infinite values. Export them again.")
    plain, noise = _at_cipher_level(known, cipher)
    for n in [n_keys] if n_keys else range(1, min(count // size, _MOST_KEYS) + 1):
        source, target = (
            np.pad(rows, ((0, -count % n), (0, 0))).reshape(-1, n, size).swapaxes(0, 1)
            for rows in (plain, cipher)
        )
        matrices = procrustes(source, target)
        error = np.linalg.norm(source @ matrices - target) / np.sqrt(cipher.size)
        if error < min(4 * noise, _MISMATCH * plain.std()):
            if np.linalg.svd(source, compute_uv=False).min() < 10 * noise:
                break
            return Key(matrices, stride, is_normalised(blocks), estimated=True)
    raise InputError(
        "The known plaintext does not fix the key. It must be the opening of this recording, "
        f"with {size} blocks for each matrix that stand above silence and noise. "
        "Check the block size and stride, or give more of it."
    )


def _at_cipher_level(known: np.ndarray, cipher: np.ndarray) -> tuple[np.ndarray, float]:
    """The known blocks at the client's gain and offset, and the noise in one encrypted sample.

    Any key keeps each block's energy, which is linear in gain², gain × offset and offset².
    """
    if np.ptp(known) == 0:
        raise InputError("The known plaintext is silent. Give a longer part of the recording.")
    known = (known - known.mean()) / known.std()
    energy = np.square(cipher).sum(1)
    terms = np.stack([np.square(known).sum(1), 2 * known.sum(1), np.ones(len(known))], 1)
    square, product, _ = np.linalg.lstsq(terms, energy)[0]
    if square <= 0:
        raise InputError("The known plaintext is not the opening of this recording. Check both.")
    plain = (square * known + product) / np.sqrt(square)
    noise = np.std(np.linalg.norm(plain, axis=1) - np.sqrt(energy))
    return plain, float(max(noise, 1e-7 * np.sqrt(np.square(cipher).mean())))


def key_from_kernels(encrypted_kernels: np.ndarray, public_kernel: np.ndarray, stride: int) -> Key:
    """The key, from the server's (N, M, C) kernels KₙᵀE and the public checkpoint's (M, C) E."""
    encrypted, public = np.asarray(encrypted_kernels, float), np.asarray(public_kernel, float)
    if encrypted.ndim != 3 or encrypted.shape[1:] != public.shape:
        raise InputError(
            f"Encrypted kernels of shape {encrypted.shape} cannot come from a kernel of shape "
            f"{public.shape}. Name the checkpoint that was encrypted."
        )
    check_geometry(len(public), stride)
    if np.linalg.matrix_rank(public, rtol=1e-6) < len(public):
        raise InputError("The kernel has rank below the block size, so it does not fix the key.")
    matrices = procrustes(public.T, encrypted.mT)
    if np.linalg.norm(matrices.mT @ public - encrypted) > _MISMATCH * np.linalg.norm(encrypted):
        raise InputError(
            "The encrypted kernels are not rotations of this model's kernel. "
            "Name the checkpoint that was encrypted."
        )
    return Key(matrices, stride, estimated=True)


def relative_keys(encrypted_kernels: np.ndarray, stride: int) -> Key:
    """The matrices K₀ᵀKₙ, which need no public kernel.

    Undoing them leaves every block encrypted with K₀, so that N is 1.
    """
    return key_from_kernels(encrypted_kernels, encrypted_kernels[0], stride)
