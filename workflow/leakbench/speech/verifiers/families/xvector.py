"""transformers' x-vector checkpoints, and the verifiers that a study trains."""

from pathlib import Path

import numpy as np

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError
from leakbench.speech.models.sources import geometry, is_speechbrain, read_json

KIND = "a transformers x-vector checkpoint"


def claims(path: Path) -> bool:
    described = (path / "leakbench.json").is_file() or "model_type" in read_json(
        path, "config.json"
    )
    return described and not is_speechbrain(path)


def check(path: Path, name: str, trusted: bool) -> None:
    ours = read_json(path, "leakbench.json").get("description", {})
    architecture = "".join(read_json(path, "config.json").get("architectures") or [])
    if not ours.get("backends") and "ForXVector" not in architecture:
        raise InputError(f"{name} cannot verify speakers: it has no x-vector head. Name {KIND}.")
    if ours.get("encryption"):
        raise InputError(f"{name} is encrypted, and takes only ciphertexts. Name the plain model.")
    if geometry(path).sample_rate != SAMPLE_RATE:
        raise InputError(f"{name} does not work at 16 kHz. Name another verifier.")


class Xvector:
    def __init__(self, folder: Path, precision: str) -> None:
        from leakbench.speech.models.checkpoints import load_model
        from leakbench.speech.models.inference import Runner

        self.runner = Runner(load_model(folder), precision)

    def embed(self, waveform: np.ndarray) -> np.ndarray:
        from leakbench.speech.models.inference import frame

        heard = self.runner.hear(frame(self.runner.network, waveform), words=False)
        return next(iter(heard.embeddings.values()))


load = Xvector


def store(path: Path, out: Path) -> None:
    from leakbench.speech.models.checkpoints import load_model
    from leakbench.speech.models.store import save_network

    save_network(load_model(path), out)
