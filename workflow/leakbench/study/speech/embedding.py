"""The evaluation's embeddings, each through the back end of the attacker who met it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.corpora.corpus import Utterance
from leakbench.study.speech.adaptation import Background, unit
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.outputs import Row, load_rows

Condition = Mapping[str, Any]  # as conditions.Condition, with jobs as indices of folders


@dataclass(frozen=True, eq=False)
class View:
    """The evaluation's embeddings by one verifier, with the back end of each fold."""

    tried: np.ndarray
    backgrounds: Sequence[Background | None]
    pooled_vectors: np.ndarray


@dataclass
class Embedder:
    """It knows the evaluation's utterances by name only."""

    names: Sequence[str]
    folders: Sequence[Path]
    folds: Sequence[Sequence[int]]
    plain: Condition
    shrinkage: float
    pretrained: Sequence[str]  # verifiers that plain speech only centres
    _backgrounds: dict[Any, Background | None] = field(default_factory=dict)

    def rows(self, indices: Sequence[int], scope: str | None = None) -> list[Row]:
        rows = load_rows(*(self.folders[index] for index in indices))
        return [row for row in rows if scope in (None, row["key_scope"])]

    @cached_property
    def training(self) -> list[dict[str, Utterance]]:
        return [{u.id: u for u in read_listing(*(self.folders[i] for i in f))} for f in self.folds]

    @cached_property
    def attacked(self) -> list[np.ndarray]:
        """Which utterances each fold's attacker meets: all, or those that it did not train on."""
        is_crossed = len(self.folds) > 1
        return [
            np.array([not (is_crossed and n in own) for n in self.names]) for own in self.training
        ]

    def background(self, condition: Condition, fold: int, model: str) -> Background | None:
        indices = (condition["background"] or self.plain["background"])[fold]
        if (key := (*indices, fold, model)) not in self._backgrounds:
            known = self.training[fold]
            rows = [
                r
                for r in self.rows(indices)
                if r["id"] in known and r["key_scope"] in ("", "sample")
            ]
            is_adapted = indices != self.plain["background"][fold]
            shrinkage = self.shrinkage if is_adapted or model not in self.pretrained else None
            vectors = np.array([row["embeddings"][model] for row in rows])
            utterances = [known[row["id"]] for row in rows]
            self._backgrounds[key] = Background(utterances, vectors, shrinkage) if rows else None
        return self._backgrounds[key]

    def view(self, condition: Condition, rows: Sequence[Row], model: str) -> View:
        vectors = np.stack([row["embeddings"][model] for row in rows])
        tried = unit(vectors - vectors.mean(0))  # for want of any training speech
        backgrounds = [self.background(condition, f, model) for f in range(len(self.folds))]
        for own, background in zip(self.attacked, backgrounds, strict=True):
            if background:
                tried[own] = background.embed(vectors[own])
        return View(tried, backgrounds, vectors)
