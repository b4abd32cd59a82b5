"""A scheme's own scores between sources, under the keys that a study gives them."""

from collections.abc import Callable, Iterable
from functools import cached_property, partial

import numpy as np

from leakbench.study.templates.folders import stream
from leakbench.study.templates.system import BLOCK, System
from leakbench.study.templates.trials import Scorer, Trials

Compare = Callable[[np.ndarray, np.ndarray], np.ndarray]


def in_order(groups: np.ndarray, parts: Iterable[np.ndarray]) -> np.ndarray:
    """Undo the sorting of rows into their groups."""
    return np.concatenate(list(parts))[groups.argsort(kind="stable").argsort()]


def between(compare: Compare, first: np.ndarray, second: np.ndarray) -> Scorer:
    def score(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        blocks = (slice(start, start + BLOCK) for start in range(0, len(rows), BLOCK))
        return np.concatenate([compare(first[rows[b]], second[columns[b]]) for b in blocks])

    return score


class Matchers:
    """These keys are new, so that no attacker has seen them."""

    def __init__(self, system: System, trials: Trials) -> None:
        self.system, self.trials, self.truth = system, trials, trials.truth
        self.protect = partial(system.protect, rng=stream(system.seed, "matching"))
        self.keys = [system.key(fold, "new") for fold in range(self.truth.folds.max() + 1)]
        self.enrolled = [self.protect(self.truth.vectors, key=key) for key in self.keys]

    def own_keys(self) -> Scorer:
        """Each subject has a key, and an impostor uses its own."""
        labels = self.truth.labels
        parts = (
            self.protect(self.truth.vectors[labels == subject], key=self.system.key(subject))
            for subject in range(labels.max() + 1)
        )
        templates = in_order(labels, parts)
        return between(self.system.compare, templates, templates)

    def shared_key(self, probes: np.ndarray) -> Scorer:
        """Both sides under the key of the probe's fold."""
        folds = self.truth.folds
        parts = (self.protect(probes[folds == fold], key=key) for fold, key in enumerate(self.keys))
        score = between(self.system.compare, in_order(folds, parts), np.vstack(self.enrolled))
        return lambda rows, columns: score(rows, folds[rows] * len(folds) + columns)

    @cached_property
    def scores(self) -> np.ndarray:
        return self.shared_key(self.truth.vectors)(*self.trials.everyone)

    def accepts(self, estimates: np.ndarray) -> Scorer:
        """Whether any of (C, N, n) estimates passes once its subject has enrolled anew.

        What a scheme cannot tell from the original, such as −x, is then as good as the original.
        """
        lengths = np.linalg.norm(estimates, axis=2, keepdims=True).clip(1e-12)
        usual = np.linalg.norm(self.truth.vectors, axis=1).mean()
        scorers = list(map(self.shared_key, usual * estimates / lengths))
        threshold = self.trials.threshold(self.scores)
        return lambda *pairs: np.max([score(*pairs) for score in scorers], axis=0) > threshold
