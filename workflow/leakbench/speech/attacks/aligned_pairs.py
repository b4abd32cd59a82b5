"""The restorer's training data: log spectra of protected and plain speech, frame by frame."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor

from leakbench.audio import SAMPLE_RATE
from leakbench.speech.attacks.restoring_network import summary
from leakbench.speech.attacks.spectra import HOP, log_spectra
from leakbench.speech.attacks.timing import clips, find_timing
from leakbench.speech.training.examples import Examples

FRAMES = 24  # of an excerpt
FRAMES_A_MINUTE = 60 * SAMPLE_RATE // HOP
Clip = tuple[Tensor, Tensor, Tensor]  # protected and plain spectra, and the former's summary


def aligned_clips(
    examples: Examples, undo: Callable[[np.ndarray, np.ndarray], np.ndarray], minutes: float
) -> Iterator[Clip]:
    """Pass over the corpus until it has given `minutes`, or turns out to have one copy of each."""
    seen: dict[int, int] = {}
    frames = 0
    for position in count():
        index = examples.index(position)
        _, recording, heard = examples.pair(index, position)
        fingerprint = hash(heard.tobytes())
        if seen.get(index) == fingerprint:
            return
        seen[index] = fingerprint
        for plain, protected in clips(recording, undo(recording, heard)):
            shared, centres = find_timing(plain, protected).shared(len(plain), len(protected))
            if len(shared) >= FRAMES:
                spectra = log_spectra(protected)
                yield spectra[shared].half(), log_spectra(plain, centres).half(), summary(spectra)
            frames += len(plain) // HOP
            if frames >= minutes * FRAMES_A_MINUTE:
                return


def excerpts(pool: list[Clip], size: int, rng: np.random.Generator) -> list[Tensor]:
    """A batch of protected spectra, plain spectra and summaries."""
    room = np.array([len(clip[0]) - FRAMES + 1 for clip in pool])
    chosen = rng.choice(len(pool), size, p=room / room.sum())
    rows = [
        (pool[i][0][start : start + FRAMES], pool[i][1][start : start + FRAMES], pool[i][2])
        for i, start in zip(chosen, rng.integers(room[chosen]), strict=True)
    ]
    return [torch.stack(column).float() for column in zip(*rows, strict=True)]
