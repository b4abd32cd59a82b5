"""The metrics of a template study. Rates are in percent, and intervals resample subjects."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from leakbench.metrics.bootstrap import eer_interval, ratio_interval
from leakbench.metrics.metric import Evidence, Metric
from leakbench.metrics.verification import eer, linkability

RESAMPLES = 400
Interval = tuple[float, float, float]


def ratio(
    above: np.ndarray, below: np.ndarray, subjects: ArrayLike, rng: np.random.Generator
) -> Interval:
    low, high = ratio_interval(above, below, subjects, rng, RESAMPLES)
    return float(above.sum() / below.sum()), low, high


def equal_error_rate(
    scores: np.ndarray, first: np.ndarray, second: np.ndarray, rng: np.random.Generator
) -> Interval:
    """Of trials between the subjects `first` and `second`."""
    low, high = eer_interval(scores, first == second, first, second, rng, RESAMPLES // 4)
    return 100 * eer(scores, first == second), 100 * low, 100 * high


def _sides(evidence: Evidence) -> list[np.ndarray]:
    assert evidence.trials is not None
    return [evidence.trials[column].to_numpy() for column in ("score", "subject", "other")]


def _eer(evidence: Evidence) -> Interval:
    scores, first, second = _sides(evidence)
    return equal_error_rate(scores, first, second, evidence.rng)


def _d_sys(evidence: Evidence) -> Interval:
    """Resampling inflates a histogram's noise, so the interval takes only its spread from it."""
    (scores, first, second), rng = _sides(evidence), evidence.rng
    _, (one, other) = np.unique(np.stack([first, second]), return_inverse=True)
    mated, count, drawn = one == other, max(one.max(), other.max()) + 1, []
    for draws in rng.multinomial(count, np.full(count, 1 / count), RESAMPLES // 10):
        rows = np.arange(len(scores)).repeat(draws[one] * np.where(mated, 1, draws[other]))
        if 0 < mated[rows].sum() < len(rows):
            drawn.append(linkability(scores[rows], mated[rows]))
    value, margin = linkability(scores, mated), 1.96 * float(np.std(drawn or [1, 0]))
    return value, max(0, value - margin), min(1, value + margin)


def _mean(column: str, scale: float, evidence: Evidence) -> Interval | None:
    """Of a column of the samples, or of the mated trials."""
    rows = evidence.samples
    if evidence.trials is not None and column in evidence.trials:
        rows = evidence.trials[evidence.trials["target"]]
    if (rows := rows.reindex(columns=["subject", column]).dropna()).empty:
        return None
    values = scale * rows[column].to_numpy(float)
    return ratio(values, np.ones(len(rows)), rows["subject"], evidence.rng)


def _percent(name: str, label: str, secret: str) -> Metric:
    return Metric(name, f"{label} (%)", 0, False, partial(_mean, name, 100), secret)


EER = Metric("eer", "EER (%)", 50, True, _eer, "verification")
FRR = Metric("frr", "False rejects (%)", None, True, partial(_mean, "rejected", 100))
ACCEPTED = _percent("accepted", "Accepted against another sample", "subject")
TOP1 = _percent("top1", "Identified, top-1", "subject")
INVERSION = (
    ACCEPTED,
    _percent("accepted_same", "Accepted against the same sample", "vector"),
    _percent("accepted_renewed", "Accepted by the scheme under a new key", "subject"),
    TOP1,
    _percent("exact", "Recovered exactly", "vector"),
    Metric("cosine", "Cosine with the original", 0, False, partial(_mean, "cosine", 1)),
)
D_SYS = Metric("link_d_sys", "Linkability D_sys", None, False, _d_sys, "link")
LINKING = (Metric("link_eer", "Linking EER (%)", 50, True, _eer, "link"), D_SYS)
METRICS = [EER, FRR, *INVERSION, *LINKING, _percent("accuracy", "Digits recognised", "digit")]
