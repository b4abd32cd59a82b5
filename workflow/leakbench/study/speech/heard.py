"""What a recognition job leaves: a row and an embedding for each utterance and condition."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load, save

Row = dict[str, Any]  # id, n_keys, shared_key, text, embeddings (by back end), and measurements


def save_rows(out: Path, rows: Sequence[Row]) -> None:
    kinds = sorted({kind for row in rows for kind in row["embeddings"]})
    vectors = {kind: np.stack([row["embeddings"][kind] for row in rows]) for kind in kinds}
    (out / "embeddings.safetensors").write_bytes(save(vectors))
    plain = [{name: value for name, value in row.items() if name != "embeddings"} for row in rows]
    (out / "heard.json").write_text(json.dumps(plain))


def load_rows(*folders: Path) -> list[Row]:
    """Sorted by utterance, so that nothing later depends on the number of shards."""
    rows = []
    for folder in folders:
        vectors = load((folder / "embeddings.safetensors").read_bytes())
        for index, row in enumerate(json.loads((folder / "heard.json").read_bytes())):
            rows.append(row | {"embeddings": {kind: v[index] for kind, v in vectors.items()}})
    return sorted(rows, key=lambda row: row["id"])
