"""The job that runs the encrypted model, with the correct key or a wrong one."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from leakbench.corpora.corpus import Utterance
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import Key
from leakbench.speech.models.encrypted_layer import apply_kernels, encrypt_kernel
from leakbench.speech.models.inference import frame
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.models import SAME_SIGNAL_DB, Models, Output, Shapes
from leakbench.study.speech.outputs import Row, load_rows, save_each
from leakbench.study.speech.sampling import in_share, study_rng


def serve(
    models: Models,
    blocks: np.ndarray,
    key: Key,
    words: bool = True,
    plain: tuple[np.ndarray, Output] | None = None,
) -> Output:
    """Run the model, encrypted with `key`, on encrypted blocks.

    Only the first layer differs from the plain model. Where its output is the same as on the
    `plain` recording, the rest of the network is not run again.
    """
    network = models.runner.network
    kernel = network.kernels[0].cpu()
    inputs, kernels = torch.from_numpy(blocks), encrypt_kernel(kernel, key)
    if plain is not None:
        probe = slice(None, None, max(kernels.shape[2] // (4 * key.block_size), 1))
        expected = frame(network, plain[0]) @ kernel[:, probe]
        gap = (apply_kernels(inputs, kernels[..., probe]) - expected).norm()
        if gap <= expected.norm() * 10 ** (-SAME_SIGNAL_DB / 20):
            return models.part_of(plain[1], words)
    result = models.runner.hear(inputs, words, kernels)
    return {"text": result.text, "embeddings": result.embeddings}


def recognise_encrypted(
    out: Path,
    corpora: Sequence[Path],
    model: Sequence[Path],
    backends: Shapes,
    n_keys: int,
    seed: int,
    precision: str,
    share: float,
    plain: Path | None = None,
    trained_on: Sequence[Path] = (),
) -> None:
    """The correct key's rows have the key scope "sample", and the wrong key's "wrong"."""
    models = Models(model, precision, backends)
    scheme = Orthogonal(n_keys, client=models.geometry)
    before = {row["id"]: row for row in load_rows(*filter(None, [plain]))}

    def work(utterance: Utterance) -> list[Row]:
        recording, name = utterance.read(), utterance.id
        own, other = (
            scheme.keygen(study_rng(seed, use, n_keys, name)) for use in ("protect", "other")
        )
        blocks, words = encrypt(recording, own).whole_blocks, in_share(name, share)
        earlier = (recording, before[name]) if before else None
        return [
            {"id": name, "key_scope": scope} | serve(models, blocks, key, words, earlier)
            for scope, key in (("sample", own), ("wrong", other))
            if words or backends
        ]

    excluded = {utterance.id for utterance in read_listing(*trained_on)}
    save_each(out, [u for u in read_listing(*corpora) if u.id not in excluded], work)
