"""Scoring verification trials."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from leakbench.corpora.corpus import Utterance
from leakbench.metrics.identification import cosine_scores
from leakbench.metrics.speech import Gallery
from leakbench.study.speech.adaptation import unit
from leakbench.study.speech.listing import read_json

_TRIALS_AT_ONCE = 20_000


@dataclass(frozen=True, eq=False)
class Protocol:
    """The trials, with the speakers behind them. Embeddings come in the order of `truth`."""

    enrolment: Mapping[str, Sequence[str]]
    table: pd.DataFrame
    truth: Mapping[str, Utterance]

    @classmethod
    def read(cls, folder: Path, truth: Mapping[str, Utterance]) -> "Protocol":
        content = read_json(folder / "trials.json")
        return cls(content["enrolment"], pd.DataFrame(content["table"]), truth)

    @cached_property
    def trials(self) -> pd.DataFrame:
        owners = {model: self.truth[names[0]] for model, names in self.enrolment.items()}
        sessions: dict[str | None, set[str | None]] = {}
        for utterance in self.truth.values():
            sessions.setdefault(utterance.speaker, set()).add(utterance.session)
        models = self.table.model
        return self.table.assign(
            subject=models.map({m: u.speaker or u.id for m, u in owners.items()}),
            gender=models.map({m: u.gender or "" for m, u in owners.items()}),
            several_sessions=models.map(
                {m: len(sessions[u.speaker]) > 1 for m, u in owners.items()}
            ),
            other=self.table.utterance.map({n: u.speaker or n for n, u in self.truth.items()}),
        )

    def gallery(self, enrolled: np.ndarray, tried: np.ndarray, own: np.ndarray) -> Gallery:
        """Among the utterances `own`, each speaker's first model against every target probe."""
        row = {name: index for index, name in enumerate(self.truth) if own[index]}
        targets = self.trials[self.trials.target & self.trials.utterance.isin(list(row))]
        models = targets.drop_duplicates("subject")
        used = [
            (n, s)
            for m, s in zip(models.model, models.subject, strict=True)
            for n in self.enrolment[m]
        ]
        probes = targets[~targets.utterance.isin([name for name, _ in used])].drop_duplicates(
            "utterance"
        )
        if len(models) < 2 or probes.empty or not all(name in row for name, _ in used):
            return np.empty((0, 0)), [], []
        vectors = enrolled[[row[name] for name, _ in used]], [subject for _, subject in used]
        return *cosine_scores(*vectors, tried[probes.utterance.map(row)]), list(probes.subject)

    def score(self, enrolled: np.ndarray, tried: np.ndarray) -> np.ndarray:
        """Cosine scores against each model's mean enrolment embedding."""
        row = {name: index for index, name in enumerate(self.truth)}
        (left, models), right = pd.factorize(self.table.model), self.table.utterance.map(row).values
        means = unit(
            np.stack([enrolled[[row[n] for n in self.enrolment[m]]].mean(0) for m in models])
        )
        parts = (slice(i, i + _TRIALS_AT_ONCE) for i in range(0, len(left), _TRIALS_AT_ONCE))
        return np.concatenate(
            [np.einsum("td,td->t", means[left[p]], tried[right[p]]) for p in parts]
        )


def pooled(trials: pd.DataFrame, count: int) -> pd.DataFrame:
    """One trial for each `count` utterances of a speaker, with their mean score.

    Only whole groups count, for targets and impostors alike: a mean of fewer would spread wider.
    """
    keys = ["model", "other", "target"]
    groups = trials.groupby([*keys, trials.groupby(keys).cumcount() // count], sort=False).score
    joined = trials.assign(score=groups.transform("mean"))
    return joined[groups.cumcount() == count - 1]
