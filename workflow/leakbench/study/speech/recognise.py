"""The job that protects, attacks, transcribes and embeds utterances.

Protected audio stays in memory: making it takes less time than reading it back.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.audio import SAMPLE_RATE
from leakbench.corpora.corpus import Utterance, load_utterances
from leakbench.metrics.waveform import fidelity
from leakbench.speech.attacks.threats import Guess
from leakbench.speech.verifiers import load_verifier
from leakbench.study.speech.listing import is_idle, read_listing
from leakbench.study.speech.long_recordings import training_speech
from leakbench.study.speech.models import Known, Models, Shapes
from leakbench.study.speech.outputs import Row, load_rows, save_each
from leakbench.study.speech.protection import Attacker, Protected, Protection, generators
from leakbench.study.speech.sampling import in_share, spread


def load_attacker(
    model: Path, precision: str, fitted: Path | None = None, **attack: Any
) -> Attacker:
    attacker = Attacker(model, **attack)
    if fitted and attacker.learner:
        attacker.learner.load(fitted, Models([model], precision).runner)
    return attacker


def _recovery(recording: np.ndarray, protected: Protected, guess: Guess) -> dict[str, Any]:
    match = fidelity(recording, guess.waveform)
    measured: dict[str, Any] = {"snr": match.snr, "exact": match.exact, "claimed": guess.claimed}
    key_error = protected.protector and getattr(protected.protector.scheme, "key_error", None)
    return measured | {"key_error": key_error and guess.key and key_error(protected.key, guess.key)}


def recognise(
    out: Path,
    corpora: Sequence[Path],
    model: Sequence[Path],
    backends: Shapes,
    precision: str,
    share: float,
    seed: int = 0,
    stream: Sequence[Any] = (),
    scopes: Mapping[str, bool] | None = None,
    background: Mapping[str, Any] | None = None,
    trained_on: Sequence[Path] = (),
    unless_idle: Sequence[Path] = (),
    plain: Path | None = None,
    labels: Path | None = None,
    listener: Path | None = None,
    language: str = "en",
    verifiers: Sequence[Mapping[str, Any]] = (),
    stored: Sequence[Path] = (),
    scheme: str | None = None,
    options: Mapping[str, Any] | None = None,
    protected: Sequence[Path] = (),
    **attack: Any,
) -> None:
    """Without a scheme or an attack, this hears plain speech.

    `scopes` says for each key scope whether the words are wanted, and `stream` sets one setting's
    keys apart from another's. `background` picks the part of a training corpus that a back end is
    fitted on. Utterances that the attacker was `trained_on` are left to another.
    """
    if unless_idle and all(map(is_idle, unless_idle)):
        return
    excluded = {utterance.id for utterance in read_listing(*trained_on)}
    if background:
        utterances = spread(training_speech(*corpora), background["utterances"])
    else:
        utterances = [u for u in read_listing(*corpora) if u.id not in excluded]
    most_samples = round(background["seconds"] * SAMPLE_RATE) if background else None
    models, protect = (
        Models(model, precision, backends),
        Protection(model[0], scheme, options, protected),
    )
    attacker = load_attacker(model[0], precision, **attack) if attack else None
    before = {row["id"]: row for row in load_rows(*filter(None, [plain]))}
    owners = {u.id: u.speaker for u in load_utterances(labels / "labels.jsonl")} if labels else {}
    folders = (folder / "verifier" for folder in stored)
    others = {
        each["name"]: load_verifier(each["code"] or next(folders), each["trusted"], precision)
        for each in verifiers
    }
    if listener:
        from leakbench.speech.models.listener import Listener

        second = Listener(listener / "checkpoint-files", precision, language)

    def work(utterance: Utterance) -> list[Row]:
        recording, rows = utterance.read(), []
        known: Known = [(recording, before[utterance.id])] if before else []
        for scope, wants_words in (scopes or {"": True}).items():
            owner = owners.get(utterance.id)
            rng, key_rng = generators(seed, stream, utterance, scope, owner, bool(background))
            row: Row = {"id": utterance.id, "key_scope": scope}
            waveform, words = recording, wants_words and in_share(utterance.id, share)
            if not (words or backends):
                continue
            if attacker:
                version = protect(utterance, recording, rng, key_rng)
                guess = attacker(version, utterance, recording)
                waveform = guess.waveform
                row |= _recovery(recording, version, guess) if wants_words else {}
            waveform = waveform[:most_samples]
            if listener:
                rows.append(row | {"text": second.transcribe(waveform), "embeddings": {}})
                continue
            output = models.run(waveform, words, known)
            further = {name: verifier.embed(waveform) for name, verifier in others.items()}
            rows.append(row | output | {"embeddings": output["embeddings"] | further})
        return rows

    save_each(out, utterances, work)
