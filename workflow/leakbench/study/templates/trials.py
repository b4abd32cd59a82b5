"""Which samples are compared, and the evidence that comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from leakbench.metrics.metric import Evidence
from leakbench.study.templates.folders import Vectors, stream
from leakbench.templates.similarity import cosines

MOST_IMPOSTORS = 50_000
ENOUGH_IMPOSTORS = 10_000  # for ten false accepts at 0.1%
EXACT = 0.995  # a cosine that leaves an error 20 dB below the vector
Pairs = tuple[np.ndarray, np.ndarray]
Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # of two lists of sources


def by_cosine(first: np.ndarray, second: np.ndarray) -> Scorer:
    """The best of all pairs of (C, N, n) candidates."""
    scores = np.max([cosines(one, other) for one in first for other in second], axis=0)
    return lambda rows, columns: scores[rows, columns]


@dataclass(frozen=True, eq=False)
class Trials:
    truth: Vectors
    seed: int

    def _pairs(self, allowed: np.ndarray, most: int) -> Pairs:
        mated = self.truth.labels[:, None] == self.truth.labels
        impostors = stream(self.seed, "trials").permutation(np.argwhere(allowed & ~mated))
        first, second = np.vstack([np.argwhere(allowed & mated), impostors[:most]]).T
        return first, second

    @cached_property
    def everyone(self) -> Pairs:
        return self._pairs(~np.tri(len(self.truth.labels), dtype=bool), MOST_IMPOSTORS)

    @cached_property
    def in_folds(self) -> Pairs:
        """Mated and impostor pairs then share their keys, and the attacker has met neither."""
        same = self.truth.folds[:, None] == self.truth.folds
        return self._pairs(same & ~np.eye(len(same), dtype=bool), ENOUGH_IMPOSTORS)

    @cached_property
    def impostors(self) -> np.ndarray:
        return np.not_equal(*self.truth.labels[np.stack(self.everyone)])

    @property
    def false_accepts(self) -> float:
        """In percent."""
        return 0.1 if self.impostors.sum() >= ENOUGH_IMPOSTORS else 1.0

    def threshold(self, scores: np.ndarray) -> float:
        """From the scores of `everyone`. A score must exceed it to be accepted."""
        share = 1 - self.false_accepts / 100
        return float(np.quantile(scores[self.impostors], share, method="higher"))

    def evidence(self, pairs: Pairs, scores: np.ndarray, **columns: Any) -> Evidence:
        subject, other = self.truth.labels[np.stack(pairs)]
        trials = {"score": scores, "target": subject == other, "subject": subject, "other": other}
        samples = pd.DataFrame({"subject": self.truth.labels})
        return Evidence(samples, pd.DataFrame(trials | columns), self.seed)

    def recognition(self, scores: np.ndarray) -> Evidence:
        return self.evidence(self.everyone, scores, rejected=scores <= self.threshold(scores))

    def linking(self, score: Scorer) -> Evidence:
        return self.evidence(self.in_folds, score(*self.in_folds))

    def identified(self, score: Scorer) -> np.ndarray:
        """Whether each source is likest to its own subject's first sample. Ties are shared."""
        labels, rows = self.truth.labels, np.arange(len(self.truth.labels))
        gallery = np.unique(labels, return_index=True)[1]
        scores = score(rows.repeat(len(gallery)), np.tile(gallery, len(rows)))
        scores = scores.reshape(len(rows), -1)
        best = scores == scores.max(axis=1, keepdims=True)
        return np.where(np.isin(rows, gallery), np.nan, best[rows, labels] / best.sum(axis=1))

    @cached_property
    def plain(self) -> Scorer:
        return by_cosine(self.truth.vectors[None], self.truth.vectors[None])

    def inversion(
        self, estimates: np.ndarray, attacked: np.ndarray, renewed: Scorer | None
    ) -> Evidence:
        """Present (C, N, n) estimates to the unprotected matcher. `renewed` says what passes."""
        score, rows = by_cosine(estimates, self.truth.vectors[None]), np.arange(len(attacked))
        threshold = self.threshold(self.plain(*self.everyone))
        first, second = (side[attacked[self.in_folds[0]]] for side in self.in_folds)
        scores, own = score(first, second), score(rows, rows)
        more = {"accepted_renewed": renewed(first, second)} if renewed else {}
        found = self.evidence((first, second), scores, accepted=scores > threshold, **more)
        samples = found.samples.assign(
            cosine=own,
            accepted_same=own > threshold,
            exact=own >= EXACT,
            top1=self.identified(score),
        )
        arrays = {"embeddings": estimates[0, attacked], "originals": self.truth.vectors[attacked]}
        return Evidence(samples[attacked].reset_index(drop=True), found.trials, self.seed, arrays)
