"""Templates of any kind as numbers that a linear map can work on."""

import numpy as np
from scipy.sparse import csr_array, issparse

MOST_COLUMNS, MOST_MEANS = 1024, 1 << 27


class Features:
    """Fitted to (M, m) templates under one key, and the (M, n) centred vectors that gave them.

    An entry is a quantity, or a symbol such as an index, whose size means nothing. Symbols, and
    very many quantities, are replaced by the sum of the mean vectors that go with them.
    """

    def __init__(self, templates: np.ndarray, vectors: np.ndarray) -> None:
        self.mean, deviation = templates.mean(axis=0), templates.std(axis=0, dtype=np.float64)
        self.scale = np.where(deviation > 0, deviation, np.inf)
        self.symbols: list[np.ndarray] | None = None
        self.means: np.ndarray | None = None
        symbols = [np.unique(column) for column in templates[:2000].T]
        most = min(len(vectors) / 2, 1000, MOST_MEANS / len(symbols) / vectors.shape[1])
        if 2 < np.mean(list(map(len, symbols))) <= most:
            as_quantities = _explained(self.columns(templates), vectors)
            self.symbols = symbols
            if as_quantities > 0.5 * _explained(self.columns(templates), vectors) > 0:
                self.symbols = None
        self.fitted = columns = self.columns(templates)
        if issparse(columns) or columns.shape[1] > max(MOST_COLUMNS, vectors.shape[1]):
            weights = 1 / ((columns**2).sum(axis=0) + 1)
            self.means = (columns.T @ vectors) * weights[:, None]
            # A vector's own share of the means is left out, as it will be for those attacked.
            self.fitted = columns @ self.means - (columns**2 @ weights)[:, None] * vectors

    def columns(self, templates: np.ndarray) -> np.ndarray | csr_array:
        """Standardised quantities, or one column for each symbol at each position."""
        if self.symbols is None:
            return ((templates - self.mean) / self.scale).astype(np.float32)
        starts, (rows, length) = np.cumsum([0, *map(len, self.symbols)]), templates.shape
        pairs = zip(self.symbols, np.ascontiguousarray(templates.T), strict=True)
        index = np.stack([own[:-1].searchsorted(column) for own, column in pairs], 1) + starts[:-1]
        known = (np.concatenate(self.symbols)[index] == templates).astype(np.float32)
        parts = known.ravel(), index.ravel(), length * np.arange(rows + 1)
        return csr_array(parts, (rows, starts[-1]))

    def __call__(self, templates: np.ndarray) -> np.ndarray:
        columns = self.columns(templates)
        return columns if self.means is None else columns @ self.means


def _explained(columns: np.ndarray | csr_array, vectors: np.ndarray) -> float:
    """The vectors' energy that the columns explain one by one, less what chance would."""
    energy = (columns**2).sum(axis=0)
    found = np.square(columns.T @ vectors).sum(axis=1)[energy > 0] / energy[energy > 0]
    return float((found - np.square(vectors).sum(axis=1).mean()).sum())
