"""Dense layers and convolutions that multiply in 8-bit integers."""

import torch
from torch import Tensor, nn

from leakbench.speech.models.rounding import GAIN, ZERO, to_bytes

_ROWS = 8  # pieces are padded to a multiple, since oneDNN compiles and keeps code for each size
_PIECE = 512  # rows at a time, so that they stay in the cache


class QuantisedProduct(nn.Module):
    """A Linear, or an unpadded Conv1d, on (..., T, C) in bfloat16.

    Weights and inputs go through the same mix of channels, which leaves their product unchanged.
    """

    def __init__(self, layer: nn.Linear | nn.Conv1d) -> None:
        super().__init__()
        self.kernel_size = getattr(layer, "kernel_size", (1,))
        self.stride = getattr(layer, "stride", (1,))
        self.bias, (size,) = layer.bias, self.kernel_size
        codes, steps = to_bytes(layer.weight.movedim(1, -1).flatten(0, -2), size, size)
        self.packed = torch.ops.onednn.qlinear_prepack((codes - ZERO).view(torch.int8), None)
        self.steps = steps[:, 0].float() / GAIN**2
        self.zeros = torch.zeros(len(steps), dtype=torch.long)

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
                None, 1.0, 0, out.dtype, "none", [], "",
            )[: len(piece)]  # fmt: skip
            if self.bias is None:
                torch.mul(sums, steps, out=piece)
            else:
                torch.addcmul(self.bias, sums, steps, out=piece)
            start = stop
        return out.view(*frames.shape[:-2], -1, len(self.steps))
