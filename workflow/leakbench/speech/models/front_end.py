"""The convolutional feature encoder, computed in time-major pieces that stay in the cache."""

from math import lcm

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from leakbench.speech.models.encrypted_layer import apply_kernels, by_class

_PIECE = 2048  # blocks; their first-layer output is 2 MB in bfloat16


def fold_group_norm(blocks: Tensor, kernels: Tensor, norm: nn.GroupNorm) -> tuple[Tensor, Tensor]:
    """Return kernels and a bias that include the per-channel normalisation over time.

    The layer is linear, so its output's moments follow from the blocks' M × M moments.
    """
    classes, wide = by_class(blocks.double(), len(kernels)), kernels.double()
    mean = (classes.sum(1, keepdim=True) @ wide).sum((0, 1)) / len(blocks)
    power = ((classes.mT @ classes @ wide) * wide).sum((0, 1)) / len(blocks)
    gain = norm.weight * torch.rsqrt((power - mean**2).clamp_min(0) + norm.eps)
    return kernels * gain.float(), (norm.bias - mean * gain).float()


def convolve(features: Tensor, conv: nn.Module) -> Tensor:
    """A Conv1d on (T, C). As a channels-last 2-D convolution it needs no transposition."""
    if not isinstance(conv, nn.Conv1d):  # a faster stand-in, which takes (T, C) itself
        return conv(features)
    weight = conv.weight[:, :, None].to(memory_format=torch.channels_last)
    stride, padding = (1, conv.stride[0]), (0, int(conv.padding[0]))
    image = features[None, None].permute(0, 3, 1, 2)
    return conv2d(image, weight, conv.bias, stride, padding, groups=conv.groups)[0, :, 0].T


def _finish(features: Tensor, layer: nn.Module) -> Tensor:
    norm = getattr(layer, "layer_norm", None)
    return layer.get_submodule("activation")(
        norm(features) if isinstance(norm, nn.LayerNorm) else features
    )


def encode_blocks(
    blocks: Tensor, kernels: Tensor, layers: nn.ModuleList, dtype: torch.dtype
) -> Tensor:
    """Turn (L, M) blocks into (frames, C) features, with (N, M, C) first-layer kernels."""
    first, *others = layers
    bias = first.get_submodule("conv").bias
    if isinstance(norm := getattr(first, "layer_norm", None), nn.GroupNorm):
        with torch.autocast(blocks.device.type, enabled=False):
            kernels, bias = fold_group_norm(blocks, kernels, norm)
    if isinstance(bias, Tensor):  # as one more input, it is added before rounding to `dtype`
        blocks = torch.cat([blocks, blocks.new_ones(len(blocks), 1)], 1)
        kernels = torch.cat([kernels, bias.expand(len(kernels), 1, -1)], 1)

    def stage(start: int, stop: int) -> Tensor:
        return _finish(apply_kernels(blocks[start:stop], kernels, dtype), first)

    def through(features: Tensor, chosen: list) -> Tensor:
        for layer in chosen:
            features = _finish(convolve(features, layer.conv), layer)
        return features

    early, late = others[:2], others[2:]
    span, hop = receptive_field([(n.conv.kernel_size[0], n.conv.stride[0]) for n in early])  # type: ignore
    unit = lcm(hop, len(kernels))  # so that every piece starts with the first kernel
    piece = -(-(_PIECE if blocks.device.type == "cpu" else len(blocks)) // unit) * unit
    starts = range(0, len(blocks) - span + 1, piece)
    pieces = [through(stage(start, start + piece - hop + span), early) for start in starts]
    return through(torch.cat(pieces), late)


def receptive_field(layers: list[tuple[int, int]]) -> tuple[int, int]:
    """The inputs that one output spans, and the hop between outputs, for (kernel, stride) pairs."""
    span = hop = 1
    for kernel, stride in layers:
        span, hop = span + (kernel - 1) * hop, hop * stride
    return span, hop
