"""SpeechBrain's speaker models, such as ECAPA-TDNN, through their own `encode_batch`."""

import shutil
from pathlib import Path

import numpy as np

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError
from leakbench.speech.models.sources import is_speechbrain, require_trust
from leakbench.speech.verifiers.verifier import SHORTEST

KIND = "a SpeechBrain speaker model"
_MODULES = ("compute_features", "mean_var_norm", "embedding_model")
claims = is_speechbrain


def check(path: Path, name: str, trusted: bool) -> None:
    require_trust(name, trusted)


class Encoder:
    def __init__(self, folder: Path) -> None:
        import torch

        from leakbench.hardware import choose_hardware
        from leakbench.speech.models.hyperparams import load_hyperparams
        from leakbench.speech.models.speechbrain_import import from_speechbrain

        parts = load_hyperparams(folder, self_contained=True)
        if missing := [name for name in _MODULES if name not in parts["modules"]]:
            raise InputError(
                f"{folder} cannot verify speakers: it has no module {missing[0]}. Name a speaker "
                "model, such as speechbrain/spkrec-ecapa-voxceleb."
            )
        if parts.get("sample_rate", SAMPLE_RATE) != SAMPLE_RATE:
            raise InputError(f"{folder} does not work at 16 kHz. Name another verifier.")
        device = torch.empty(0, device=choose_hardware("float32").device).device  # with its index
        self.model = from_speechbrain("inference.classifiers", "EncoderClassifier")(
            parts["modules"], parts, run_opts={"device": str(device)}
        )
        for module in self.model.modules():
            if hasattr(module, "_get_gauss_noise"):  # an x-vector's scores would vary between runs
                module._get_gauss_noise = lambda shape, device: torch.zeros(shape, device=device)
        try:
            self.embed(np.random.default_rng(0).normal(0, 0.1, SHORTEST).astype(np.float32))
        except (RuntimeError, TypeError, ValueError) as error:
            raise InputError(
                f"{folder} loads but cannot embed audio. Check its hyperparams.yaml. {error}"
            ) from None

    def embed(self, waveform: np.ndarray) -> np.ndarray:
        import torch

        from leakbench.hardware import strict_cuda

        with strict_cuda, torch.no_grad():
            return self.model.encode_batch(torch.from_numpy(waveform)).flatten().cpu().numpy()


def load(path: Path, precision: str) -> Encoder:
    return Encoder(path)


def store(path: Path, out: Path) -> None:
    for file in path.iterdir():
        if file.is_file() and not file.name.startswith("."):
            shutil.copyfile(file, out / file.name)
    Encoder(out)
