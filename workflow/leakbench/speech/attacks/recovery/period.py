"""The number of matrices N: the period at which the statistics of the blocks repeat."""

import numpy as np
from scipy.special import digamma

from leakbench.speech.attacks.recovery.excerpts import energy, levelled, spread

_NULL = 1e-12  # share of the energy that float32 rounding can leave in a null space


def exact_period(pairs: np.ndarray, positions: np.ndarray, stride: int, most: int) -> int | None:
    """The first period at which (P, 2M) block pairs have a null space of M − S dimensions."""
    size = pairs.shape[1] // 2
    for n in range(1, most + 1 if stride < size else 0):
        members = np.flatnonzero(positions % n == 0)
        if len(members) < size + stride + 2:
            break
        rows = levelled(pairs[members[spread(len(members), 16 * size)]])
        if np.linalg.eigvalsh(rows.T @ rows)[-size - stride - 1] < _NULL * len(rows):
            return n
    return None


def likely_period(rows: np.ndarray, positions: np.ndarray, most: int) -> int:
    """The shortest period that explains (P, D) rows as well as any, with a Gaussian per class."""
    width = rows.shape[1]
    rows = levelled(rows, float(np.median(energy(rows))))
    scores, margins = [], []
    for n in range(1, most + 1):
        classes = (positions % n).astype(np.uint16)
        sizes = np.bincount(classes, minlength=n)
        if (count := sizes.min()) < width + 3:
            break
        picks = (np.cumsum(sizes) - sizes)[:, None] + np.arange(count) * sizes[:, None] // count
        members = rows[np.argsort(classes, kind="stable")[picks[spread(n, 8)]]]
        covariance = members.mT @ members / count + 1e-12 * np.eye(width)
        # The log determinant of a sample covariance falls short by this much, on average.
        bias = -np.sum(digamma((count - np.arange(width)) / 2) + np.log(2 / count))
        scores.append(np.linalg.slogdet(covariance)[1].mean() + 2 * bias)
        margins.append(0.03 * width + bias)
    if not scores:
        return 1
    best = int(np.argmin(scores))
    limit = scores[best] + margins[best]
    return next(k + 1 for k in range(best + 1) if (best + 1) % (k + 1) == 0 and scores[k] <= limit)
