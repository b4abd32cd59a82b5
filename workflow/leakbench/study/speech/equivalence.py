"""The job that checks the encrypted model against the plain one, end to end in float32."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tqdm import tqdm

from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import load_key
from leakbench.speech.models.encryption import encrypt_model
from leakbench.speech.models.inference import ModelOutput, Runner, frame
from leakbench.speech.models.store import load_network
from leakbench.study.speech.listing import read_listing


def _gaps(plain: Sequence[ModelOutput], served: Sequence[ModelOutput]) -> dict[str, float]:
    pairs, gaps = list(zip(plain, served, strict=True)), {}
    logits = [
        (a.logits - b.logits).abs().max()
        for a, b in pairs
        if a.logits is not None and b.logits is not None
    ]
    if logits:
        gaps["logit_gap"] = float(max(logits))
        gaps["same_transcripts"] = 100 * float(np.mean([a.text == b.text for a, b in pairs]))
    for kind in plain[0].embeddings:
        first, second = (
            np.stack([heard.embeddings[kind] for heard in side]) for side in (plain, served)
        )
        gaps["score_gap"] = float(np.abs(first @ first.T - second @ second.T).max())
    return gaps


def compare(
    out: Path,
    corpus: Path,
    model: Sequence[Path],
    keys: Path,
    n_keys: Sequence[int],
    precision: str,
) -> None:
    network = load_network(*model)
    recordings = [utterance.read() for utterance in read_listing(corpus)]
    runner = Runner(network, precision)
    plain = [runner.hear(frame(network, recording)) for recording in recordings]
    rows = []
    for n in tqdm(n_keys, "equivalence"):
        key = load_key(keys / f"{n}.json")
        runner = Runner(encrypt_model(network, key), precision)
        served = [runner.hear(torch.from_numpy(encrypt(x, key).whole_blocks)) for x in recordings]
        rows += [
            {"n_keys": n, "metric": metric, "value": v}
            for metric, v in _gaps(plain, served).items()
        ]
    labels = {
        "scheme": "orthogonal",
        "condition": "correct-key",
        "attack": "correct-key",
        "role": "control",
    }
    pd.DataFrame(rows).assign(**labels, shared_key=False).to_csv(out / "speech.csv", index=False)
