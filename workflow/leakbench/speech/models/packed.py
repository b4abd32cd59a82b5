"""Dense layers whose weights are laid out once for oneDNN, rather than at every call."""

import torch
from torch import Tensor, nn


class PackedLinear(nn.Module):
    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), 256)

    def forward(self, frames: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(frames, self.packed, self.bias, "none", [], "")


def pack_linears(module: nn.Module) -> None:
    if type(module).__name__ == "WavLMAttention":  # it reads its layers' weights directly
        return
    for name, child in module.named_children():
        if type(child) is nn.Linear:
            setattr(module, name, PackedLinear(child))
        else:
            pack_linears(child)
