"""Muon: momentum whose singular values are evened out. Small networks learn much faster by it.

torch's own always computes in bfloat16, which most CPUs can only emulate.
"""

from typing import Any

import torch
from torch import Tensor

from leakbench.hardware import cpu_has_bfloat16

_MOMENTUM, _DECAY = 0.9, 0.15


def orthogonalised(matrix: Tensor) -> Tensor:
    """The same singular vectors with values near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = matrix / (matrix.norm() + 1e-12)
    x = x.bfloat16() if x.is_cpu and cpu_has_bfloat16() else x
    for _ in range(4):
        gram = x @ x.T
        x = x.addmm(gram.addmm(gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, {})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
                momentum = self.state[weight]["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM))
                rate = group["lr"] * max(len(weight) / weight.shape[1], 1) ** 0.5
                weight.mul_(1 - _DECAY * group["lr"]).sub_(update, alpha=rate)
