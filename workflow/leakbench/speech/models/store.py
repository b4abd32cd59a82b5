"""Our model folders: leakbench.json and safetensors. A folder may hold only changes to another."""

import json
from collections.abc import Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from leakbench.errors import InputError
from leakbench.speech.models.network import Description, Network

FORMAT, VERSION = "leakbench-model", 1
MANIFEST, WEIGHTS = "leakbench.json", "weights.safetensors"


def save_weights(weights: Mapping[str, Tensor], path: Path, **metadata: str) -> None:
    try:
        save_file(
            {name: w.detach().cpu().contiguous() for name, w in weights.items()},
            path,
            metadata or None,
        )
    except SafetensorError as error:
        raise OSError(f"Cannot write {path}: {error}") from None


def save_changes(folder: Path, weights: Mapping[str, Tensor], **description: Any) -> None:
    folder.mkdir(exist_ok=True)
    content = {"format": FORMAT, "version": VERSION, "description": description}
    (folder / MANIFEST).write_text(json.dumps(content, indent=1, sort_keys=True))
    save_weights(weights, folder / WEIGHTS)


def save_network(network: Network, folder: Path) -> None:
    save_changes(folder, network.state_dict(), **asdict(network.description))


def assemble(description: Description, weights: Mapping[str, Tensor]) -> Network:
    """Build the network around these weights, ignoring any that it has no place for."""
    network = Network(description)
    if missing := network.load_state_dict(weights, strict=False, assign=True).missing_keys:
        raise InputError(f"The model lacks weights, the first being {missing[0]}. Copy it again.")
    for module in network.modules():
        if isinstance(module, nn.Conv1d):  # channels last, as `convolve` wants them
            module.weight.data = module.weight.data.mT.contiguous().mT
    return network.eval().requires_grad_(False)


def _read_description(folder: Path) -> dict[str, Any]:
    content = json.loads((folder / MANIFEST).read_bytes())
    if content["version"] != VERSION:
        raise InputError(f"{folder} has model format {content['version']}. Upgrade leakbench.")
    return content["description"]


def load_network(*folders: Path) -> Network:
    """Load a whole model, then apply the changes in each further folder."""
    fields: dict[str, Any] = {"backends": {}}
    weights: dict[str, Tensor] = {}
    try:
        for folder in folders:
            changes = _read_description(folder)
            fields |= changes | {"backends": fields["backends"] | changes.get("backends", {})}
            weights |= load_file(folder / WEIGHTS)
        description = Description(**fields)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, SafetensorError, FileNotFoundError):
        raise InputError(f"{folder} is damaged or is not a whole model. Copy it again.") from None
    return assemble(description, weights)


def shortened(network: Network, depth: int | None) -> Network:
    """Without the head and the transformer layers after `depth`, where the model allows that."""
    if depth is None or depth >= network.depth or not network.stepwise:
        return network
    config = network.description.config | {"num_hidden_layers": max(depth, 1)}
    return redescribed(network, config=config, head=None)


def redescribed(network: Network, weights: Mapping[str, Tensor] = {}, **changes: Any) -> Network:
    """A network with another description, sharing all weights but those given."""
    with torch.no_grad():
        return assemble(
            replace(network.description, **changes), network.state_dict() | dict(weights)
        )
