"""How well scores separate target trials from the rest. A higher score means "same speaker"."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from leakbench.errors import InputError


@dataclass(frozen=True)
class Verification:
    """Rates are fractions, and the two Cllr are in bits."""

    eer: float
    rocch_eer: float
    min_dcf: float
    cllr: float
    min_cllr: float
    linkability: float


def eer(scores: ArrayLike, targets: ArrayLike) -> float:
    """Return the equal error rate: where the ROC, with tied scores joined by a line, is even."""
    return float(equal_error(*_rates(*_roc(*_by_class(scores, targets)))))


def verification_metrics(
    scores: ArrayLike,
    targets: ArrayLike,
    p_target: float = 0.01,
    c_miss: float = 1,
    c_fa: float = 1,
) -> Verification:
    """Return every metric. `cllr` takes the scores as natural log-likelihood ratios."""
    if not (0 < p_target < 1 and 0 < c_miss < np.inf and 0 < c_fa < np.inf):
        raise InputError(
            f"The target prior ({p_target}) must lie between 0 and 1, and the costs of a miss "
            f"({c_miss}) and a false alarm ({c_fa}) must be positive."
        )
    target, nontarget = _by_class(scores, targets)
    roc = _roc(target, nontarget)
    p_fa, p_miss = _rates(*_convex_hull(*roc))
    miss_cost, fa_cost = p_target * c_miss, (1 - p_target) * c_fa
    nats = np.logaddexp(0, -target).mean() + np.logaddexp(0, nontarget).mean()
    return Verification(
        eer=float(equal_error(*_rates(*roc))),
        rocch_eer=float(equal_error(p_fa, p_miss)),
        min_dcf=float((miss_cost * p_miss + fa_cost * p_fa).min() / min(miss_cost, fa_cost)),
        cllr=float(nats / (2 * np.log(2))),
        min_cllr=_min_cllr(np.diff(p_miss), -np.diff(p_fa)),
        linkability=_linkability(target, nontarget),
    )


def det_curve(
    scores: ArrayLike, targets: ArrayLike, points: int = 200
) -> tuple[np.ndarray, np.ndarray]:
    """Return up to `points` of (p_fa, p_miss), from (1, 0) to (0, 1), dense in both tails."""
    p_fa, p_miss = _rates(*_roc(*_by_class(scores, targets)))
    along = _log_odds(p_miss) - _log_odds(p_fa)
    _, distinct = np.unique(along, return_index=True)
    if len(distinct) > points:
        marks = np.linspace(along[distinct[1]], along[distinct[-2]], points - 2)
        distinct = np.unique(np.r_[0, np.searchsorted(along, marks), distinct[-1]])
    return p_fa[distinct], p_miss[distinct]


def linkability(scores: ArrayLike, targets: ArrayLike) -> float:
    """Return D_sys (Gomez-Barrero et al.): 0 if the scores link nothing, 1 if everything."""
    return _linkability(*_by_class(scores, targets))


def equal_error(p_fa: np.ndarray, p_miss: np.ndarray) -> np.ndarray:
    """Return where curves (points, ...) that run from (1, 0) to (0, 1) cross the diagonal."""
    after = np.argmax(p_miss >= p_fa, axis=0, keepdims=True)
    around = np.concatenate([after - 1, after])
    fa, miss = np.take_along_axis(p_fa, around, 0), np.take_along_axis(p_miss, around, 0)
    gap = fa - miss
    return miss[0] + (miss[1] - miss[0]) * gap[0] / (gap[0] - gap[1])


def scored_trials(scores: ArrayLike, targets: ArrayLike, *others: ArrayLike) -> list[np.ndarray]:
    """Return scores, boolean targets and other columns, without the trials scored NaN."""
    columns = [np.asarray(scores, dtype=float), *map(np.asarray, (targets, *others))]
    if len({column.shape for column in columns}) > 1:
        shapes = " and ".join(str(column.shape) for column in columns)
        raise InputError(f"Scores and labels have the shapes {shapes}. Give one label per score.")
    if columns[1].dtype != bool and not np.isin(columns[1], (1, 0, -1)).all():
        raise InputError("Labels must be True or 1 for targets, and False, 0 or -1 for the rest.")
    columns[1] = columns[1] == 1
    if (unscored := np.isnan(columns[0])).any():
        warnings.warn(f"Left out {unscored.sum()} trials whose score is NaN.", stacklevel=4)
        columns = [column[~unscored] for column in columns]
    if columns[1].all() or not columns[1].any():
        lacking = "non-target" if columns[1].any() else "target"
        raise InputError(f"No {lacking} trial has a score. Both kinds are needed.")
    return [column.ravel() for column in columns]


def _by_class(scores: ArrayLike, targets: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted target and non-target scores."""
    values, is_target = scored_trials(scores, targets)
    return np.sort(values.compress(is_target)), np.sort(values.compress(~is_target))


def _roc(target: np.ndarray, nontarget: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Count the non-targets and targets rejected just below and just above each target score."""
    first = np.flatnonzero(np.r_[True, target[1:] != target[:-1]])
    rejected = np.empty(2 * len(first) + 2, dtype=np.int64)
    rejected[0], rejected[-1] = 0, len(nontarget)
    rejected[1:-1:2] = np.searchsorted(nontarget, target[first], "left")
    rejected[2:-1:2] = np.searchsorted(nontarget, target[first], "right")
    return rejected, np.r_[first, len(target)].repeat(2)


def _rates(rejected: np.ndarray, missed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (rejected[-1] - rejected) / rejected[-1], missed / missed[-1]


def _convex_hull(rejected: np.ndarray, missed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pool adjacent violators until the slopes rise. (SciPy's takes too long to import.)"""
    keep = np.r_[True, np.diff(rejected + missed) > 0]
    while True:
        rejected, missed = rejected[keep], missed[keep]
        across, up = np.diff(rejected), np.diff(missed)
        keep = np.r_[True, up[:-1] * across[1:] < up[1:] * across[:-1], True]
        if keep.all():
            return rejected, missed


def _min_cllr(target_share: np.ndarray, nontarget_share: np.ndarray) -> float:
    """Each edge of the hull gets its best likelihood ratio: the ratio of the classes' shares."""
    shares = np.r_[target_share, nontarget_share]
    totals = np.tile(target_share + nontarget_share, 2)
    held = shares > 0
    return float(shares[held] @ np.log2(totals[held] / shares[held]) / 2)


def _linkability(target: np.ndarray, nontarget: np.ndarray) -> float:
    pooled = np.r_[target, nontarget]
    finite = pooled[np.isfinite(pooled)] if np.isfinite(pooled).any() else np.zeros(1)
    bins = np.clip(len(target) // 10, 2, 100)
    edges = np.linspace(finite.min(), finite.max(), bins + 1)[1:-1]
    mated, unmated = (
        np.diff(np.r_[0, np.searchsorted(scores, edges), len(scores)]) / len(scores)
        for scores in (target, nontarget)
    )
    linked = mated > unmated
    return float(mated[linked] @ ((mated - unmated)[linked] / (mated + unmated)[linked]))


def _log_odds(rate: np.ndarray) -> np.ndarray:
    return np.log((rate + 1e-5) / (1 - rate + 1e-5))
