"""The job that checks the encrypted model against the plain one, end to end in float32."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from leakbench.papers.orthogonal.keys import KEY
from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import load_key
from leakbench.speech.models.encryption import encrypt_model
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.store import load_network
from leakbench.study.results import write_results
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.models import Shapes, with_backends


def compare(
    out: Path,
    corpus: Path,
    model: Sequence[Path],
    keys: Path,
    backends: Shapes,
    label: Mapping[str, Any],
) -> None:
    network, key = with_backends(load_network(*model), backends), load_key(keys / KEY)
    recordings = [utterance.read() for utterance in read_listing(corpus)]
    runner = Runner(network, "float32")
    plain = [runner.hear(frame(network, recording)) for recording in recordings]
    runner = Runner(encrypt_model(network, key), "float32")
    served = [runner.hear(torch.from_numpy(encrypt(x, key).whole_blocks)) for x in recordings]
    pairs, gaps = list(zip(plain, served, strict=True)), {}
    if network.head is not None:
        gaps["logit_gap"] = max(float((a.logits - b.logits).abs().max()) for a, b in pairs)  # type: ignore[operator]
        gaps["same_transcripts"] = 100 * float(np.mean([a.text == b.text for a, b in pairs]))
    for kind in backends:
        first, second = (np.stack([o.embeddings[kind] for o in side]) for side in (plain, served))
        gaps["score_gap"] = float(np.abs(first @ first.T - second @ second.T).max())
    own = {**label, "attack": "correct-key", "role": "authorised", "key_scope": "sample"}
    write_results(out, [own | {"metric": name, "value": gap} for name, gap in gaps.items()])
