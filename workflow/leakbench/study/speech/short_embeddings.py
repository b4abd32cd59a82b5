"""The job that brings the verifier's embeddings to a length at which templates are made."""

from pathlib import Path

import numpy as np

LENGTH = 192  # as ECAPA-TDNN's; the attacks' cost grows with up to its cube


def shorten(out: Path, embeddings: Path) -> None:
    """Project on the training speakers' principal axes, if there are vectors enough for them."""
    with np.load(embeddings / "embeddings.npz") as file:
        arrays = dict(file)
    if min(arrays["train"].shape) > LENGTH:
        mean = arrays["train"].mean(axis=0)
        axes = np.linalg.svd(arrays["train"] - mean, full_matrices=False).Vh[:LENGTH]
        arrays |= {side: (arrays[side] - mean) @ axes.T for side in ("train", "test")}
    np.savez(out / "embeddings.npz", **arrays)
