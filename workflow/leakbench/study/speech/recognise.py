"""The job that protects, attacks, transcribes and embeds one shard, for every N.

Ciphertexts stay in memory: making one takes less time than reading it back.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from leakbench.corpora.corpus import Utterance
from leakbench.metrics.waveform import fidelity
from leakbench.speech.attacks.threats import Guess
from leakbench.speech.keys import Key, load_key
from leakbench.speech.models.cores import on_each_core
from leakbench.speech.models.inference import ModelOutput
from leakbench.speech.models.sources import geometry
from leakbench.study.speech.ears import Ear, Known
from leakbench.study.speech.heard import Row, load_rows, save_rows
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import Protector, draw_key, under_key
from leakbench.study.speech.sampling import in_share, study_rng
from leakbench.study.speech.threat_models import run_attack


def _row(
    utterance: Utterance,
    n_keys: int | None,
    heard: ModelOutput,
    shared_key: bool = False,
    **measured: Any,
) -> Row:
    said = {"text": heard.text, "embeddings": heard.embeddings}
    return {"id": utterance.id, "n_keys": n_keys, "shared_key": shared_key} | said | measured


def _each_utterance(
    out: Path, corpus: Path, label: str, work: Callable[[Utterance], list[Row]]
) -> None:
    utterances = read_listing(corpus)
    results = tqdm(on_each_core(work, utterances), label, len(utterances), unit="utterance")
    save_rows(out, [row for rows in results for row in rows])


def _plain_results(plain: Path | None, ear: Ear) -> dict[str, ModelOutput]:
    rows = load_rows(plain) if plain else []
    return {
        r["id"]: ModelOutput(r["text"], {k: r["embeddings"][k] for k in ear.network.backends})
        for r in rows
    }


def _wants_words(ear: Ear, utterance: Utterance, share: float) -> bool:
    """A model with back ends may skip the words, and so most of its layers."""
    return not ear.network.backends or in_share(utterance.id, share)


def recognise_plain(
    out: Path, corpus: Path, model: Sequence[Path], precision: str, share: float
) -> None:
    ear = Ear(model, precision)
    _each_utterance(
        out,
        corpus,
        "plain",
        lambda u: [_row(u, None, ear.hear(u.read(), _wants_words(ear, u, share)))],
    )


def recognise_encrypted(
    out: Path,
    corpus: Path,
    model: Sequence[Path],
    plain: Path,
    n_keys: Sequence[int],
    correct_key: bool,
    seed: int,
    precision: str,
    share: float,
) -> None:
    """The encrypted model, under the utterance's own key or, past the header's check, another."""
    ear, client = Ear(model, precision), geometry(model[0])
    before = _plain_results(plain, ear)

    def work(utterance: Utterance) -> list[Row]:
        recording, rows = utterance.read(), []
        for n in n_keys:
            key = draw_key(n, client, study_rng(seed, "protect", n, utterance.id))
            served = (
                key
                if correct_key
                else draw_key(n, client, study_rng(seed, "other", n, utterance.id))
            )
            blocks, words = (
                under_key(recording, key).intercepted.blocks,
                _wants_words(ear, utterance, share),
            )
            rows.append(
                _row(
                    utterance,
                    n,
                    ear.serve(blocks, served, words, (recording, before[utterance.id])),
                )
            )
        return rows

    _each_utterance(out, corpus, "correct key" if correct_key else "wrong key", work)


def _recovery(recording: np.ndarray, key: Key | None, guess: Guess) -> dict[str, Any]:
    match = fidelity(recording, guess.waveform)
    measured: dict[str, Any] = {"snr": match.snr, "exact": match.exact, "claimed": guess.claimed}
    if key and guess.key and guess.key.matrices.shape == key.matrices.shape:
        errors = (np.abs(key.matrices - sign * guess.key.matrices).max() for sign in (1, -1))
        measured["key_error"] = float(min(errors))
    return measured


def recognise_attacked(
    out: Path,
    corpus: Path,
    model: Sequence[Path],
    attack: str,
    threat: str,
    n_keys: Sequence[int | None],
    seed: int,
    precision: str,
    share: float,
    plain: Path | None = None,
    keys: Path | None = None,
    **protection: Any,
) -> None:
    """Each utterance has its own key. With `keys`, it is also embedded under the shared one."""
    ear = Ear(model, precision)
    protect = Protector(geometry(model[0]), **protection)
    before = _plain_results(plain, ear)
    shared = {n: load_key(keys / f"{n}.json") for n in n_keys} if keys else {}

    def work(utterance: Utterance) -> list[Row]:
        recording, rows = utterance.read(), []
        known: Known = [(recording, before[utterance.id])] if before else []
        versions = [
            (
                n,
                False,
                protect(utterance, recording, n, study_rng(seed, "protect", n, utterance.id)),
            )
            for n in n_keys
        ]
        versions += [(n, True, under_key(recording, key)) for n, key in shared.items()]
        for n, is_shared, version in versions:
            guess = run_attack(attack, threat, version, utterance, recording, ear.kernel.numpy())
            words = _wants_words(ear, utterance, share) and not is_shared
            computes = threat not in ("ignorant", "semi-informed")
            measured = _recovery(recording, version.key, guess) if computes else {}
            rows.append(
                _row(utterance, n, ear.hear(guess.waveform, words, known), is_shared, **measured)
            )
        return rows

    _each_utterance(out, corpus, attack.rpartition(":")[2], work)
