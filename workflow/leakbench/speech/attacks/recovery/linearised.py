"""The prediction residual as a linear function of small changes to the rotations."""

import numpy as np
from scipy.linalg import solveh_banded

from leakbench.speech.attacks.recovery.excerpts import ORDER, by_class


def derivatives(
    samples: np.ndarray, filters: np.ndarray, generators: np.ndarray, n_keys: int, length: int
) -> tuple[np.ndarray, np.ndarray]:
    """How the residual moves when the hops of a class gain `hop @ generator`, for (G, S, S).

    Returns (N, residuals of the class, span × G) derivatives, and the (N, span × G) parameters
    that the columns stand for: a residual depends on `span` hops.
    """
    count, width, size = samples.shape
    span, kinds = -(-ORDER // size) + 1, len(generators)
    taps = np.zeros((count, span * size, size), np.float32)
    for s in range(size):
        stop = (span - 1) * size + s + 1
        taps[:, stop - ORDER - 1 : stop, s] = filters
    first = width - length - span + 1
    jacobian = np.empty((n_keys, count, length // n_keys, size, span, kinds), np.float32)
    for k in range(span):
        rows = by_class(samples[:, first + k : first + k + length].astype(np.float32), n_keys)
        moved = rows @ generators.transpose(1, 2, 0).reshape(size, -1).astype(np.float32)
        moved = moved.reshape(n_keys, count, -1, size, kinds)
        np.matmul(taps[:, None, k * size : (k + 1) * size].mT, moved, out=jacobian[..., k, :])
    classes = (first + np.arange(n_keys)[:, None] + np.arange(span)) % n_keys
    columns = (classes[..., None] * kinds + np.arange(kinds)).reshape(n_keys, -1)
    return jacobian.reshape(n_keys, -1, span * kinds), columns


def solve_ring(
    hessians: np.ndarray, slopes: np.ndarray, columns: np.ndarray, kinds: int
) -> np.ndarray:
    """Sum the normal equations of the classes and solve them for (N, G) parameters.

    The classes form a ring. Folding it in half makes the system banded.
    """
    n_keys = len(columns)
    folded = np.minimum(2 * np.arange(n_keys), 2 * np.arange(n_keys)[::-1] + 1)
    place = folded[columns // kinds] * kinds + columns % kinds
    below = place[..., None] - place[:, None]
    shape = (int(below.max()) + 1, n_keys * kinds)
    cells = (below * shape[1] + place[:, None])[below >= 0]
    bands = np.bincount(cells, hessians[below >= 0], shape[0] * shape[1]).reshape(shape)
    bands[0] = bands[0] * (1 + 1e-4) + 1e-9 * bands[0].max()  # covers float32 rounding
    total = np.bincount(place.ravel(), slopes.ravel())
    return solveh_banded(bands, total, lower=True).reshape(n_keys, kinds)[folded]
