"""A recogniser's CTC head: a few dense layers and a vocabulary."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from leakbench.errors import InputError

_ARGUMENTS: dict[str, Any] = {
    "Linear": lambda layer: [layer.in_features, layer.out_features, layer.bias is not None],
    "LayerNorm": lambda layer: [list(layer.normalized_shape), layer.eps, layer.elementwise_affine],
    "BatchNorm1d": lambda layer: [layer.num_features, layer.eps],
    "LeakyReLU": lambda layer: [layer.negative_slope],
    "GELU": lambda layer: [layer.approximate],
    "ReLU": lambda layer: [],
    "Tanh": lambda layer: [],
}


def describe_layer(layer: nn.Module) -> list[Any]:
    kind = type(layer).__name__
    if kind not in _ARGUMENTS:
        raise InputError(
            f"The recogniser's head has a {kind} layer. Only dense CTC heads are supported."
        )
    return [kind, *_ARGUMENTS[kind](layer)]


class Head(nn.Module):
    def __init__(
        self, layers: list[list[Any]], vocabulary: list[str], blank: int, output_norm: bool
    ) -> None:
        """`vocabulary` gives each output's text: a space between words, "" for special tokens."""
        super().__init__()
        if unknown := {kind for kind, *_ in layers} - set(_ARGUMENTS):
            raise InputError(
                f"The model names unknown layers: {sorted(unknown)}. Upgrade leakbench."
            )
        self.layers = nn.Sequential(*(getattr(nn, kind)(*arguments) for kind, *arguments in layers))
        self.vocabulary, self.blank, self.output_norm = vocabulary, blank, output_norm

    def forward(self, frames: Tensor) -> Tensor:
        """(frames, width) to (frames, vocabulary) logits."""
        frames = frames.float()
        return self.layers(layer_norm(frames, frames.shape) if self.output_norm else frames)

    def decode(self, logits: Tensor) -> str:
        tokens = logits.argmax(-1).unique_consecutive().tolist()
        return " ".join("".join(self.vocabulary[t] for t in tokens if t != self.blank).split())

    def spell(self, text: str) -> Tensor:
        """The CTC target: the longest matching token at each place, skipping what has none."""
        index = {
            piece.lower(): i for i, piece in enumerate(self.vocabulary) if piece and i != self.blank
        }
        longest = max(map(len, index))
        marks_starts = any(piece.startswith(" ") and len(piece) > 1 for piece in index)
        rest, tokens = " " * marks_starts + text.lower(), []
        while rest:
            piece = next((rest[:n] for n in range(longest, 0, -1) if rest[:n] in index), None)
            tokens += [index[piece]] if piece else []
            rest = rest[len(piece or " ") :]
        return torch.tensor(tokens, dtype=torch.long)
