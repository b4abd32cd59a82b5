"""The interface of a verifier, and the wrapper that lets any of them take any recording."""

import threading
from typing import Any, Protocol

import numpy as np

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError

SHORTEST, LONGEST = SAMPLE_RATE // 2, 40 * SAMPLE_RATE  # of what a model is given, in samples


class Verifier(Protocol):
    def embed(self, waveform: np.ndarray) -> np.ndarray:
        """Mono float32 at 16 kHz to a 1-d speaker embedding, for cosine scoring."""


def _windows(waveform: np.ndarray) -> list[np.ndarray]:
    """Equal parts that are not silent.

    A silent recording becomes one fixed, faint noise, on which no model divides by zero.
    """
    parts = np.array_split(waveform, max(-(-len(waveform) // LONGEST), 1))
    audible = [part for part in parts if len(part) and part.min() < part.max()]
    return audible or [np.random.default_rng(0).normal(0, 1e-4, SHORTEST).astype(np.float32)]


class Guarded:
    """Repeats a short recording, averages over a long one's windows, and checks each result."""

    def __init__(self, model: Verifier, name: str) -> None:
        self.model, self.name = model, name
        self._size: int | None = None
        self._lock = threading.Lock()

    def embed(self, waveform: np.ndarray) -> np.ndarray:
        waveform = np.asarray(waveform, np.float32)
        if waveform.ndim != 1 or not np.isfinite(waveform.sum(dtype=np.float64)):
            raise InputError("A waveform must be one-dimensional and finite.")
        # np.resize copies, so a model that writes to its input harms nothing.
        clips = (np.resize(part, max(len(part), SHORTEST)) for part in _windows(waveform))
        return np.mean([self._checked(self.model.embed(clip)) for clip in clips], 0)

    def _checked(self, result: Any) -> np.ndarray:
        try:
            vector = np.asarray(result, np.float32)
        except (TypeError, ValueError, RuntimeError):
            vector = np.empty(())
        if vector.ndim != 1 or len(vector) < 2:
            found = f"shape {vector.shape}" if vector.ndim else f"a {type(result).__name__}"
            raise self._fault(f"{found}. It must return a 1-d NumPy array of two or more numbers")
        if not np.isfinite(vector).all():
            raise self._fault("NaN or infinity. Look for a division by zero, or damaged weights")
        with self._lock:
            self._size = self._size or len(vector)
        if len(vector) != self._size:
            raise self._fault(
                f"{self._size} numbers, then {len(vector)}. It must pool over time to one size"
            )
        return vector.copy()

    def _fault(self, what: str) -> InputError:
        return InputError(f"The verifier {self.name}: `embed` returned {what}.")
