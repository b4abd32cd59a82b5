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
from leakbench.study.speech.adaptation import Background, fusion_weights, label_of, unit
from leakbench.study.speech.listing import read_json, read_listing, read_truth
from leakbench.study.speech.outputs import Row, load_rows
from leakbench.study.speech.protocol import Protocol, pooled
from leakbench.study.speech.sampling import rank
from leakbench.study.speech.training_flags import training_flags

MOST_POOLED = 3  # utterances of one speaker
Condition = Mapping[str, Any]  # as conditions.Condition, with jobs as indices of folders


@dataclass(frozen=True, eq=False)
class View:
    """The evaluation's embeddings by one verifier, with the back end of each fold."""

    tried: np.ndarray
    backgrounds: Sequence[Background | None]
    pooled_vectors: np.ndarray


@dataclass
class Scorer:
    folders: Sequence[Path]
    truth: Mapping[str, Utterance]
    protocol: Protocol | None
    folds: Sequence[Sequence[int]]
    plain: Condition
    shrinkage: float
    pretrained: Sequence[str]
    columns: Sequence[str]
    metrics: Sequence[Metric]
    seed: int
    tables: dict[str, list[dict[str, Any]]] = field(default_factory=lambda: defaultdict(list))
    scores: dict[str, np.ndarray] = field(default_factory=dict)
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
            np.array([not (is_crossed and n in own) for n in self.truth]) for own in self.training
        ]

    @cached_property
    def references(self) -> dict[str, str | None]:
        """Without transcripts, the words are those that the recogniser hears in plain speech."""
        heard = {row["id"]: row["text"] for row in self.rows(self.plain["outputs"])}
        return {n: heard.get(n) if u.text is None else u.text for n, u in self.truth.items()}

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
            for own, background in zip(self.attacked, view.backgrounds, strict=True):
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
        galleries = [self.protocol.gallery(enrolled, tried, own) for own in self.attacked]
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
        if not (rows := self.rows(condition["outputs"], condition["rows"] or label["key_scope"])):
            return
        histories = [self.folders[index] / "history.json" for index in condition["runs"]]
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
            view = enrolled = self.view(condition, rows, model)
            if condition["enrols_plain"]:
                enrolled = self.view(self.plain, self.rows(self.plain["outputs"]), model)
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
            for fold, own in enumerate(self.attacked):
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
    metrics: Sequence[str],
    names: bool,
    title: str,
    seed: int,
    trials: Path | None = None,
    **study: Any,
) -> None:
    """Unless `names`, the files that a report may copy know speakers and trials by number."""
    truth = read_truth(labels)
    protocol = Protocol.read(trials, truth) if trials else None
    chosen = [*METRICS, *map(plugins.load, metrics)]
    scorer = Scorer(
        truth=truth, protocol=protocol, metrics=chosen, seed=rank(seed, "bootstrap"), **study
    )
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
