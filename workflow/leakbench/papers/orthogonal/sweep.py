"""The job that asks whether any setting would stop key recovery, and at what cost to the user."""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from leakbench.audio import SAMPLE_RATE
from leakbench.corpora.corpus import Utterance
from leakbench.metrics.metric import Evidence, Metric, measure
from leakbench.metrics.speech import share, word_error_rate
from leakbench.metrics.waveform import fidelity
from leakbench.papers.orthogonal.controls import serve
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.attacks.ciphertext_only import recover_key
from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.cipher import encrypt, join_blocks, rotate
from leakbench.speech.models.cores import on_each_core
from leakbench.study.results import write_rows
from leakbench.study.speech.listing import read_json, read_listing, read_truth
from leakbench.study.speech.models import Models
from leakbench.study.speech.sampling import rank, study_rng

SUCCESS_DB = 20.0


def with_noise(signal: np.ndarray, snr_db: float, rng: np.random.Generator) -> np.ndarray:
    return (signal + rng.normal(0, signal.std() * 10 ** (-snr_db / 20), signal.shape)).astype(
        np.float32
    )


def _nearest_waveform(blocks: np.ndarray, stride: int) -> np.ndarray:
    """Average the copies of each sample, as the key holder would to lessen noise."""
    places = (np.arange(len(blocks))[:, None] * stride + np.arange(blocks.shape[1])).ravel()
    return np.bincount(places, blocks.ravel()) / np.bincount(places)


def sweep(
    out: Path,
    corpus: Path,
    model: Path,
    axes: Mapping[str, Sequence[float]],
    base_n_keys: int,
    seed: int,
    precision: str,
) -> None:
    models = Models([model], precision)

    def work(utterance: Utterance) -> list[dict[str, Any]]:
        recording, rows = utterance.read(), []
        known = [(recording, models.run(recording))]
        for axis, value in ((axis, value) for axis, values in axes.items() for value in values):
            rng = study_rng(seed, "sweep", axis, value, utterance.id)
            n_keys = int(value) if axis == "n_keys" else base_n_keys
            key = Orthogonal(n_keys, client=models.geometry).keygen(rng)
            sent = with_noise(recording, value, rng) if axis == "plain_noise_snr_db" else recording
            if axis == "seconds":  # from the middle, because recordings open with silence
                length = round(value * SAMPLE_RATE)
                sent = sent[max(len(sent) - length, 0) // 2 :][:length]
            blocks = encrypt(sent, key).whole_blocks
            blocks = with_noise(blocks, value, rng) if axis == "noise_snr_db" else blocks
            guess = recover_key(Intercepted(blocks.ravel(), key.block_size, key.stride)).waveform
            opened = rotate(blocks, key.matrices.mT)
            holders = (join_blocks(opened, key.stride), _nearest_waveform(opened, key.stride))
            success = max(fidelity(holder, guess).snr for holder in holders) > SUCCESS_DB
            row = {"id": utterance.id, "axis": axis, "setting": value, "success": success}
            row["exact"] = fidelity(sent, guess).exact
            if axis != "seconds":  # a cut has no transcript to compare with
                row["attacker_wer"] = models.run(guess, known=known)["text"]
                same = axis != "noise_snr_db"  # then the first layer gives the plain model's output
                served = serve(
                    models,
                    blocks,
                    key,
                    plain=(sent, models.run(sent, known=known)) if same else None,
                )
                row["authorised_wer"] = served["text"]
            rows.append(row)
        return rows

    utterances = read_listing(corpus)
    results = tqdm(on_each_core(work, utterances), "sweep", len(utterances))
    (out / "sweep.json").write_text(json.dumps([row for rows in results for row in rows]))


def score(out: Path, labels: Path, sweep: Path, seed: int) -> None:
    truth, table = read_truth(labels), pd.DataFrame(read_json(sweep / "sweep.json"))
    table["subject"] = [truth[name].speaker or name for name in table.id]
    table["reference"] = [truth[name].text for name in table.id]
    rules = {"success": share, "exact": share}
    rules |= {"attacker_wer": word_error_rate, "authorised_wer": word_error_rate}
    metrics = [Metric(name, name, None, False, partial(rule, name)) for name, rule in rules.items()]
    rows = [
        {"axis": axis, "setting": setting}
        | {k: cells.get(k) for k in ("metric", "value", "low", "high")}
        for (axis, setting), own in table.groupby(["axis", "setting"], sort=False)
        for cells in measure(metrics, Evidence(own, seed=rank(seed, "bootstrap")))
    ]
    write_rows(out / "sweep.csv", rows)
