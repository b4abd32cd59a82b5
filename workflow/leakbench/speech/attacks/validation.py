"""Judging a way to recover speech by what the stock model makes of held-out speakers."""

from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from leakbench.audio import SAMPLE_RATE
from leakbench.metrics.wer import word_errors
from leakbench.speech.attacks.timing import CLIP, find_timing, middle_clip
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Check

_LAYER = 4  # deep enough for sounds, and shallow enough to keep the speaker
_LONGEST = 40 * SAMPLE_RATE


def _held_out(examples: Examples) -> Iterator[tuple[np.ndarray, np.ndarray, str | None]]:
    """Of a long recording, the middle clip, which has no transcript of its own."""
    for index in range(len(examples.utterances)):
        utterance, plain, protected = examples.pair(index)
        is_whole = max(len(plain), len(protected)) <= CLIP
        yield *middle_clip(plain, protected), utterance.text if is_whole else None


class Validation:
    def __init__(self, examples: Examples, model: Runner, most: int | None = None) -> None:
        self.model, self.pairs = model, []
        self.states: list[Tensor] = []
        self.references: list[str] = []
        for plain, protected, text in islice(_held_out(examples), most):
            states, transcript = self._hear(plain)
            self.pairs.append((plain, protected))
            self.states.append(states)
            self.references.append(text or transcript)

    @torch.inference_mode()
    def _hear(self, signal: np.ndarray) -> tuple[Tensor, str]:
        network = self.model.network
        signal = np.pad(signal[:_LONGEST], (0, max(network.span - len(signal), 0)))
        states = self.model.states(frame(network, signal), network.depth)
        text = network.head.decode(network.head(states[-1])) if network.head else ""
        return states[min(_LAYER, network.depth)].float().cpu(), text

    def check(self, recover: Callable[[np.ndarray], np.ndarray], most: int | None = None) -> Check:
        """The WER, and as the loss the distance from the plain recordings' features."""
        losses, texts, hop = [], [], self.model.network.hop
        for (plain, protected), target in zip(self.pairs[:most], self.states, strict=False):
            recovered = recover(protected)
            states, text = self._hear(recovered)
            timing = find_timing(plain, recovered)
            places = np.rint(timing.plain_samples(hop * np.arange(len(states))) / hop)
            places = places.clip(0, len(target) - 1).astype(int)
            losses.append(float((states - target[places]).abs().mean()))
            texts.append(text)
        errors = word_errors(self.references[:most], texts)
        return {
            "validation_loss": float(np.mean(losses)),
            "validation_wer": 100 * errors.wer,
            "validation_words": errors.words,
        }
