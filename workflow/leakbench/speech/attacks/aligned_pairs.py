"""The restorer's training data: log spectra of protected and plain speech, frame by frame."""

from collections.abc import Callable, Iterator
from itertools import count
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from leakbench.audio import SAMPLE_RATE
from leakbench.speech.attacks.restoring_network import summary
from leakbench.speech.attacks.spectra import DEEP_FLOOR, HOP, log_spectra
from leakbench.speech.attacks.timing import clips, find_timing
from leakbench.speech.training.examples import Examples

FRAMES = 16  # of an excerpt
FRAMES_A_MINUTE = 60 * SAMPLE_RATE // HOP


class Clip(NamedTuple):
    heard: Tensor  # (frames, BINS)
    plain: Tensor
    summary: Tensor  # of what was heard
    loudness: np.ndarray  # of each plain frame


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
                spectra = log_spectra(protected, floor=DEEP_FLOOR)
                target = log_spectra(plain, centres)
                loudness = (2 * target).logsumexp(1).numpy()
                yield Clip(spectra[shared].half(), target.half(), summary(spectra), loudness)
            frames += len(plain) // HOP
            if frames >= minutes * FRAMES_A_MINUTE:
                return


def excerpts(pool: list[Clip], size: int, rng: np.random.Generator) -> list[Tensor]:
    """A batch of heard spectra, plain spectra and summaries. Of two excerpts, the louder."""
    room = np.array([len(clip.loudness) - FRAMES + 1 for clip in pool])
    chosen, rows = rng.choice(len(pool), size, p=room / room.sum()), []
    for index, starts in zip(chosen, rng.integers(room[chosen], size=(2, size)).T, strict=True):
        clip = pool[index]
        start = starts[clip.loudness[starts + FRAMES // 2].argmax()]
        frames = slice(start, start + FRAMES)
        rows.append((clip.heard[frames], clip.plain[frames], clip.summary))
    return [torch.stack(column).float() for column in zip(*rows, strict=True)]
