"""Speaker back ends. Each pools the front end's states into a vector, then whitens it."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from leakbench.speech.models.speechbrain_import import from_speechbrain

States = Sequence[Tensor]  # (frames, width) before the first transformer layer, then after each
_SPEECH_RANGE_DB = 25


def is_speech(energy: Tensor) -> Tensor:
    """Pauses tell about the room, not the speaker."""
    return energy >= energy.quantile(0.9) * 10 ** (-_SPEECH_RANGE_DB / 10)


def _lengthened(frames: Tensor, least: int = 32) -> Tensor:
    """Repeat a clip that is shorter than a time-delay network's context."""
    return frames.float().repeat(-(-least // len(frames)), 1)


class Backend(nn.Module):
    centre: Tensor
    whitening: Tensor

    def __init__(self, depth: int, pooled: int, size: int) -> None:
        super().__init__()
        self.depth = depth  # the transformer layers that it needs
        self.register_buffer("centre", torch.zeros(pooled))
        self.register_buffer("whitening", torch.eye(pooled, size))

    def pool(self, states: States, energy: Tensor) -> Tensor:
        raise NotImplementedError

    def forward(self, states: States, energy: Tensor) -> Tensor:
        """The embedding, for cosine scoring. `energy` has one value for each frame."""
        return (self.pool(states, energy) - self.centre) @ self.whitening


class Statistics(Backend):
    """The mean of some layers over the speech frames. With few speakers this beats a network."""

    def __init__(self, config: Any, layers: list[int]) -> None:
        pooled = config.hidden_size * len(layers)
        super().__init__(max(layers), pooled, pooled)
        self.layers = layers

    def pool(self, states: States, energy: Tensor) -> Tensor:
        speech = is_speech(energy)
        return torch.cat([states[layer][speech].float().mean(0) for layer in self.layers])


class Xvector(Backend):
    """SpeechBrain's x-vector network on one layer."""

    def __init__(
        self, config: Any, layer: int, channels: list[int], kernels: list[int], size: int
    ) -> None:
        super().__init__(layer, size, size)
        network = from_speechbrain("lobes.models.Xvector", "Xvector")(
            tdnn_blocks=len(channels),
            tdnn_channels=channels,
            tdnn_kernel_sizes=kernels,
            lin_neurons=size,
            in_channels=config.hidden_size,
        )
        # Its own pooling adds random noise, which would make scores differ between runs.
        *frames, _, self.embedding = network.blocks
        self.frames = nn.Sequential(*frames)

    def embed_batch(self, frames: Tensor) -> Tensor:
        """(B, frames, width) to (B, size)."""
        variance, mean = torch.var_mean(self.frames(frames).float(), 1)
        return self.embedding(torch.cat([mean, (variance + 1e-5).sqrt()], 1))

    def embed(self, frames: Tensor) -> Tensor:
        return self.embed_batch(_lengthened(frames)[None])[0].float()

    def pool(self, states: States, energy: Tensor) -> Tensor:
        return self.embed(states[self.depth][is_speech(energy)])


class Pretrained(Backend):
    """The head of a transformers x-vector checkpoint."""

    def __init__(self, config: Any) -> None:
        from transformers.models.wav2vec2.modeling_wav2vec2 import TDNNLayer

        size = config.xvector_output_dim
        super().__init__(config.num_hidden_layers, size, size)
        weights = nn.Parameter(torch.zeros(self.depth + 1))
        self.layer_weights = weights if config.use_weighted_layer_sum else None
        self.projector = nn.Linear(config.hidden_size, config.tdnn_dim[0])
        self.tdnn = nn.Sequential(*(TDNNLayer(config, i) for i in range(len(config.tdnn_dim))))
        self.feature_extractor = nn.Linear(2 * config.tdnn_dim[-1], size)

    def pool(self, states: States, energy: Tensor) -> Tensor:
        frames = states[-1]
        if self.layer_weights is not None:
            frames = torch.tensordot(
                self.layer_weights.softmax(0), torch.stack(list(states[:-1])).float(), 1
            )
        frames = self.tdnn(self.projector(_lengthened(frames))[None])[0]
        return self.feature_extractor(torch.cat([frames.mean(0), frames.std(0)]))


KINDS: dict[str, Any] = {"statistics": Statistics, "xvector": Xvector, "pretrained": Pretrained}
