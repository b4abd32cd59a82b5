"""The jobs that store a checkpoint with the study, so that later jobs need no network."""

import shutil
from pathlib import Path

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.encrypted_layer import check_suitable
from leakbench.speech.models.sources import model_folder
from leakbench.speech.models.store import redescribed, save_network
from leakbench.speech.verifiers import store_verifier


def fetch_model(out: Path, model: str, revision: str | None, trusted: bool, needs: str) -> None:
    """`needs` is "head" for a recogniser, "pretrained" for an x-vector checkpoint, or "trunk"."""
    network = load_model(model, revision, trusted)
    check_suitable(network.convolutions[0].conv)
    if network.description.sample_rate != SAMPLE_RATE:
        raise InputError(f"{model} does not work at 16 kHz, as studies do. Name another model.")
    if needs == "head" and network.head is None:
        raise InputError(
            f"{model} has no CTC head, so it cannot be the recogniser. Name a fine-tuned one."
        )
    if needs == "pretrained" and "pretrained" not in network.backends:
        raise InputError(
            f"{model} is not an x-vector checkpoint. Choose another `verifier.backend`."
        )
    head = network.description.head if needs == "head" else None
    save_network(
        redescribed(network, head=head, backends={needs: {}} if needs == "pretrained" else {}), out
    )


def fetch_listener(out: Path, model: str, revision: str | None) -> None:
    shutil.copytree(
        model_folder(model, revision), out / "checkpoint-files", ignore=shutil.ignore_patterns(".*")
    )


def fetch_verifier(out: Path, model: str, revision: str | None, trusted: bool) -> None:
    store_verifier(model, revision, trusted, out / "verifier")
