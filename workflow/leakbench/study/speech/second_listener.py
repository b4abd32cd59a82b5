"""The job in which a second recogniser hears what an attack yields."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from leakbench.speech.models.listener import Listener
from leakbench.speech.models.sources import geometry
from leakbench.speech.models.store import load_network
from leakbench.study.speech.heard import save_rows
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import Protector
from leakbench.study.speech.sampling import in_share, study_rng
from leakbench.study.speech.threat_models import run_attack


def transcribe_again(
    out: Path,
    corpus: Path,
    model: Path,
    listener: Path,
    attack: str,
    threat: str,
    n_keys: Sequence[int | None],
    seed: int,
    precision: str,
    share: float,
    **protection: Any,
) -> None:
    second = Listener(listener / "checkpoint-files", precision)
    protect = Protector(geometry(model), **protection)
    kernel = load_network(model).kernels[0].numpy()
    rows = []
    for utterance in tqdm([u for u in read_listing(corpus) if in_share(u.id, share)], "listener"):
        recording = utterance.read()
        for n in n_keys:
            version = protect(utterance, recording, n, study_rng(seed, "protect", n, utterance.id))
            text = second.transcribe(
                run_attack(attack, threat, version, utterance, recording, kernel).waveform
            )
            rows.append(
                {
                    "id": utterance.id,
                    "n_keys": n,
                    "shared_key": False,
                    "text": text,
                    "embeddings": {},
                }
            )
    save_rows(out, rows)
