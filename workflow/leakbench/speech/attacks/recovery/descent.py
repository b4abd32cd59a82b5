"""Rotations for audio on no grid: those that make the waveform easiest to predict."""

from itertools import combinations

import numpy as np
from scipy.fft import dct
from scipy.linalg import solveh_banded

from leakbench.speech.attacks.procrustes import polar
from leakbench.speech.attacks.recovery.excerpts import ORDER, by_class, energy, levelled, turn
from leakbench.speech.attacks.recovery.prediction import Prediction, predict

_ROUNDS, _STEPS = 6, 8


def predict_hops(hops: np.ndarray, rotations: np.ndarray, length: int) -> Prediction:
    """Predict the last `length` hops of (F, W, S) frames, once they are rotated."""
    return predict(turn(hops, rotations).reshape(len(hops), -1), length * hops.shape[2])


def cosines(size: int) -> np.ndarray:
    """The DCT basis, one vector a row, lowest frequency first."""
    return dct(np.eye(size), norm="ortho", axis=0)


def principal_rotations(rows: np.ndarray, n_keys: int) -> np.ndarray:
    """A first guess for (F, W, D) frames, up to signs: speech's principal axes are cosines."""
    rows = levelled(by_class(rows, n_keys), float(np.median(energy(rows))))
    return np.linalg.eigh(rows.mT @ rows)[1][..., ::-1] @ cosines(rows.shape[2])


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
    form = _sign_form(samples, filters / np.sqrt(filters[:, -1:]), n_keys, length)
    return flipped(rotations, best_signs(form, n_keys))


def descend(hops: np.ndarray, rotations: np.ndarray, length: int) -> np.ndarray:
    """Improve (N, S, S) rotations by Gauss-Newton steps, and by the reflections that they miss."""
    n_keys = len(rotations)
    for _ in range(_ROUNDS):
        rotations, fit = _gauss_newton(hops, rotations, length)
        form = _sign_form(turn(hops, rotations), fit.filters, n_keys, length)
        # The filters adapt to a fault that all classes share, so those are tried in full.
        trials = [best_signs(form, n_keys), *_shared_signs(*rotations.shape[:2])]
        candidates = [flipped(rotations, signs) for signs in trials if np.ptp(signs)]
        costs = [predict_hops(hops, candidate, length).cost for candidate in candidates]
        if not costs or min(costs) >= fit.cost:
            break
        rotations = candidates[int(np.argmin(costs))]
    return rotations


def flipped(rotations: np.ndarray, signs: np.ndarray) -> np.ndarray:
    basis = cosines(rotations.shape[2])
    return rotations @ basis.T * signs[:, None] @ basis


def _shared_signs(n_keys: int, size: int) -> list[np.ndarray]:
    k = np.arange(size)
    masks = [*(k == j for j in range(1, size)), *(k >= j for j in range(1, size - 1)), k % 2 == 1]
    return [np.tile(1.0 - 2 * mask, (n_keys, 1)) for mask in masks]


def best_signs(form: np.ndarray, n_keys: int) -> np.ndarray:
    """(N, S) signs s with a low sᵀ form s: the better of two starts, each improved by flips."""
    scale = np.sqrt(form.diagonal() + 1e-300)
    relaxed = np.linalg.eigh(form / np.outer(scale, scale))[1][:, 0]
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


def _jacobian(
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


def _sign_form(samples: np.ndarray, filters: np.ndarray, n_keys: int, length: int) -> np.ndarray:
    """The residual energy as a quadratic form in the N × S signs of the cosines."""
    basis = cosines(samples.shape[2])
    jacobian, columns = _jacobian(
        samples, filters, basis[..., None] * basis[:, None], n_keys, length
    )
    form = np.zeros((n_keys * len(basis),) * 2)
    np.add.at(form, (columns[..., None], columns[:, None]), jacobian.mT @ jacobian)
    return form


def _gauss_newton(
    hops: np.ndarray, rotations: np.ndarray, length: int
) -> tuple[np.ndarray, Prediction]:
    n_keys, size = rotations.shape[:2]
    fit = predict_hops(hops, rotations, length)
    planes = np.array([np.outer(a, b) - np.outer(b, a) for a, b in combinations(cosines(size), 2)])
    for _ in range(_STEPS if size > 1 else 0):
        jacobian, columns = _jacobian(turn(hops, rotations), fit.filters, planes, n_keys, length)
        residual = by_class(fit.residual.reshape(len(hops), length, size), n_keys)
        slopes = residual.reshape(n_keys, 1, -1).astype(np.float32) @ jacobian
        angles = _solve_ring(jacobian.mT @ jacobian, -slopes[:, 0], columns, len(planes))
        step = np.tensordot(angles, planes, 1)
        trial = rotations @ polar(np.eye(size) + step)
        after = predict_hops(hops, trial, length)
        gain = fit.cost - after.cost
        if gain > 0:
            rotations, fit = trial, after
        if gain < 2e-4:
            break
    return rotations, fit


def _solve_ring(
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
