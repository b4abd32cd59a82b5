"""Schemes as users would write them, each with a known verdict, and an attack."""

import zlib

import numpy as np


class Copy:
    def protect(self, vectors, rng):
        return vectors


class Noise:
    """A fresh random template."""

    def protect(self, vectors, rng):
        return rng.integers(2, size=(len(vectors), 32))


class OnlyTheKey:
    """Tells subjects apart perfectly by their keys, and by nothing else."""

    def keygen(self, rng, dimension):
        return rng.standard_normal(16)

    def protect(self, vectors, rng, key):
        return np.tile(key, (len(vectors), 1))


class Magnitudes:
    """No sign survives, so no estimate resembles the original."""

    def keygen(self, rng, dimension):
        return rng.standard_normal((dimension, dimension))

    def protect(self, vectors, rng, key):
        return (np.abs(vectors) - np.abs(vectors).mean(axis=1, keepdims=True)) @ key


class Flipped:
    """Under two keys, a subject's templates are either alike or opposite."""

    def keygen(self, rng, dimension):
        return rng.choice([-1, 1])

    def protect(self, vectors, rng, key):
        return key * vectors


class Commitment:
    """A hash of the signs of the first values, which gives a search no slope to follow."""

    def __init__(self, bits=32):
        self.bits = bits

    def keygen(self, rng, dimension):
        return int(rng.integers(2**31))

    def protect(self, vectors, rng, key):
        signs = vectors[:, : self.bits] > 0
        return np.array([zlib.crc32(row.tobytes(), key) ** 5 % 1_000_003 for row in signs])


class Masked:
    """Adds a keyed stream that starts afresh for each row, so only `restore` can undo it."""

    def keygen(self, rng, dimension):
        return int(rng.integers(2**31))

    def _masks(self, nonces, key, size):
        return 1000 * np.array([np.random.default_rng([key, int(n)]).random(size) for n in nonces])

    def protect(self, vectors, rng, key):
        nonces = rng.integers(2**31, size=len(vectors))
        return np.c_[nonces, vectors + self._masks(nonces, key, vectors.shape[1])]

    def restore(self, templates, key):
        return templates[:, 1:] - self._masks(templates[:, 0], key, templates.shape[1] - 1)


class Broken:
    def __init__(self, fault):
        self.fault = fault

    def protect(self, vectors, rng):
        return [vectors[1:], vectors * np.nan, vectors.astype(str)][self.fault]


class Nearest:
    knows_parameters = False

    def __init__(self, background, count=5000):
        self.samples = background.samples[:count]

    def reconstruct(self, observed):
        codes = observed.code(self.samples).astype("float32")
        return self.samples[(observed.templates[0] @ codes.T).argmax(axis=1)]
