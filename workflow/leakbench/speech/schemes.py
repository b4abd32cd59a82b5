"""The interface of a speech protection scheme."""

from typing import Protocol

import numpy as np


class Scheme(Protocol):
    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return what leaves the user's device, for a mono float32 waveform at 16 kHz.

        Draw every secret from `rng`: each utterance gets its own, and a study then repeats.
        """
        ...
