"""The unprotected speaker verifier, which reconstructed embeddings are presented to."""

import numpy as np

from leakbench.study.templates.folders import Part
from leakbench.templates.authorised import cosines

FALSE_ACCEPTS = 0.01


class Gallery:
    """Each speaker's mean enrolment embedding, and the threshold for 1% false accepts."""

    def __init__(self, truth: Part) -> None:
        assert truth.labels is not None and truth.enrol is not None
        self.labels, self.enrol = truth.labels, truth.enrol
        self.speakers = np.unique(self.labels[self.enrol])
        self.trials = np.flatnonzero(~self.enrol & np.isin(self.labels, self.speakers))
        own = self.speakers[:, None] == self.labels
        unit = truth.vectors / np.linalg.norm(truth.vectors, axis=1, keepdims=True)
        self.models = (own & self.enrol) @ unit
        self.scores = cosines(self.models, truth.vectors[self.trials])
        self.threshold = np.quantile(self.scores[~own[:, self.trials]], 1 - FALSE_ACCEPTS)

    def accepts(self, estimates: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether each estimate passes as its speaker, for the rows that enrolled nobody."""
        rows = self.trials[self.trials < len(estimates)]
        claimed = np.searchsorted(self.speakers, self.labels[rows])
        scores = cosines(self.models, estimates[rows])[claimed, np.arange(len(rows))]
        return scores > self.threshold, rows
