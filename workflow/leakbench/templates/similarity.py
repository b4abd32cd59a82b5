"""Cosines between vectors."""

import numpy as np


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale each vector, along the last axis, to length 1. A zero vector stays zero."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12)


def cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between every row of `first` and every row of `second`."""
    return unit(first) @ unit(second).T


def paired_cosines(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The cosine between each row of `first` and the same row of `second`."""
    return (unit(first) * unit(second)).sum(axis=-1)
