"""The truth about a data set, and measurements against it as rows of the results."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.metrics.distortion import squared_errors
from leakbench.metrics.templates import Interval, equal_error_rate, ratio
from leakbench.papers.stca.conditions import Condition, System
from leakbench.study.templates.folders import Vectors, stream
from leakbench.templates.similarity import cosines, unit

FALSE_ACCEPTS = 1  # percent
JUDGED = {  # what a metric shows, and its value by chance
    "nmse": ("vector", 1),
    "accuracy": ("digit", 100 / 9),  # the commonest digit is one in nine
    "accepted": ("subject", FALSE_ACCEPTS),
    "eer": ("verification", 50),
}


class Gallery:
    """The unprotected verifier: each speaker's mean enrolment embedding, and its threshold."""

    def __init__(self, truth: Vectors) -> None:
        self.labels, self.speakers = truth.labels, np.unique(truth.labels[truth.enrol])
        self.trials = np.flatnonzero(~truth.enrol & np.isin(self.labels, self.speakers))
        own = self.speakers[:, None] == self.labels
        self.enrolment = own & truth.enrol
        self.models = self.enrolment @ unit(truth.vectors)
        self.scores = cosines(self.models, truth.vectors[self.trials])
        self.threshold = np.quantile(self.scores[~own[:, self.trials]], 1 - FALSE_ACCEPTS / 100)

    def accepts(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each estimate passes as its speaker, for the rows that enrolled nobody."""
        rows = self.trials[self.trials < len(estimates)]
        claimed = np.searchsorted(self.speakers, self.labels[rows])
        scores = cosines(self.models, estimates[rows])[claimed, np.arange(len(rows))]
        return scores > self.threshold, rows


class Sheet:
    """Intervals resample the speakers if the sources have any, and the sources otherwise."""

    def __init__(self, dataset: str, s_x: int, sources: Path, **setup: Any) -> None:
        self.dataset, self.s_x, self.system = dataset, s_x, System(**setup)
        self.truth = truth = Vectors.load(sources, "part")
        self.gallery = None if truth.enrol is None else Gallery(truth)
        self.identities = truth.labels if self.gallery else np.arange(len(truth.vectors))
        self.rows: list[dict[str, Any]] = []

    @property
    def rng(self) -> np.random.Generator:
        return stream(self.system.seed, "bootstrap")

    def nmse(self, estimates: np.ndarray) -> Interval:
        sources, count = self.truth.vectors[: len(estimates)], len(estimates)
        errors = squared_errors(sources, estimates), squared_errors(sources, self.system.mean)
        return ratio(*errors, self.identities[:count], self.rng)

    def percent(self, hits: np.ndarray, rows: np.ndarray) -> Interval:
        return ratio(100.0 * hits, np.ones(len(hits)), self.identities[rows], self.rng)

    def eer(self, scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> Interval:
        """From the scores between the identities `first` (rows) and `second` (columns)."""
        one, other = np.meshgrid(first, second, indexing="ij")
        return equal_error_rate(scores.ravel(), one.ravel(), other.ravel(), self.rng)

    def add(
        self, attack: str, role: str, case: Condition, found: dict[str, Any], **more: Any
    ) -> None:
        """Only the study's own S_x and kind of matrix are judged, and each S_ns is a setting."""
        system, count = self.system, min(case.samples, len(self.truth.vectors))
        level = "all" if case.s_x + case.s_ns == system.length else case.s_ns
        label = asdict(case) | {"kind": "templates", "dataset": self.dataset, "attack": attack}
        label |= {"role": "bound" if case.s_x != self.s_x or case.matrix else role}
        label |= {"setting": f"s_ns={level}", "held": label.pop("templates"), "samples": count}
        label |= {"subjects": len(set(self.identities[:count])), "length": system.length}
        label |= {"dimension": len(system.mean), "matrix": case.matrix or system.matrix}
        label |= {"scheme": "none", "setting": ""} if role == "control" else {}
        del label["linking"]
        for metric, numbers in found.items():
            cells = dict(
                zip(("value", "low", "high"), np.atleast_1d(numbers).tolist(), strict=False)
            )
            cells |= zip(("secret", "chance"), JUDGED.get(metric, ()), strict=False)
            self.rows.append(label | cells | {"metric": metric} | more)
