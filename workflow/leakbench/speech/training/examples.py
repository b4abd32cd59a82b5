"""What training sees: utterances of the attacker's own corpus, plain and as it would hear them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from leakbench.corpora.corpus import Utterance

# Protects a waveform under a fresh key, and applies the attacker's preprocessing.
Channel = Callable[[Utterance, np.ndarray, np.random.Generator], np.ndarray]


@dataclass(frozen=True)
class Examples:
    """Audio is read from disk when it is needed, so a corpus of any size fits."""

    utterances: Sequence[Utterance]
    channel: Channel
    seed: int

    def index(self, position: int) -> int:
        """The utterance at a position in an endless series of shuffled epochs."""
        epoch, place = divmod(position, len(self.utterances))
        return int(
            np.random.default_rng([self.seed, 0, epoch]).permutation(len(self.utterances))[place]
        )

    def pair(self, index: int, draw: int = 0) -> tuple[Utterance, np.ndarray, np.ndarray]:
        """The utterance, its recording, and what the attacker hears. Each draw has its own key."""
        utterance = self.utterances[index]
        recording = utterance.read()
        return (
            utterance,
            recording,
            self.channel(utterance, recording, np.random.default_rng([self.seed, 1, index, draw])),
        )
