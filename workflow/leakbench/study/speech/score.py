"""The job that sees the truth, and measures one scheme at one setting, or plain speech."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench import plugins
from leakbench.corpora.corpus import Utterance
from leakbench.metrics.metric import Evidence, Metric, measure
from leakbench.metrics.speech import EER, METRICS, balanced_accuracy, identification
from leakbench.metrics.verification import det_curve, eer
from leakbench.report.escaping import spreadsheet
from leakbench.study.results import write_results, write_rows
from leakbench.study.speech.adaptation import fusion_weights, label_of
from leakbench.study.speech.embedding import Condition, Embedder, View
from leakbench.study.speech.listing import read_json, read_truth
from leakbench.study.speech.outputs import Row
from leakbench.study.speech.protocol import Protocol, pooled
from leakbench.study.speech.sampling import rank
from leakbench.study.speech.training_flags import training_flags

MOST_POOLED = 3  # utterances of one speaker


@dataclass
class Scorer:
    embedder: Embedder
    truth: Mapping[str, Utterance]
    protocol: Protocol | None
    columns: Sequence[str]
    metrics: Sequence[Metric]
    seed: int
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    scores: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def references(self) -> dict[str, str | None]:
        """Without transcripts, the words are those that the recogniser hears in plain speech."""
        heard = {
            row["id"]: row["text"] for row in self.embedder.rows(self.embedder.plain["outputs"])
        }
        return {n: heard.get(n) if u.text is None else u.text for n, u in self.truth.items()}

    def samples(self, rows: Sequence[Row], words: str | None) -> pd.DataFrame:
        frame = pd.DataFrame(rows).drop(columns="embeddings")
        frame = frame.rename(columns={"text": words}) if words else frame[["id"]]
        subjects = [self.truth[name].speaker or name for name in frame.id]
        return frame.assign(subject=subjects, reference=frame.id.map(self.references))

    def probed(self, view: View) -> tuple[dict[str, Any], list[Metric]]:
        """Each label, true and guessed, and its metric."""
        cells: dict[str, Any] = {}
        metrics = []
        for column in self.columns:
            true = [label_of(utterance, column) for utterance in self.truth.values()]
            guessed = np.full(len(true), None)
            for own, background in zip(self.embedder.attacked, view.backgrounds, strict=True):
                guessed[own] = background and background.infer(column, view.pooled_vectors[own])
            cells |= {f"true {column}": true, f"guessed {column}": guessed}
            metrics.append(balanced_accuracy(column, len(set(true) - {None})))
        return cells, metrics

    def add(self, label: Condition, evidence: Evidence, metrics: Sequence[Metric]) -> None:
        trials, subjects = evidence.trials, evidence.samples.subject.nunique()
        in_trials = subjects if trials is None else trials.subject[trials.target].nunique()
        has_text = any(utterance.text is not None for utterance in self.truth.values())
        for cells in measure(metrics, evidence):
            flags = [
                label.get("flag"),
                "no-transcripts" * (cells["secret"] == "words" and not has_text),
            ]
            cells["subjects"] = in_trials if cells["secret"] == "speaker" else subjects
            self.tables["results"].append({**label, **cells, "flag": ";".join(filter(None, flags))})
        if trials is not None and trials.target.nunique() == 2:
            curve = zip(
                *det_curve(trials.score.to_numpy(), trials.target.to_numpy(), 60), strict=True
            )
            self.tables["det"] += [{**label, "p_fa": fa, "p_miss": miss} for fa, miss in curve]
            self.tables["speakers"] += [{**label, **speaker} for speaker in _exposure(trials)]

    def verify(
        self,
        label: Condition,
        samples: pd.DataFrame,
        enrolled: np.ndarray,
        tried: np.ndarray,
        more: Sequence[Metric] = (),
    ) -> Evidence:
        assert self.protocol
        trials = self.protocol.trials.assign(score=self.protocol.score(enrolled, tried))
        name = [label["attack"], label["key_scope"], label["model"], label.get("seed")]
        self.scores[" ".join(map(str, filter(None, name)))] = trials.score.to_numpy()
        evidence = Evidence(samples, trials, self.seed, {"enrolled": enrolled, "embeddings": tried})
        galleries = [self.protocol.gallery(enrolled, tried, own) for own in self.embedder.attacked]
        self.add(label, evidence, [*self.metrics, *more, *identification(galleries, self.seed)])
        return evidence

    def pool(self, label: Condition, evidence: Evidence) -> None:
        trials: Any = evidence.trials
        usual = trials[trials.target].groupby("model").size().median()
        if (count := min(int(usual), MOST_POOLED)) > 1:
            several = Evidence(evidence.samples, pooled(trials, count), self.seed)
            self.add({**label, "held": count}, several, [EER])

    def condition(self, condition: Condition) -> Iterator[tuple[View, Condition, Evidence]]:
        """Measure it under each verifier. What does not rest on one is measured with the first."""
        label = dict(condition["label"])
        if not (
            rows := self.embedder.rows(
                condition["outputs"], condition["rows"] or label["key_scope"]
            )
        ):
            return
        histories = [self.embedder.folders[index] / "history.json" for index in condition["runs"]]
        checks = [read_json(file) for file in histories if file.exists()]
        flags = [label.get("flag"), *(flag for run in checks for flag in training_flags(run))]
        label["flag"] = ";".join(dict.fromkeys(filter(None, flags)))
        if not condition["enrols_plain"] and condition["words"]:
            self.tables["training"] += [
                label | {"fold": fold} | check for fold, run in enumerate(checks) for check in run
            ]
        samples = self.samples(rows, condition["words"])
        models = [m for m in condition["models"] if m in rows[0]["embeddings"]]
        if not (self.protocol and models):
            self.add(label, Evidence(samples, None, self.seed), self.metrics)
        for model in models if self.protocol else ():
            view = enrolled = self.embedder.view(condition, rows, model)
            if condition["enrols_plain"]:
                enrolled = self.embedder.view(
                    condition, self.embedder.rows(self.embedder.plain["outputs"]), model
                )
            cells, probes = self.probed(view)
            own = label | {"model": model}
            yield (
                view,
                own,
                self.verify(own, samples.assign(**cells), enrolled.tried, view.tried, probes),
            )
            samples = samples[["id", "subject"]]

    def combine(self, members: Sequence[tuple[View, Condition, Evidence]]) -> None:
        """Fuse the adapted attackers, with weights from training speakers, and pool utterances."""
        _, label, evidence = members[0]
        flags = [set(member[1]["flag"].split(";")) for member in members]
        label = {**label, "seed": None, "flag": ";".join(sorted(set.intersection(*flags)))}
        if len(members) > 1:
            views = [member[0] for member in members]
            fused = np.hstack([view.tried for view in views])
            for fold, own in enumerate(self.embedder.attacked):
                weights = fusion_weights([b for view in views if (b := view.backgrounds[fold])])
                fused[own] *= np.repeat(np.sqrt(weights), [view.tried.shape[1] for view in views])
            label |= {"attack": "fusion", "model": "fusion"}
            evidence = self.verify(label, evidence.samples[["id", "subject"]], fused, fused)
        self.pool(label | {"attack": "pooled"}, evidence)


def _exposure(trials: pd.DataFrame) -> Iterator[dict[str, Any]]:
    for (speaker, gender), own in trials.groupby(["subject", "gender"]):
        if own.target.nunique() == 2:
            rate = 100 * eer(own.score.to_numpy(), own.target.to_numpy())
            yield {"speaker": speaker, "gender": gender, "eer": rate}


def score(
    out: Path,
    labels: Path,
    conditions: Sequence[Condition],
    columns: Sequence[str],
    metrics: Sequence[str],
    names: bool,
    title: str,
    seed: int,
    trials: Path | None = None,
    first_look: Path | None = None,  # only the terminal reads it
    **study: Any,
) -> None:
    """Unless `names`, the files that a report may copy know speakers and trials by number."""
    truth = read_truth(labels)
    protocol = Protocol.read(trials, truth) if trials else None
    embedder, chosen = Embedder(list(truth), **study), [*METRICS, *map(plugins.load, metrics)]
    scorer = Scorer(embedder, truth, protocol, columns, chosen, rank(seed, "bootstrap"))
    adapted = defaultdict(list)
    for condition in conditions:
        for view, label, evidence in scorer.condition(condition):
            if condition["fused"]:
                adapted[label["key_scope"]].append((view, label, evidence))
            elif label["scheme"] == "none":
                scorer.pool(label, evidence)
    for members in adapted.values():
        scorer.combine(members)

    numbers: dict[str, int] = {}
    for row in () if names else scorer.tables["speakers"]:
        row["speaker"] = numbers.setdefault(row["speaker"], len(numbers) + 1)
    write_results(out, scorer.tables.pop("results", []))
    for name, rows in scorer.tables.items():
        write_rows(out / f"{name}.csv", rows)
    if protocol:
        table = protocol.table if names else protocol.table[["target"]]
        table.map(lambda cell: spreadsheet(cell) if isinstance(cell, str) else int(cell)).assign(
            **scorer.scores
        ).to_csv(
            out / f"scores-{title}.csv.gz",
            index=False,
            float_format="%.5g",
            compression={"method": "gzip", "mtime": 0},
        )
