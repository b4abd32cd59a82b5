"""The job that hands plain speaker embeddings to the template study."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from leakbench.corpora.corpus import load_utterances
from leakbench.study.speech.heard import load_rows
from leakbench.study.speech.listing import read_json


def collect(
    out: Path, labels: Path, trials: Path, verifier: Path, plain: Sequence[Path], backend: str
) -> None:
    speakers = {u.id: u.speaker or u.id for u in load_utterances(labels / "labels.jsonl")}
    enrolled = {
        name for names in read_json(trials / "trials.json")["enrolment"].values() for name in names
    }
    rows = load_rows(*plain)
    owners = np.array([speakers[row["id"]] for row in rows])
    enrols = np.array([row["id"] in enrolled for row in rows])
    for speaker in np.unique(owners):  # in a list of pairs, nearly every utterance is a model
        own = np.flatnonzero(owners == speaker)
        if enrols[own].mean() > 0.8:
            enrols[own[-(-len(own) // 2) :]] = False
    np.savez(
        out / "embeddings.npz",
        train=load_file(verifier / "training.safetensors")["embeddings"],
        train_speakers=np.array(read_json(verifier / "verifier.json")["speakers"]),
        test=np.stack([row["embeddings"][backend] for row in rows]),
        test_speakers=owners,
        test_enrol=enrols,
    )
