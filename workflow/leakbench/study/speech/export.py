"""The job that writes a verifier that stands alone, and its embeddings for the template half."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from leakbench.speech.models.store import load_network, save_network, shortened
from leakbench.study.speech.adaptation import Background
from leakbench.study.speech.listing import read_json, read_listing, read_truth
from leakbench.study.speech.models import Shapes, with_backends
from leakbench.study.speech.outputs import load_rows


def _background(
    background: Sequence[Path], training: Sequence[Path], kind: str, shrinkage: float | None
) -> Background:
    known = {utterance.id: utterance for utterance in read_listing(*training)}
    rows = [row for row in load_rows(*background) if row["id"] in known]
    vectors = np.stack([row["embeddings"][kind] for row in rows])
    return Background([known[row["id"]] for row in rows], vectors, shrinkage)


def export_verifier(
    out: Path, model: Sequence[Path], shapes: Shapes, kind: str, **fit: Any
) -> None:
    """For `leakbench verify`."""
    network = with_backends(load_network(*model), {kind: shapes[kind]}, head=None)
    network = shortened(network, network.backends[kind].depth)
    backend = network.backends[kind]
    backend.centre, backend.whitening = map(
        torch.from_numpy, _background(kind=kind, **fit).transform
    )
    save_network(network, out / "verifier")


def export_embeddings(
    out: Path,
    labels: Path,
    trials: Path,
    plain: Sequence[Path],
    kind: str,
    cross_fitted: bool,
    **fit: Any,
) -> None:
    background, truth = _background(kind=kind, **fit), read_truth(labels)
    learnt = {utterance.id for utterance in read_listing(*fit["training"]) if cross_fitted}
    enrolled = {
        n for names in read_json(trials / "trials.json")["enrolment"].values() for n in names
    }
    rows = [row for row in load_rows(*plain) if row["id"] not in learnt]
    owners = np.array([truth[row["id"]].speaker or row["id"] for row in rows])
    enrols = np.array([row["id"] in enrolled for row in rows])
    for speaker in np.unique(owners):  # in a list of pairs, nearly every utterance is a model
        own = np.flatnonzero(owners == speaker)
        if enrols[own].mean() > 0.8:
            enrols[own[-(-len(own) // 2) :]] = False
    np.savez(
        out / "embeddings.npz",
        train=background.embed(background.vectors),
        train_speakers=np.array([str(u.speaker) for u in background.utterances]),
        test=background.embed(np.stack([row["embeddings"][kind] for row in rows])),
        test_speakers=owners,
        test_enrol=enrols,
    )
