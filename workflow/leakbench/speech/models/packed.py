"""Layers whose bfloat16 weights are laid out once for oneDNN, rather than at every call."""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

_FRAMES = 32  # lengths are padded to a multiple, since oneDNN compiles and keeps code for each


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.bfloat16(), 256)

    def forward(self, frames: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(frames, self.packed, self.bias, "none", [], "")


class PackedConvolution(nn.Module):
    """A zero-padded Conv1d of stride 1, on (T, C). It gives the first T outputs."""

    def __init__(self, conv: nn.Conv1d) -> None:
        super().__init__()
        self.bias, self.least = conv.bias, int(conv.padding[0]) + 1
        self.geometry = [0, conv.padding[0]], [1, 1], [1, 1], conv.groups
        self.packed = torch.ops.mkldnn._reorder_convolution_weight(
            conv.weight[:, :, None].bfloat16(), *self.geometry, [1, conv.in_channels, 1, 256]
        )

    def forward(self, frames: Tensor) -> Tensor:
        # Unless the input is longer than its padding, oneDNN takes a path a hundred times slower.
        length = max(len(frames), self.least)
        image = pad(frames, (0, 0, 0, length + -length % _FRAMES - len(frames)))[
            None, None
        ].permute(0, 3, 1, 2)
        return torch.ops.mkldnn._convolution_pointwise(
            image, self.packed, self.bias, *self.geometry, "none", [], ""
        )[0, :, 0].T[: len(frames)]
