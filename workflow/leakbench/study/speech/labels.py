"""The jobs that record the truth: who said what, and the verification trials."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from leakbench.corpora.corpus import Corpus, save_utterances
from leakbench.corpora.sources import read_corpus
from leakbench.corpora.trial_lists import read_trials
from leakbench.corpora.trials import generate_trials
from leakbench.corpora.voxceleb import TRIALS_NAME
from leakbench.faults import refuse
from leakbench.study.speech.public_corpora import public_utterances


def _corpus(download: Path | None, voxceleb: str | None, local: Mapping[str, Any] | None) -> Corpus:
    if download is None:
        return read_corpus(**local or {})
    utterances = public_utterances(download, voxceleb)
    faults: list[str] = []
    trials = read_trials([download / TRIALS_NAME], [], utterances, faults) if voxceleb else None
    refuse(download, faults)
    return Corpus(utterances, trials)


def write_labels(
    out: Path,
    download: Path | None = None,
    voxceleb: str | None = None,
    local: Mapping[str, Any] | None = None,
) -> None:
    utterances = _corpus(download, voxceleb, local).utterances
    save_utterances((replace(u, path=Path()) for u in utterances), out / "labels.jsonl")


def write_trials(
    out: Path,
    enrolment_count: int,
    download: Path | None = None,
    voxceleb: str | None = None,
    local: Mapping[str, Any] | None = None,
) -> None:
    corpus = _corpus(download, voxceleb, local)
    trials = corpus.trials or generate_trials(corpus.utterances, enrolment_count)
    columns = {name: trials.table[name].tolist() for name in ("model", "utterance", "target")}
    content = {"enrolment": trials.enrolment, "table": columns}
    digest = hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]
    (out / "trials.json").write_text(json.dumps(content | {"hash": digest}))
