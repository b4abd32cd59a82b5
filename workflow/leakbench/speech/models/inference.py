"""Running a network on one utterance of any length."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import interpolate, normalize

from leakbench.errors import InputError
from leakbench.hardware import choose_hardware, strict_cuda
from leakbench.speech.cipher import normalised
from leakbench.speech.models.accelerate import accelerated, bears_int8
from leakbench.speech.models.network import Network

# In frames of 20 ms. Attention is quadratic, so a longer recording is heard in windows.
_WHOLE, _WINDOW, _CONTEXT = 2000, 1000, 100


@dataclass(frozen=True, eq=False)
class ModelOutput:
    text: str | None
    embeddings: dict[str, np.ndarray]  # by back end
    logits: Tensor | None = None


def frame(network: Network, waveform: np.ndarray) -> Tensor:
    """Prepare a plain waveform as the model's client would, and view it as (L, M) blocks."""
    check_length(network, len(waveform))
    samples = normalised(waveform) if network.description.normalise else waveform
    return torch.as_tensor(samples, dtype=torch.float32).unfold(
        0, network.block_size, network.stride
    )


def check_length(network: Network, samples: int, name: str = "The input") -> None:
    if samples < network.span:
        raise InputError(
            f"{name} is too short: {samples} samples, and the model needs {network.span}."
        )


class Runner:
    """A network on the best device, in the fastest precision that keeps its accuracy."""

    def __init__(self, network: Network, precision: str = "auto", pooled: bool = False) -> None:
        """With `pooled`, embeddings are left as the back ends pool them, to be whitened later."""
        self.pooled = pooled
        self.hardware = choose_hardware(precision, bears_int8(network))
        self.network = accelerated(network, self.hardware)

    def windows(self, blocks: Tensor) -> Iterator[tuple[int, int, slice]]:
        """Yield the first and last block of each window, and which of its frames to keep."""
        network = self.network
        span, per_frame = network.frame_blocks
        check_length(network, (len(blocks) - 1) * network.stride + network.block_size)
        frames = (len(blocks) - span) // per_frame + 1
        count = 1 if frames <= _WHOLE else -(-frames // _WINDOW)
        for index in range(count):
            start, stop = index * frames // count, (index + 1) * frames // count
            first, is_last = max(start - _CONTEXT, 0), index == count - 1
            last = len(blocks) if is_last else (stop + _CONTEXT) * per_frame + span
            yield first * per_frame, last, slice(start - first, None if is_last else stop - first)

    @strict_cuda
    @torch.inference_mode()
    def states(
        self, blocks: Tensor, depth: int, kernels: Tensor | None = None, first: int = 0
    ) -> list[Tensor]:
        """The states of blocks that begin at index `first` of their utterance."""
        device = self.hardware.device
        kernels = torch.roll(
            self.network.kernels if kernels is None else kernels.to(device), -first, 0
        )
        return self.network.states(blocks.to(device), depth, self.hardware.dtype, kernels)

    def energy(self, blocks: Tensor, states: list[Tensor]) -> Tensor:
        """Of each frame. Encryption keeps it, so an encrypted model finds the same speech."""
        span, per_frame = self.network.frame_blocks
        energy = blocks.square().sum(1).unfold(0, span, per_frame).sum(1)
        return interpolate(energy[None, None], len(states[-1]))[0, 0].to(self.hardware.device)

    @strict_cuda
    @torch.inference_mode()
    def hear_window(
        self,
        blocks: Tensor,
        window: tuple[int, int, slice],
        words: bool = True,
        kernels: Tensor | None = None,
    ) -> tuple[Tensor | None, dict[str, Tensor]]:
        network, (first, last, kept) = self.network, window
        head = network.head if words else None
        depth = network.depth if head else max(b.depth for b in network.backends.values())
        states = self.states(blocks[first:last], depth, kernels, first)
        energy = self.energy(blocks[first:last], states)
        embeddings = {
            kind: (
                b.pool(states, energy) if self.pooled else normalize(b(states, energy), dim=0)
            ).cpu()
            for kind, b in network.backends.items()
        }
        return head(states[-1])[kept].cpu() if head else None, embeddings

    def join(self, parts: list[tuple[Tensor | None, dict[str, Tensor]]]) -> ModelOutput:
        embeddings = {
            kind: torch.stack([p[1][kind] for p in parts]).mean(0).numpy() for kind in parts[0][1]
        }
        pieces = [logits for logits, _ in parts if logits is not None]
        if not pieces or self.network.head is None:
            return ModelOutput(None, embeddings)
        logits = torch.cat(pieces)
        return ModelOutput(self.network.head.decode(logits), embeddings, logits)

    def hear(
        self, blocks: Tensor, words: bool = True, kernels: Tensor | None = None
    ) -> ModelOutput:
        """Transcribe and embed (L, M) blocks in one pass. `kernels` replaces the first layer."""
        return self.join(
            [self.hear_window(blocks, w, words, kernels) for w in self.windows(blocks)]
        )
