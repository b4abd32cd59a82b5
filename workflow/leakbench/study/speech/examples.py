"""The job that records one utterance as each attacker gets it, for the report's players."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.audio import write_audio
from leakbench.speech.attacks.threats import Intercepted
from leakbench.speech.ciphertext_file import load_ciphertext
from leakbench.speech.keys import load_key
from leakbench.speech.models.sources import geometry
from leakbench.study.speech.ears import Ear, Known
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import Protected, Protector
from leakbench.study.speech.sampling import study_rng
from leakbench.study.speech.threat_models import run_attack


def listen(
    out: Path,
    corpus: Path,
    model: Path,
    tuned: Sequence[Path],
    name: str,
    attacks: Mapping[str, str],
    threats: Mapping[str, str],
    n_keys: int | None,
    seed: int,
    precision: str,
    encrypted: Path | None = None,
    keys: Path | None = None,
    **protection: Any,
) -> None:
    """`attacks` gives each attack's function, and `threats` its threat model."""
    [utterance] = read_listing(corpus)
    ear, recording = Ear([model], precision), utterance.read()
    if encrypted and keys:
        blocks, key = (
            load_ciphertext(encrypted / "ciphertext.wav")[0].whole_blocks,
            load_key(keys / f"{n_keys}.json"),
        )
        version = Protected(Intercepted(blocks.ravel(), key.block_size, key.stride), key, n_keys)
    else:
        protect = Protector(geometry(model), **protection)
        version = protect(
            utterance, recording, None, study_rng(seed, "protect", None, utterance.id)
        )
    clips = {"original": (recording, ear), "protected": (version.intercepted.signal, ear)}
    for condition, function in attacks.items():
        guess = run_attack(
            function, threats[condition], version, utterance, recording, ear.kernel.numpy()
        )
        clips[condition] = (
            guess.waveform,
            Ear([model, *tuned], precision) if condition == "semi-informed" else ear,
        )
    known: Known = []
    examples = []
    for index, (condition, (waveform, hearer)) in enumerate(clips.items()):
        write_audio(out / f"{index}.wav", waveform)
        text = hearer.hear(waveform, known=known if hearer is ear else None).text
        examples.append(
            {
                "scheme": name,
                "n_keys": n_keys,
                "condition": condition,
                "file": f"{index}.wav",
                "transcript": text,
            }
        )
    (out / "examples.json").write_text(json.dumps(examples))
