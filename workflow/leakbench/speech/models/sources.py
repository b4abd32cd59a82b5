"""Finding a checkpoint by name or folder, without importing torch."""

import json
from dataclasses import dataclass
from pathlib import Path

from leakbench.errors import InputError

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"
_MANIFESTS = ["config.json", "preprocessor_config.json", "hyperparams.yaml", "leakbench.json"]
_SMALL_FILES = ["*.json", "*.txt", "*.yaml", "*.model"]
_WEIGHTS = ["*.safetensors", "*.ckpt", "pytorch_model*.bin"]


@dataclass(frozen=True)
class Geometry:
    """What a key must know about a model."""

    block_size: int
    stride: int
    normalise: bool
    sample_rate: int


def _snapshot(name: str, revision: str | None, patterns: list[str], wanted: list[str]) -> Path:
    """Return a folder with one of the `wanted` files, asking the hub only if the cache has none."""
    from huggingface_hub import constants, snapshot_download

    repository = Path(constants.HF_HUB_CACHE, "models--" + name.replace("/", "--"))
    reference = repository / "refs" / (revision or "main")
    cached = (
        repository
        / "snapshots"
        / (reference.read_text() if reference.is_file() else revision or "none")
    )
    if all(any(next(cached.glob(p), None) for p in group) for group in (wanted, _MANIFESTS)):
        return cached
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=patterns))
    except Exception as error:  # the hub's client raises many unrelated types
        raise InputError(
            f"{name} is not a folder, and could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and your connection."
        ) from None


def manifests_folder(name: str | Path, revision: str | None = None) -> Path:
    """A folder with at least the model's configuration. For a hub model its name is the commit."""
    return (
        Path(name)
        if Path(name).is_dir()
        else _snapshot(str(name), revision, _MANIFESTS, _MANIFESTS)
    )


def model_folder(name: str | Path, revision: str | None = None) -> Path:
    """A folder with the whole model. Of several copies of the weights, only one is fetched."""
    if Path(name).is_dir():
        return Path(name)
    for weights in _WEIGHTS:
        folder = _snapshot(str(name), revision, [*_SMALL_FILES, weights], _WEIGHTS)
        if any(next(folder.glob(pattern), None) for pattern in _WEIGHTS):
            break
    return folder


def read_json(folder: Path, name: str) -> dict:
    try:
        return json.loads((folder / name).read_bytes()) if (folder / name).is_file() else {}
    except ValueError:
        raise InputError(f"{folder / name} is damaged. Copy the model again.") from None


def is_speechbrain(folder: Path) -> bool:
    return (folder / "hyperparams.yaml").is_file()


def geometry(folder: Path) -> Geometry:
    """Read it from a transformers folder or one of ours, or refuse an unsuitable model."""
    ours = read_json(folder, "leakbench.json").get("description", {})
    config = ours.get("config") or read_json(folder, "config.json")
    if not config:
        raise InputError(f"{folder} holds no model: it has no config.json or leakbench.json.")
    if "conv_kernel" not in config:
        raise InputError(
            f"This {config.get('model_type', 'unknown')} model cannot be encrypted: its "
            "first layer "
            "is not a 1-D convolution on the waveform. Use wav2vec 2.0, HuBERT, WavLM or "
            "one like them."
        )
    client = read_json(folder, "preprocessor_config.json")
    client = client or read_json(folder, "processor_config.json").get("feature_extractor", {})
    return Geometry(
        config["conv_kernel"][0],
        config["conv_stride"][0],
        ours.get("normalise", client.get("do_normalize", True)),
        ours.get("sample_rate", client.get("sampling_rate", 16_000)),
    )


def require_trust(name: str | Path, trusted: bool) -> None:
    if not trusted:
        raise InputError(
            f"{name} is a SpeechBrain checkpoint, whose hyperparams.yaml can run any code. If you "
            "trust its source, pass --trust, or set `trusted: true` in the configuration."
        )
