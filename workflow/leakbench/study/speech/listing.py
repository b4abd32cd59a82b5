"""The list of utterances that a corpus job leaves for the others."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from leakbench.audio import duration
from leakbench.corpora.corpus import Utterance, load_utterances, save_utterances

OWN_AUDIO = "audio"  # paths that begin so lie in the job's own folder


def _located(folder: Path, utterances: Sequence[Utterance]) -> list[Utterance]:
    return [
        replace(u, path=folder / u.path) if u.path.parts[0] == OWN_AUDIO else u for u in utterances
    ]


def write_listing(out: Path, utterances: Sequence[Utterance], labelled: bool) -> None:
    """Evaluation utterances are listed without labels, which only scoring may see."""
    if not labelled:
        utterances = [Utterance(u.id, u.path, start=u.start, end=u.end) for u in utterances]
    save_utterances(utterances, out / "utterances.jsonl")
    seconds = [duration(u.path, u.start, u.end) for u in _located(out, utterances)]
    (out / "seconds.json").write_text(json.dumps(seconds))


def read_listing(*folders: Path) -> list[Utterance]:
    return [
        u
        for folder in folders
        for u in _located(folder, load_utterances(folder / "utterances.jsonl"))
    ]


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def is_idle(fitted: Path) -> bool:
    """Whether an attack found on its training pairs that it cannot help."""
    return (fitted / "attack.json").is_file() and read_json(fitted / "attack.json")["idle"]


def read_truth(labels: Path) -> dict[str, Utterance]:
    utterances = sorted(load_utterances(labels / "labels.jsonl"), key=lambda u: u.id)
    return {utterance.id: utterance for utterance in utterances}
