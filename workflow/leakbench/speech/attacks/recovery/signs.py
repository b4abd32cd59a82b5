"""Reflections, which no small step can reach: the sign of each cosine in each class of hops."""

import numpy as np
from scipy.fft import dct
from scipy.linalg import eigh
from scipy.optimize import linear_sum_assignment

from leakbench.speech.attacks.recovery.excerpts import ORDER, by_class, turn
from leakbench.speech.attacks.recovery.linearised import derivatives


def cosines(size: int) -> np.ndarray:
    """The DCT basis, one vector a row, lowest frequency first."""
    return dct(np.eye(size), norm="ortho", axis=0)


def principal_cosines(samples: np.ndarray) -> np.ndarray:
    """The principal axes of (F, W, S) hops, each in the row of the cosine that it resembles.

    Wrong solutions are reflections in these axes, because those leave the covariance as it is.
    """
    basis = cosines(samples.shape[2])
    typical = np.log(np.square(samples @ basis.T).mean(1) + 1e-100).mean(1)
    rows = (samples * np.exp(-typical / 2)[:, None, None]).reshape(-1, len(basis))
    axes = np.linalg.eigh(rows.T @ rows)[1].T
    return axes[linear_sum_assignment(np.abs(basis @ axes.T), maximize=True)[1]]


def flipped(rotations: np.ndarray, basis: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return rotations @ basis.T * signs[:, None] @ basis


def smooth_signs(hops: np.ndarray, rotations: np.ndarray, length: int) -> np.ndarray:
    """Sign each cosine of each class so that the hops join without clicks."""
    n_keys, size = rotations.shape[:2]
    samples = turn(hops, rotations)
    # Power in each cosine does not depend on the signs, and gives a rough spectrum per frame.
    power = np.square(samples @ cosines(size).T).mean(1)
    grid = (np.arange(64) + 0.5) / 64
    centres = (np.arange(size) + 0.25) / size
    spectra = np.exp([np.interp(grid, centres, row) for row in np.log(power + 1e-100)])
    spectra *= 0.05 + np.cos(np.pi * grid / 2) ** 2
    lags = np.abs(np.subtract.outer(np.arange(ORDER + 1), np.arange(ORDER + 1)))
    covariance = (spectra @ np.cos(np.pi * np.outer(grid, np.arange(ORDER + 1))))[:, lags]
    covariance += 1e-9 * covariance[:, :1, :1] * np.eye(ORDER + 1)
    filters = np.linalg.solve(covariance, np.eye(ORDER + 1)[-1])
    form = sign_form(samples, cosines(size), filters / np.sqrt(filters[:, -1:]), n_keys, length)
    return flipped(rotations, cosines(size), best_signs(form, n_keys))


def matched_signs(hops: np.ndarray, rotations: np.ndarray, length: int) -> np.ndarray:
    """Sign the cosines so that, frame by frame, all classes show the same correlations.

    This needs no filters, which a mixture of signs would bias. A fault that all share remains.
    """
    n_keys, size = rotations.shape[:2]
    samples = turn(hops, rotations)
    basis = principal_cosines(samples)
    parts = samples @ basis.T
    parts /= np.sqrt(np.square(parts).mean(1, keepdims=True)) + 1e-100
    pairs = np.concatenate([parts[:, :length], parts[:, 1 : length + 1]], 2)
    pairs = by_class(pairs, n_keys).reshape(n_keys, len(hops), -1, 2 * size)
    moments = pairs[..., :size].mT @ pairs  # (N, F, S, 2 S): with its own hop and the next
    signs = np.ones((n_keys, size))
    for k in [*range(size - 1, -1, -1)] * 2 if size > 1 else []:
        own = moments[:, :, k, :size] * signs[:, None]
        after = moments[:, :, k, size:] * np.roll(signs, -1, 0)[:, None]
        before = np.roll(moments[..., size + k] * signs[:, None], 1, 0)
        features = np.delete(np.stack([own, after, before], 1), k, 3).reshape(n_keys, -1)
        features /= np.linalg.norm(features, axis=1, keepdims=True) + 1e-100
        common = np.copysign(1, np.linalg.eigh(features @ features.T)[1][:, -1])
        signs[:, k] = common * np.copysign(1, common.sum())
    return flipped(rotations, basis, signs)


def sign_form(
    samples: np.ndarray, basis: np.ndarray, filters: np.ndarray, n_keys: int, length: int
) -> np.ndarray:
    """The residual energy as a quadratic form in the N × S signs of the basis vectors."""
    jacobian, columns = derivatives(
        samples, filters, basis[..., None] * basis[:, None], n_keys, length
    )
    form = np.zeros((n_keys * len(basis),) * 2)
    np.add.at(form, (columns[..., None], columns[:, None]), jacobian.mT @ jacobian)
    return form


def shared_signs(n_keys: int, size: int) -> list[np.ndarray]:
    """Likely sign faults that are the same in every class."""
    k = np.arange(size)
    masks = [*(k == j for j in range(1, size)), *(k >= j for j in range(1, size - 1)), k % 2 == 1]
    return [np.tile(1.0 - 2 * mask, (n_keys, 1)) for mask in masks]


def best_signs(form: np.ndarray, n_keys: int) -> np.ndarray:
    """(N, S) signs s with a low sᵀ form s: the better of two starts, each improved by flips."""
    scale = np.sqrt(np.abs(form.diagonal()) + 1e-100)
    relaxed = eigh(form / np.outer(scale, scale), subset_by_index=(0, 0))[1][:, 0]
    starts = np.ones(len(form)), np.copysign(1, relaxed)
    options = [_flip_runs(form, start.reshape(n_keys, -1)) for start in starts]
    return min(options, key=lambda signs: signs.ravel() @ form @ signs.ravel())


def _flip_runs(form: np.ndarray, signs: np.ndarray) -> np.ndarray:
    """Flip sets of cosines over runs of classes while that helps. One class alone would stick."""
    n_keys, size = signs.shape
    k = np.arange(size)
    masks = np.vstack([np.eye(size), k >= k[:-1, None], k % 2, 1 - k % 2])
    tolerance = 1e-9 * np.trace(form)
    for _ in range(4 * signs.size):
        terms = (form * np.outer(signs, signs)).reshape(n_keys, size, n_keys, size)
        inside = np.einsum("rkqm,mk->mrq", terms @ masks.T, masks)
        inside[:, range(n_keys), range(n_keys)] -= masks @ terms.sum((2, 3)).T
        sums = np.zeros((len(masks), n_keys + 1, n_keys + 1))
        sums[:, 1:, 1:] = inside.cumsum(1).cumsum(2)
        ends = np.diagonal(sums, axis1=1, axis2=2)
        within = ends[:, :, None] + ends[:, None] - 2 * sums
        rows = sums[:, :, -1]
        around = sums[:, -1:, -1:] - 2 * np.triu(rows[:, None] - rows[:, :, None]) + within
        change = np.triu(np.stack([within, around]))
        wraps, mask, start, stop = np.unravel_index(change.argmin(), change.shape)
        if change.min() > -tolerance:
            break
        run = ((np.arange(n_keys) >= start) & (np.arange(n_keys) < stop)) != wraps
        signs = signs * (1 - 2 * np.outer(run, masks[mask]))
    return signs
