"""Self-attention over one utterance, for inference."""

from typing import Any

import torch
from torch import Tensor, nn

_SCORES = 1_000_000  # computed at a time on a CPU, so that they stay in the cache


def _softmax(scores: Tensor) -> Tensor:
    if not (scores.is_cpu and scores.dtype == torch.bfloat16):
        return scores.softmax(-1)
    from leakbench.speech.models.compiled import softmax_in_place  # numba is slow to import

    return softmax_in_place(scores)


class SelfAttention(nn.Module):
    """Stands in for wav2vec 2.0's, with queries, keys and values from one product."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        self.heads, self.out_proj = original.num_heads, original.out_proj
        query, key, value = original.q_proj, original.k_proj, original.v_proj
        weight = torch.cat([query.weight * original.scaling, key.weight, value.weight])
        self.project = nn.Linear(weight.shape[1], len(weight), bias=False, device="meta")
        self.project.weight = nn.Parameter(weight, requires_grad=False)
        bias = torch.cat([query.bias * original.scaling, key.bias, value.bias])
        self.bias = nn.Parameter(bias, requires_grad=False)

    def forward(self, hidden_states: Tensor, **_: Any) -> tuple[Tensor, None]:
        """(1, T, C) to (1, T, C)."""
        [frames] = hidden_states
        mean = frames.mean(0, keepdim=True)
        projected = self.project(torch.cat([frames - mean, mean]))
        # What all keys share cannot change a softmax, but does cost it precision.
        shared = projected[-1] + self.bias
        shared.view(3, -1)[1] = 0
        parts = projected[:-1].add_(shared).unflatten(1, (3, self.heads, -1)).permute(1, 2, 0, 3)
        together = max(_SCORES // len(frames) ** 2, 1) if frames.is_cpu else self.heads
        mixed = [
            (_softmax(query @ key.mT) @ value).transpose(0, 1)
            for query, key, value in parts.split(together, 1)
        ]
        return self.out_proj(torch.cat(mixed, 1).view(hidden_states.shape)), None
