"""Dense layers and convolutions that multiply in 8-bit integers.

A few channels of a speech model are a hundred times larger than the rest, and would leave the
others no bits. So weights and inputs go through the same orthogonal mix of channels, which spreads
those out and leaves the product unchanged. Each frame has its own scale, so nothing is clipped and
no calibration data is needed.
"""

import torch
from torch import Tensor, nn

from leakbench.speech.models.compiled import GAIN, ZERO, rescale, to_bytes

_ROWS = 8  # pieces are padded to a multiple, since oneDNN compiles and keeps code for each size
_PIECE = 384  # rows at a time, so that they stay in the cache


class QuantisedProduct(nn.Module):
    """A Linear, or an unpadded Conv1d, on (..., T, C) in bfloat16."""

    def __init__(self, layer: nn.Linear | nn.Conv1d) -> None:
        super().__init__()
        self.kernel_size = getattr(layer, "kernel_size", (1,))
        self.stride = getattr(layer, "stride", (1,))
        (size,) = self.kernel_size
        codes, steps = to_bytes(layer.weight.movedim(1, -1).flatten(0, -2), size, size)
        self.packed = torch.ops.onednn.qlinear_prepack((codes - ZERO).view(torch.int8), None)
        self.steps, self.zeros = steps / GAIN**2, torch.zeros(len(steps), dtype=torch.long)
        self.bias = torch.zeros(len(steps)) if layer.bias is None else layer.bias.detach().float()

    def forward(self, frames: Tensor) -> Tensor:
        (size,), (stride,) = self.kernel_size, self.stride
        flat = frames.flatten(0, -2)
        out = flat.new_empty((len(flat) - size) // stride + 1, len(self.steps))
        start = 0
        for piece in out.tensor_split(-(-len(out) // _PIECE)):
            stop = start + len(piece) * stride
            codes, steps = to_bytes(flat[start : stop - stride + size], size, stride, _ROWS)
            # The bytes stay unsigned: for signed ones, oneDNN has only a very slow path.
            sums = torch.ops.onednn.qlinear_pointwise(
                codes, 1.0, ZERO, self.packed, self.steps, self.zeros,
                None, 1.0, 0, torch.float32, "none", [], "",
            )  # fmt: skip
            rescale(sums, steps, self.bias, piece)
            start = stop
        return out.view(*frames.shape[:-2], -1, len(self.steps))
