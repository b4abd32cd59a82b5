"""What an attacker fits on the embeddings of its own speakers: whitening, probes and fusion."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from scipy.optimize import nnls

from leakbench.corpora.corpus import Utterance
from leakbench.speech.training.whitening import fit_whitening
from leakbench.study.speech.sampling import select


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def label_of(utterance: Utterance, column: str) -> str | None:
    return utterance.gender if column == "gender" else utterance.labels.get(column)


@dataclass(frozen=True, eq=False)
class Background:
    """Pooled vectors of labelled speech. Without `shrinkage` they are only centred."""

    utterances: Sequence[Utterance]
    vectors: np.ndarray  # (utterances, d)
    shrinkage: float | None

    @cached_property
    def transform(self) -> tuple[np.ndarray, np.ndarray]:
        """The centre, and the whitening matrix."""
        if self.shrinkage is None or not np.ptp(self.vectors, axis=0).any():
            return self.vectors.mean(0), np.eye(self.vectors.shape[1], dtype=np.float32)
        speakers = [str(utterance.speaker) for utterance in self.utterances]
        centre, whitening = fit_whitening(torch.from_numpy(self.vectors), speakers, self.shrinkage)
        return centre.numpy(), whitening.numpy()

    def embed(self, vectors: np.ndarray) -> np.ndarray:
        centre, whitening = self.transform
        return unit((vectors - centre) @ whitening)

    def infer(self, column: str, vectors: np.ndarray) -> np.ndarray | None:
        """Guess a label by ridge regression; None unless two of its values are known.

        Whitening removes what varies within a speaker, so such a label is read before it.
        """
        from sklearn.linear_model import RidgeClassifier, RidgeClassifierCV

        labels = np.array([label_of(u, column) or "" for u in self.utterances])
        if len(set(labels[known := labels != ""])) < 2:
            return None
        owners = [u.speaker for u in self.utterances]
        if len(set(zip(owners, labels, strict=True))) == len(set(owners)):
            probe = RidgeClassifier(class_weight="balanced")
            own, tried = self.embed(self.vectors), self.embed(vectors)
        else:
            probe = RidgeClassifierCV(np.logspace(0, 4, 5), class_weight="balanced")
            mean, scale = self.vectors.mean(0), self.vectors.std(0) + 1e-6
            own, tried = (self.vectors - mean) / scale, (vectors - mean) / scale
        return probe.fit(own[known], labels[known]).predict(tried)

    @cached_property
    def held_out_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The scores of pairs in each half, whitened by the other, and whether each is a target."""
        first = {utterance.id for utterance in select(self.utterances, {"half": 0})}
        in_first = np.array([utterance.id in first for utterance in self.utterances])
        speakers = np.array([str(utterance.speaker) for utterance in self.utterances])
        scores, targets = [], []
        for side in (in_first, ~in_first):
            others = [u for u, is_tried in zip(self.utterances, side, strict=True) if not is_tried]
            tried = Background(others, self.vectors[~side], self.shrinkage).embed(
                self.vectors[side]
            )
            pairs = np.triu_indices(len(tried), 1)
            scores.append((tried @ tried.T)[pairs])
            targets.append(np.equal.outer(speakers[side], speakers[side])[pairs])
        return np.concatenate(scores), np.concatenate(targets)


def fusion_weights(members: Sequence[Background]) -> np.ndarray:
    """The non-negative weights, summing to 1, whose sum of scores best tells targets apart."""
    scores = np.column_stack([member.held_out_pairs[0] for member in members])
    targets, weights = members[0].held_out_pairs[1], np.zeros(len(members))
    if 0 < targets.sum() < len(targets):
        balance = np.where(targets, 0.5 / targets.sum(), 0.5 / (~targets).sum())
        root = np.sqrt(balance)
        weights = nnls(root[:, None] * (scores - balance @ scores), root * (targets - 0.5))[0]
    return weights / weights.sum() if weights.any() else np.full(len(members), 1 / len(members))
