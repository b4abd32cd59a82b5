"""What a recognition job leaves: a row and embeddings for each utterance and key scope."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save
from tqdm import tqdm

from leakbench.corpora.corpus import Utterance

Row = dict[str, Any]  # id, key_scope, text, embeddings (by verifier), and measurements


def save_each(
    out: Path, utterances: Sequence[Utterance], work: Callable[[Utterance], list[Row]]
) -> None:
    from leakbench.speech.models.cores import on_each_core

    results = tqdm(on_each_core(work, utterances), total=len(utterances), unit="utterance")
    rows = [row for own in results for row in own]
    kinds = sorted({kind for row in rows for kind in row["embeddings"]})
    vectors = {kind: np.stack([row["embeddings"][kind] for row in rows]) for kind in kinds}
    (out / "embeddings.safetensors").write_bytes(save(vectors))
    (out / "rows.json").write_text(json.dumps([row | {"embeddings": None} for row in rows]))


def load_rows(*folders: Path) -> list[Row]:
    """Sorted by utterance, so that nothing depends on shards. An idle attack leaves no rows."""
    rows = []
    for folder in (folder for folder in folders if (folder / "rows.json").exists()):
        vectors = load((folder / "embeddings.safetensors").read_bytes())
        for index, row in enumerate(json.loads((folder / "rows.json").read_bytes())):
            rows.append(row | {"embeddings": {kind: v[index] for kind, v in vectors.items()}})
    return sorted(rows, key=lambda row: row["id"])
