"""Error rates of one condition, with intervals from resampling speakers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.corpora.corpus import Utterance
from leakbench.metrics.bootstrap import eer_interval, ratio_interval
from leakbench.metrics.verification import eer, verification_metrics
from leakbench.metrics.wer import error_counts
from leakbench.study.speech.heard import Row
from leakbench.study.speech.listing import read_json
from leakbench.study.speech.sampling import study_rng

Truth = Mapping[str, Utterance]
Measure = dict[str, Any]  # metric, value, and perhaps low and high
_TRIALS_AT_ONCE = 20_000


def _measure(metric: str, value: float, interval: tuple[float, float]) -> Measure:
    return {
        "metric": metric,
        "value": 100 * value,
        "low": 100 * interval[0],
        "high": 100 * interval[1],
    }


def ratio(
    metric: str, counts: Any, totals: Any, ids: Sequence[str], truth: Truth, seed: int
) -> Measure:
    """Without speaker labels, each utterance counts as its own speaker."""
    groups = [truth[name].speaker or name for name in ids]
    interval = ratio_interval(counts, totals, groups, study_rng(seed, "bootstrap"))
    return _measure(metric, np.sum(counts) / max(np.sum(totals), 1e-12), interval)


def word_measures(
    metric: str, rows: Sequence[Row], truth: Truth, seed: int, field: str = "text"
) -> Iterator[Measure]:
    rows = [row for row in rows if row.get(field) is not None and truth[row["id"]].text is not None]
    if rows:
        errors, words = error_counts(
            [truth[r["id"]].text or "" for r in rows], [r[field] for r in rows]
        )
        if words.any():
            yield ratio(metric, errors, words, [row["id"] for row in rows], truth, seed)


def share_measures(
    names: Sequence[str], rows: Sequence[Row], truth: Truth, seed: int
) -> Iterator[Measure]:
    for name in names:
        if all(row.get(name) is not None for row in rows):
            yield ratio(
                name,
                [float(r[name]) for r in rows],
                np.ones(len(rows)),
                [r["id"] for r in rows],
                truth,
                seed,
            )


def recovery_measures(rows: Sequence[Row], truth: Truth, seed: int) -> Iterator[Measure]:
    yield from share_measures(("exact", "claimed"), rows, truth, seed)
    for name, summary in (("snr", np.median), ("key_error", np.max)):
        if values := [row[name] for row in rows if name in row]:
            yield {"metric": name, "value": float(summary(values))}


def gender_measures(
    embeddings: Mapping[str, np.ndarray], weights: Any, truth: Truth, seed: int
) -> Iterator[Measure]:
    """Balanced accuracy: each gender weighs a half."""
    ids = [name for name in embeddings if truth[name].gender]
    female = np.array([truth[name].gender == "f" for name in ids])
    if weights is not None and len(set(female)) == 2:
        guessed = np.stack([embeddings[name] for name in ids]) @ weights[:-1] + weights[-1] > 0
        share = np.where(female, 1 / female.sum(), 1 / (~female).sum())
        yield ratio("gender_accuracy", share * (guessed == female), share, ids, truth, seed)


@dataclass(frozen=True, eq=False)
class Protocol:
    """The trials, with the speakers behind them."""

    enrolment: Mapping[str, Sequence[str]]
    table: pd.DataFrame
    truth: Truth

    @classmethod
    def read(cls, folder: Path, truth: Truth) -> "Protocol":
        content = read_json(folder / "trials.json")
        return cls(content["enrolment"], pd.DataFrame(content["table"]), truth)

    @cached_property
    def trials(self) -> pd.DataFrame:
        owners = {model: self.truth[names[0]] for model, names in self.enrolment.items()}
        sessions: dict[str | None, set[str | None]] = {}
        for utterance in self.truth.values():
            sessions.setdefault(utterance.speaker, set()).add(utterance.session)
        return self.table.assign(
            speaker=self.table.model.map({m: u.speaker or u.id for m, u in owners.items()}),
            gender=self.table.model.map({m: u.gender or "" for m, u in owners.items()}),
            several_sessions=self.table.model.map(
                {m: len(sessions[u.speaker]) > 1 for m, u in owners.items()}
            ),
            other=self.table.utterance.map(
                {name: u.speaker or name for name, u in self.truth.items()}
            ),
        )

    def score(
        self, enrolled: Mapping[str, np.ndarray], tried: Mapping[str, np.ndarray]
    ) -> pd.DataFrame:
        """Cosine scores against each model's mean enrolment embedding."""
        (left, models), (right, probes) = (
            pd.factorize(self.table.model),
            pd.factorize(self.table.utterance),
        )
        sides = [
            np.stack([np.mean([enrolled[n] for n in self.enrolment[m]], 0) for m in models]),
            np.stack([tried[n] for n in probes]),
        ]
        a, b = (
            side / np.maximum(np.linalg.norm(side, axis=1, keepdims=True), 1e-12) for side in sides
        )
        parts = (slice(i, i + _TRIALS_AT_ONCE) for i in range(0, len(left), _TRIALS_AT_ONCE))
        return self.trials.assign(
            score=np.concatenate([np.einsum("td,td->t", a[left[p]], b[right[p]]) for p in parts])
        )


def trial_measures(trials: pd.DataFrame, seed: int) -> Iterator[Measure]:
    subsets = {
        "eer": trials,
        "eer_female": trials[trials.gender == "f"],
        "eer_male": trials[trials.gender == "m"],
        "eer_cross_session": trials[trials.several_sessions],
    }
    for metric, part in subsets.items():
        if part.target.nunique() == 2:
            scores, targets = part.score.to_numpy(), part.target.to_numpy()
            interval = eer_interval(
                scores, targets, part.speaker, part.other, study_rng(seed, "bootstrap")
            )
            yield _measure(metric, eer(scores, targets), interval)
    for metric, value in asdict(
        verification_metrics(trials.score.to_numpy(), trials.target.to_numpy())
    ).items():
        if metric != "eer":
            yield {"metric": metric, "value": 100 * value if metric == "rocch_eer" else value}


def speaker_exposure(trials: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (speaker, gender), own in trials.groupby(["speaker", "gender"]):
        if own.target.nunique() == 2:
            yield {
                "speaker": speaker,
                "gender": gender,
                "eer": 100 * eer(own.score.to_numpy(), own.target.to_numpy()),
            }
