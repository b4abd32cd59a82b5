"""The jobs that record the truth: who said what, and the verification trials."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from leakbench.corpora.corpus import Corpus, Trials, save_utterances
from leakbench.corpora.sources import read_corpus
from leakbench.corpora.trial_lists import read_trials
from leakbench.corpora.trials import generate_trials
from leakbench.corpora.voxceleb import TRIALS_NAME
from leakbench.errors import InputError
from leakbench.faults import refuse
from leakbench.study.speech.public_corpora import public_utterances
from leakbench.study.speech.sampling import select


def _corpus(
    voxceleb: str | None, local: Mapping[str, Any] | None, download: Path | None = None
) -> Corpus:
    if download is None:
        return read_corpus(**local or {})
    utterances = public_utterances(download, voxceleb)
    faults: list[str] = []
    trials = read_trials([download / TRIALS_NAME], [], utterances, faults) if voxceleb else None
    refuse(download, faults)
    return Corpus(utterances, trials)


def write_labels(out: Path, **source: Any) -> None:
    utterances = _corpus(**source).utterances
    save_utterances((replace(u, path=Path()) for u in utterances), out / "labels.jsonl")


def _within_halves(corpus: Corpus, enrolment_count: int) -> Trials:
    """Under cross-fitting, an impostor from the other half would be one the attacker trained on."""
    halves = [select(corpus.utterances, {"half": half}) for half in (0, 1)]
    if not (listed := corpus.trials):
        first, second = (generate_trials(half, enrolment_count) for half in halves)
        return Trials(first.enrolment | second.enrolment, pd.concat([first.table, second.table]))
    is_first = {utterance.id for utterance in halves[0]}
    models = [model for model, names in listed.enrolment.items() if names[0] in is_first]
    table = listed.table[listed.table.model.isin(models) == listed.table.utterance.isin(is_first)]
    if table.target.nunique() < 2:
        raise InputError(
            "Without training data the attackers learn from half of the speakers and attack the "
            "other half, but too few of the listed trials stay within a half. Name `training`."
        )
    return Trials(listed.enrolment, table)


def write_trials(out: Path, enrolment_count: int, cross_fitted: bool, **source: Any) -> None:
    corpus = _corpus(**source)
    if cross_fitted:
        trials = _within_halves(corpus, enrolment_count)
    else:
        trials = corpus.trials or generate_trials(corpus.utterances, enrolment_count)
    columns = {name: trials.table[name].tolist() for name in ("model", "utterance", "target")}
    content = {"enrolment": trials.enrolment, "table": columns}
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
    dropped = len((corpus.trials or trials).table) - len(trials.table)
    (out / "trials.json").write_text(json.dumps(content | {"hash": digest, "dropped": dropped}))
