"""Turning a network into a faster one that can only infer."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from transformers.activations import GELUActivation

from leakbench.hardware import Hardware, cpu_has_bfloat16
from leakbench.speech.models.attention import SelfAttention
from leakbench.speech.models.network import Network
from leakbench.speech.models.packed import PackedConvolution, PackedLinear
from leakbench.speech.models.store import redescribed

_PLAIN_ATTENTION = ("Wav2Vec2Attention", "HubertAttention", "Data2VecAudioAttention")


class _GeluInPlace(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return torch.ops.aten.gelu_(values)


def _replace(module: nn.Module, faster: Callable[[nn.Module], nn.Module]) -> None:
    if type(module).__name__ == "WavLMAttention":  # it reads its layers' weights directly
        return
    for name, child in module.named_children():
        setattr(module, name, faster(child))
        _replace(getattr(module, name), faster)


def _on_any_device(module: nn.Module) -> nn.Module:
    if type(module).__name__ in _PLAIN_ATTENTION:
        return SelfAttention(module)
    return _GeluInPlace() if isinstance(module, GELUActivation) else module


def _packed(module: nn.Module) -> nn.Module:
    return PackedLinear(module) if type(module) is nn.Linear else module


def _quantised(kind: type[nn.Linear | nn.Conv1d]) -> Callable[[nn.Module], nn.Module]:
    from leakbench.speech.models.quantised import QuantisedProduct  # numba is slow to import

    def faster(module: nn.Module) -> nn.Module:
        suits = isinstance(module, kind) and module.weight.shape[1] % 4 == 0
        return QuantisedProduct(module) if suits else module  # type: ignore[arg-type]

    return faster


def bears_int8(network: Network) -> bool:
    """The accuracy of int8 has been measured on wav2vec 2.0 Base only."""
    config = network.config
    return (config.model_type, config.hidden_size) == ("wav2vec2", 768) and (
        not config.do_stable_layer_norm
    )


def accelerated(network: Network, hardware: Hardware) -> Network:
    """The first layer, the head and the back ends stay as they are, in float32."""
    network = redescribed(network).to(hardware.device)
    later, trunk = network.convolutions[1:], network.trunk
    for part in (network.convolutions, trunk):
        _replace(part, _on_any_device)
    if hardware.precision == "int8":
        _replace(later, _quantised(nn.Conv1d))
        _replace(trunk.encoder, _quantised(nn.Linear))
    if hardware.device.type == "cpu" and hardware.dtype == torch.bfloat16 and cpu_has_bfloat16():
        _replace(trunk, _packed)
        if network.stepwise:
            position = trunk.encoder.pos_conv_embed
            position.conv = PackedConvolution(position.conv)
    for part in (later, trunk):
        part.to(hardware.dtype)
    if isinstance(norm := getattr(network.convolutions[0], "layer_norm", None), nn.LayerNorm):
        norm.to(hardware.dtype)
    return network
