"""Random matrices with orthonormal rows or columns."""

import numpy as np


def orthonormal(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """A uniformly drawn matrix whose rows, or columns if they are fewer, are orthonormal."""
    q, r = np.linalg.qr(rng.standard_normal((max(rows, columns), min(rows, columns))))
    q *= np.sign(np.diag(r))
    return q if rows >= columns else q.T
