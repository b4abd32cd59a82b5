"""Encrypting a model without retraining: our networks, and any torch module that suits."""

import copy
import json
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from leakbench.errors import InputError
from leakbench.files import atomic
from leakbench.hardware import strict_cuda
from leakbench.speech.cipher import encrypt, normalised
from leakbench.speech.keys import Key
from leakbench.speech.models.encrypted_layer import EncryptedConv1d, check_suitable, encrypt_layer
from leakbench.speech.models.network import Network
from leakbench.speech.models.store import (
    MANIFEST,
    load_network,
    redescribed,
    save_network,
    save_weights,
)

Model = TypeVar("Model", bound=nn.Module)
FORMAT, VERSION = "leakbench-encrypted-module", "1"
_INPUT_NORMALISERS = ("normalize_wav", "normalize_waveform")  # SpeechBrain's and torchaudio's flags


def encrypt_model(model: Model, key: Key) -> Model:
    """Return a copy that takes `ciphertext.whole_blocks` end to end in place of the waveform.

    The copy holds neither the key nor the plain kernel.
    """
    if key.estimated:
        raise InputError("This key was recovered by an attack. Encrypt models with the original.")
    if isinstance(model, Network):
        return _encrypt_network(model, key)  # type: ignore[return-value]
    encrypted = copy.deepcopy(model).eval()
    probe = np.random.default_rng(0).normal(0.02, 0.1, 8000).astype(np.float32)
    name, shape, expected = _trace(encrypted, normalised(probe) if key.normalise else probe)
    normalises = any(
        getattr(m, flag, False) for m in model.modules() for flag in _INPUT_NORMALISERS
    )
    if normalises and not key.normalise:
        raise InputError(
            "This model normalises its input, so the key must too: use normalise=True."
        )
    _install(encrypted, name, encrypt_layer(encrypted.get_submodule(name), key))
    try:
        actual = _call(encrypted, encrypt(probe, key).whole_blocks.reshape(shape))
    except RuntimeError:
        actual = torch.empty(0)
    if actual.shape != expected.shape or (actual - expected).norm() > 0.02 * expected.norm():
        raise InputError(
            "This model cannot be encrypted: it uses the waveform before or beside its first "
            "convolution. Move that step to the client."
        )
    return encrypted


def _encrypt_network(network: Network, key: Key) -> Network:
    layer, needs = encrypt_layer(network.convolutions[0].conv, key), network.description
    if (key.normalise, key.sample_rate) != (needs.normalise, needs.sample_rate):
        raise InputError(
            "The key prepares audio for another model (normalisation or sample rate differ). "
            "Make a key with `leakbench keygen --model`."
        )
    encryption = {"n_keys": key.n_keys, "fingerprint": key.fingerprint}
    return redescribed(
        network, {"convolutions.0.conv.kernels": layer.kernels}, encryption=encryption
    )


@strict_cuda
@torch.no_grad()
def _call(model: nn.Module, signal: np.ndarray) -> Tensor:
    weight = next(model.parameters(), torch.empty(0))
    output = model(torch.from_numpy(signal).to(weight))
    while not isinstance(output, Tensor):
        output = next(iter(output.values())) if isinstance(output, dict) else output[0]
    return output


def _trace(model: nn.Module, probe: np.ndarray) -> tuple[str, tuple[int, ...], Tensor]:
    """Return the first layer with weights that runs, the input's shape, and the output."""
    called: list[str] = []
    hooks = [
        module.register_forward_pre_hook(lambda *_, name=name: called.append(name))
        for name, module in model.named_modules()
        if isinstance(module, EncryptedConv1d) or hasattr(module, "weight")
    ]
    try:
        for shape in ((1, -1), (1, 1, -1), (1, -1, 1)):
            called.clear()
            try:
                output = _call(model, probe.reshape(shape))
            except (RuntimeError, ValueError, TypeError, IndexError):
                continue
            check_suitable(model.get_submodule(called[0]) if called else model)
            if not called[0]:
                raise InputError("Wrap a lone convolution in torch.nn.Sequential to encrypt it.")
            return called[0], shape, output
    finally:
        for hook in hooks:
            hook.remove()
    for module in model.modules():
        if isinstance(module, EncryptedConv1d):
            check_suitable(module)
    raise InputError("This model cannot be encrypted: it does not run on a waveform alone.")


def _install(model: nn.Module, name: str, layer: EncryptedConv1d) -> None:
    """Swap the layer in, and tell whatever derives lengths from it about its new stride."""
    model.set_submodule(name, layer)
    size = layer.kernels.shape[1]
    parent: Any = model.get_submodule(name.rpartition(".")[0])
    if isinstance(getattr(parent, "stride", None), int):
        parent.stride = size
    for module in model.modules():
        for flag in _INPUT_NORMALISERS:  # the client has done it, before encrypting
            if hasattr(module, flag):
                setattr(module, flag, False)
        config: Any = getattr(module, "config", None)
        if hasattr(config, "conv_stride"):
            config.conv_stride = [size, *config.conv_stride[1:]]


def save_model(model: nn.Module, path: str | Path) -> None:
    """Save one of our networks as a folder, or another encrypted module as a safetensors file."""
    if Path(path).is_file() or (Path(path).is_dir() and any(Path(path).iterdir())):
        raise InputError(f"{path} exists, and is not overwritten. Choose another name.")
    names = [name for name, module in model.named_modules() if isinstance(module, EncryptedConv1d)]
    with atomic(path) as scratch:
        if isinstance(model, Network):
            save_network(model, scratch)
        elif names:
            weights = {name: tensor.clone() for name, tensor in model.state_dict().items()}
            save_weights(weights, scratch, leakbench=json.dumps([FORMAT, VERSION, names[0]]))
        else:
            raise InputError("This module is not encrypted. Call encrypt_model first.")


def load_encrypted(architecture: Model, path: str | Path) -> Model:
    """Fill a newly built plain module with what `save_model` wrote. No key is needed."""
    try:
        with safe_open(path, "pt") as file:
            _, version, name = json.loads(file.metadata()["leakbench"])
            weights = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged or is not an encrypted module. Copy it again."
        ) from None
    if version != VERSION:
        raise InputError(f"{path} has module format {version}. Upgrade leakbench.")
    model = copy.deepcopy(architecture).eval()
    try:
        layer = EncryptedConv1d(weights[f"{name}.kernels"], weights.get(f"{name}.bias"))
        _install(model, name, layer.to(model.get_parameter(f"{name}.weight").device))
        model.load_state_dict(weights)
    except (RuntimeError, AttributeError):
        raise InputError(f"{path} was saved from another architecture. Build that one.") from None
    return model


def stored_kernels(folder: str | Path) -> np.ndarray:
    """The (N, M, C) kernels that a server holds."""
    network = load_network(Path(folder)) if Path(folder, MANIFEST).is_file() else None
    if network is None or not network.description.encryption:
        raise InputError(f"{folder} is not an encrypted model. Name what `encrypt-model` wrote.")
    return network.kernels.numpy()


def public_kernel(name: str | Path, trusted: bool = False) -> np.ndarray:
    """The (M, C) kernel of a plain checkpoint."""
    from leakbench.speech.models.checkpoints import load_model

    network = load_model(name, trusted=trusted)
    check_suitable(network.convolutions[0].conv)
    return network.kernels[0].numpy()
