"""Hearing many versions of one utterance, without computing the same thing twice."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from leakbench.metrics.waveform import fidelity
from leakbench.speech.keys import Key
from leakbench.speech.models.encrypted_layer import apply_kernels, encrypt_kernel
from leakbench.speech.models.inference import ModelOutput, Runner, frame
from leakbench.speech.models.store import load_network

# Closer than 16-bit rounding brings speech, two inputs are the same signal.
SAME_SIGNAL_DB = 80.0
Known = list[tuple[np.ndarray, ModelOutput]]


class Ear:
    def __init__(self, model: Sequence[Path], precision: str) -> None:
        self.runner = Runner(load_network(*model), precision)
        self.network = self.runner.network
        self.kernel = self.network.kernels[0].cpu()

    def hear(
        self, waveform: np.ndarray, words: bool = True, known: Known | None = None
    ) -> ModelOutput:
        """Reuse a result in `known` if it came from the same signal, and add a new one to it."""
        for earlier, heard in known or ():
            if abs(len(earlier) - len(waveform)) < self.network.stride:
                match = fidelity(earlier, waveform)
                # Without normalisation the level would matter too.
                if (
                    match.same_polarity
                    and match.snr > SAME_SIGNAL_DB
                    and self.network.description.normalise
                ):
                    return heard
        padded = np.pad(waveform, (0, max(self.network.span - len(waveform), 0)))
        heard = self.runner.hear(frame(self.network, padded), words)
        if known is not None:
            known.append((waveform, heard))
        return heard

    def serve(
        self,
        blocks: np.ndarray,
        key: Key,
        words: bool = True,
        plain: tuple[np.ndarray, ModelOutput] | None = None,
    ) -> ModelOutput:
        """Run the model, encrypted with `key`, on encrypted blocks.

        Only the first layer differs from the plain model. Where its output is the same as on the
        `plain` recording, the rest of the network is not run again.
        """
        inputs, kernels = torch.from_numpy(blocks), encrypt_kernel(self.kernel, key)
        if plain is not None:
            probe = slice(None, None, max(kernels.shape[2] // (4 * key.block_size), 1))
            expected = frame(self.network, plain[0]) @ self.kernel[:, probe]
            gap = (apply_kernels(inputs, kernels[..., probe]) - expected).norm()
            if gap <= expected.norm() * 10 ** (-SAME_SIGNAL_DB / 20):
                return plain[1]
        return self.runner.hear(inputs, words, kernels)
