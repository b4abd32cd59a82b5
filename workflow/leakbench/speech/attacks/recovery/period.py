"""The number of matrices N: the period at which the statistics of the blocks repeat."""

import numpy as np
from scipy.special import digamma

from leakbench.speech.attacks.recovery.excerpts import Hopeless, energy, levelled, spread

_NULL = 1e-12  # share of the energy that float32 rounding can leave in a null space


def exact_period(pairs: np.ndarray, positions: np.ndarray, stride: int, most: int) -> int | None:
    """The first period at which (P, 2M) block pairs have a null space of M − S dimensions."""
    size = pairs.shape[1] // 2
    shared, rng = 0, np.random.default_rng(0)
    for n in range(1, most + 1 if stride < size else 0):
        members = np.flatnonzero(positions % n == 0)
        if len(members) < size + stride + 2:
            break
        # At random, because evenly spaced picks can all fall in one class of a longer period.
        rows = levelled(pairs[rng.choice(members, min(len(members), 16 * size), replace=False)])
        nulls = int(np.sum(np.linalg.eigvalsh(rows.T @ rows) < _NULL * len(rows)))
        if nulls >= size - stride:
            return n
        if len(rows) >= 4 * size:
            shared = max(shared, nulls)
    if shared:
        raise Hopeless(f"Neighbouring blocks share {shared} samples. Try stride {size - shared}.")
    return None


def likely_period(rows: np.ndarray, positions: np.ndarray, most: int) -> int:
    """The shortest period that explains (P, D) rows as well as any, with a Gaussian per class."""
    width = rows.shape[1]
    shuffled = np.random.default_rng(0).permutation(len(rows))
    rows, positions = levelled(rows, float(np.median(energy(rows))))[shuffled], positions[shuffled]
    counts, scores = [], []
    for n in range(1, most + 1):
        count = min(int(np.bincount(positions % n, minlength=n).min()), 12 * width)
        if count < width + 3:
            break
        # The log determinant of a sample covariance falls short by this much, on average.
        bias = -np.sum(digamma((count - np.arange(width)) / 2) + np.log(2 / count))
        counts.append(count)
        scores.append(_volumes(rows, positions, n, count, 6).mean() + 2 * bias)
    if not scores:
        return 1
    # That is N or a multiple. With equal counts, the bias is the same for all of its divisors.
    best = int(np.argmin(scores)) + 1
    volumes = {
        n: _volumes(rows, positions, n, counts[best - 1], 32)
        for n in range(1, best + 1)
        if best % n == 0
    }
    limit = volumes[best].mean() + 0.02 * width
    return next(n for n, v in volumes.items() if v.mean() - 4 * v.std() / len(v) ** 0.5 <= limit)


def _volumes(rows: np.ndarray, positions: np.ndarray, n: int, count: int, most: int) -> np.ndarray:
    """Log determinants of the covariance of up to `most` groups of `count` rows of one class."""
    classes = (positions % n).astype(np.uint16)
    sizes = np.bincount(classes)
    starts = ((np.cumsum(sizes) - sizes)[:, None] + np.arange(sizes.min() // count) * count).ravel()
    picks = starts[spread(len(starts), most), None] + np.arange(count)
    members = rows[np.argsort(classes, kind="stable")[picks]]
    return np.linalg.slogdet(members.mT @ members / count + 1e-12 * np.eye(rows.shape[1]))[1]
