"""One network for every role: a waveform front end, with a CTC head, speaker back ends, or both."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize
from transformers import AutoConfig, AutoModel

from leakbench.speech.models.backends import KINDS
from leakbench.speech.models.encrypted_layer import EncryptedConv1d, plain_kernel
from leakbench.speech.models.front_end import convolve, encode_blocks, receptive_field
from leakbench.speech.models.head import Head

_STEPWISE = ("wav2vec2", "hubert", "wavlm")


@dataclass(frozen=True)
class Description:
    """All that is needed to rebuild a network, as JSON values."""

    config: dict[str, Any]  # of transformers
    normalise: bool = True
    sample_rate: int = 16_000
    head: dict[str, Any] | None = None
    backends: dict[str, dict[str, Any]] = field(default_factory=dict)  # by kind
    encryption: dict[str, Any] | None = None  # n_keys, and the key's fingerprint


def split_trunk(trunk: Any) -> tuple[nn.ModuleList, Any]:
    """Take the convolutions out of a transformers model, and fold its weight normalisation."""
    for module in list(trunk.modules()):
        if parametrize.is_parametrized(module, "weight"):
            parametrize.remove_parametrizations(module, "weight")
    convolutions, trunk.feature_extractor = trunk.feature_extractor.conv_layers, nn.Identity()
    trunk.masked_spec_embed = None
    return convolutions, trunk


class Network(nn.Module):
    """Takes one utterance at a time, so that no result depends on a batch or its padding."""

    def __init__(self, description: Description) -> None:
        super().__init__()
        self.description = description
        self.config = config = AutoConfig.for_model(**description.config)
        self.block_size, self.stride = config.conv_kernel[0], config.conv_stride[0]
        self.span, self.hop = receptive_field(
            list(zip(config.conv_kernel, config.conv_stride, strict=True))
        )
        self.convolutions: Any
        with torch.device("meta" if config.model_type in _STEPWISE else "cpu"):
            trunk = AutoModel.from_config(config, attn_implementation="eager")
        self.convolutions, self.trunk = split_trunk(trunk)
        if description.encryption:
            conv = self.convolutions[0].conv
            shape = (description.encryption["n_keys"], self.block_size, conv.out_channels)
            self.convolutions[0].conv = EncryptedConv1d(torch.empty(shape), conv.bias)
        self.head = Head(**description.head) if description.head else None
        self.backends: Any = nn.ModuleDict(
            {kind: KINDS[kind](config, **options) for kind, options in description.backends.items()}
        )

    @property
    def kernels(self) -> Tensor:
        """The first layer as (N, M, C). A plain model has N = 1."""
        conv = self.convolutions[0].conv
        return conv.kernels if isinstance(conv, EncryptedConv1d) else plain_kernel(conv)[None]

    @property
    def frame_blocks(self) -> tuple[int, int]:
        """The blocks that one frame spans, and the blocks from one frame to the next."""
        return (self.span - self.block_size) // self.stride + 1, self.hop // self.stride

    @property
    def depth(self) -> int:
        return self.config.num_hidden_layers

    @property
    def stepwise(self) -> bool:
        """Whether its layers can be run one by one, and so stop early."""
        unusual = (getattr(self.config, n, False) for n in ("add_adapter", "conv_pos_batch_norm"))
        return self.config.model_type in _STEPWISE and not any(unusual)

    def states(
        self, blocks: Tensor, depth: int, dtype: torch.dtype, kernels: Tensor | None = None
    ) -> list[Tensor]:
        """(L, M) blocks to the (frames, width) states before the first layer and after `depth`.

        At full depth the model's output follows, which in a pre-norm model is normalised once more.
        """
        kernels = self.kernels if kernels is None else kernels
        features = encode_blocks(blocks, kernels, self.convolutions, dtype)
        return list(islice(self._transform(features), depth + 1 + (depth == self.depth)))

    def _transform(self, features: Tensor) -> Iterator[Tensor]:
        config, encoder = self.config, self.trunk.encoder
        if not self.stepwise:
            output = self.trunk(features.T[None], output_hidden_states=True)
            yield from (state[0] for state in (*output.hidden_states, output.last_hidden_state))
            return
        projected = self.trunk.feature_projection(features)
        frames = projected[0] if isinstance(projected, tuple) else projected
        position = encoder.pos_conv_embed
        frames = frames + position.activation(convolve(frames, position.conv)[: len(frames)])
        norm_last = config.do_stable_layer_norm
        state, bias = (frames if norm_last else encoder.layer_norm(frames))[None], None
        yield state[0]
        for layer in encoder.layers:
            if config.model_type == "wavlm":
                state, bias = layer(state, position_bias=bias)[:2]
            else:
                state = layer(state)
            yield state[0]
        yield (encoder.layer_norm(state) if norm_last else state)[0]
