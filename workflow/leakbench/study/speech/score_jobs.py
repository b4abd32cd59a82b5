"""The jobs that see the truth, and write the tidy files from which the report is drawn."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.corpora.corpus import load_utterances
from leakbench.metrics.verification import det_curve
from leakbench.study.speech import scoring
from leakbench.study.speech.heard import Row, load_rows
from leakbench.study.speech.listing import read_json, read_listing

Tables = dict[str, list[dict[str, Any]]]


def read_truth(labels: Path) -> scoring.Truth:
    return {utterance.id: utterance for utterance in load_utterances(labels / "labels.jsonl")}


def _write(out: Path, tables: Tables) -> None:
    for name, rows in tables.items():
        if rows:
            frame = pd.DataFrame(rows)
            whole = {column: "Int64" for column in ("n_keys", "seed") if column in frame}
            frame.astype(whole).to_csv(out / f"{name}.csv", index=False, float_format="%.6g")


def _vectors(rows: Sequence[Row], backend: str) -> dict[str, np.ndarray]:
    return {row["id"]: row["embeddings"][backend] for row in rows}


def score(
    out: Path,
    labels: Path,
    heard: Sequence[Path],
    verifiers: Sequence[Path],
    conditions: Sequence[Mapping[str, Any]],
    seed: int,
    trials: Path | None = None,
) -> None:
    """Each condition gives its shards as indices into `heard`, and its verifier likewise.

    The first condition is plain speech, on which the ignorant attacker enrols.
    """
    truth = read_truth(labels)
    protocol = scoring.Protocol.read(trials, truth) if trials else None
    plain = load_rows(*(heard[index] for index in conditions[0]["heard"]))
    tables: Tables = defaultdict(list)
    for condition in conditions:
        settings = defaultdict(list)
        for row in load_rows(*(heard[index] for index in condition["heard"])):
            settings[row["n_keys"], row["shared_key"]].append(row)
        for (n_keys, shared), rows in settings.items():
            label = {**condition["label"], "n_keys": n_keys or None, "shared_key": shared}
            label["condition"] += "-shared-key" * shared
            measures: list[scoring.Measure] = []
            if condition["words"] and not shared:
                measures += scoring.word_measures(condition["words"], rows, truth, seed)
                measures += scoring.recovery_measures(rows, truth, seed)
            if protocol and (backend := label["backend"]):
                tried = _vectors(rows, backend)
                enrolled = (
                    _vectors(plain, backend) if condition["enrols_plain"] and not shared else tried
                )
                scored = protocol.score(enrolled, tried)
                gender = read_json(verifiers[condition["verifier"]] / "verifier.json")["gender"]
                measures += [
                    *scoring.trial_measures(scored, seed),
                    *scoring.gender_measures(tried, gender, truth, seed),
                ]
                name = {column: label[column] for column in ("scheme", "condition", "n_keys")}
                curve = zip(
                    *det_curve(scored.score.to_numpy(), scored.target.to_numpy(), 60), strict=True
                )
                tables["det"] += [name | {"p_fa": p_fa, "p_miss": p_miss} for p_fa, p_miss in curve]
                tables["speakers"] += [
                    name | speaker for speaker in scoring.speaker_exposure(scored)
                ]
            tables["speech"] += [label | measure for measure in measures]
    _write(out, tables)


def score_sweep(out: Path, labels: Path, sweep: Path, seed: int) -> None:
    truth, settings = read_truth(labels), defaultdict(list)
    for row in read_json(sweep / "sweep.json"):
        settings[row["axis"], row["setting"]].append(row)
    tables: Tables = {"sweep": []}
    for (axis, setting), rows in settings.items():
        measures = list(scoring.share_measures(("success", "exact"), rows, truth, seed))
        for metric in ("attacker_wer", "authorised_wer"):
            measures += scoring.word_measures(metric, rows, truth, seed, metric)
        tables["sweep"] += [{"axis": axis, "setting": setting} | measure for measure in measures]
    _write(out, tables)


def gather_training(out: Path, runs: Sequence[Path], labels: Sequence[Mapping[str, Any]]) -> None:
    checks = [
        {**label, "validation_wer": None, "blank_share": None, **check}
        for run, label in zip(runs, labels, strict=True)
        for check in read_json(run / "history.json")
    ]
    _write(out, {"training": checks})


def describe_corpus(
    out: Path,
    labels: Path,
    shards: Sequence[Path],
    training: Sequence[Path],
    plain: Sequence[Path],
    facts: Mapping[str, Any],
    trials: Path | None = None,
) -> None:
    def minutes(folders: Sequence[Path]) -> float:
        return round(
            sum(sorted(s for folder in folders for s in read_json(folder / "seconds.json"))) / 60, 2
        )

    truth = read_truth(labels)
    transcribed = [
        truth[row["id"]].text or "" for row in load_rows(*plain) if row["text"] is not None
    ]
    counts = {
        "speakers": len({u.speaker for u in truth.values()} - {None}),
        "utterances": len(truth),
        "minutes": minutes(shards),
        "words": sum(len(text.split()) for text in transcribed),
        "training_speakers": len({u.speaker for u in read_listing(*training)} - {None}),
        "training_minutes": minutes(training),
    }
    if trials:
        content = read_json(trials / "trials.json")
        targets = content["table"]["target"]
        counts |= {
            "target_trials": sum(targets),
            "nontarget_trials": len(targets) - sum(targets),
            "trials_hash": content["hash"],
        }
    (out / "corpus.json").write_text(
        json.dumps({name: v for name, v in (counts | dict(facts)).items() if v})
    )
