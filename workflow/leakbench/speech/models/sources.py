"""Finding a checkpoint by name or folder, without importing torch."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from leakbench.errors import InputError

DEFAULT_MODEL = "facebook/wav2vec2-base-960h"
_MANIFESTS = ["config.json", "*processor_config.json", "hyperparams.yaml", "leakbench.json"]
_SMALL_FILES = ["*.json", "*.txt", "*.yaml", "*.model"]
_WEIGHTS = ["*.safetensors", "pytorch_model*.bin"]


@dataclass(frozen=True)
class Geometry:
    """What a key must know about a model."""

    block_size: int
    stride: int
    normalise: bool
    sample_rate: int


@contextmanager
def _hub_errors(name: str, revision: str | None) -> Iterator[None]:
    from huggingface_hub.errors import RevisionNotFoundError

    try:
        yield
    except RevisionNotFoundError:
        raise InputError(
            f"{name} has no revision {revision!r}. Name one of its branches, tags or commits."
        ) from None
    except Exception as error:  # the hub's client raises many unrelated types
        if isinstance(error, OSError) and error.errno:  # such as a full disk
            raise
        raise InputError(
            f"{name} is not a folder, and could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). Check the name and your connection."
        ) from None


def resolve_revision(model: str, revision: str | None) -> str:
    """The commit that a branch or tag (by default, main) of a hub model names.

    A whole commit hash costs no request. Where the hub is out of reach, its cache answers.
    """
    from huggingface_hub import HfApi

    with _hub_errors(model, revision):
        return HfApi().resolve_revision(model, revision=revision).resolved


def _snapshot(name: str, revision: str | None, patterns: list[str]) -> Path:
    """A folder with each of the model's files that match. A whole cache costs no request."""
    from huggingface_hub import get_cached_repo_tree, snapshot_download
    from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

    download = partial(snapshot_download, name, revision=revision, allow_patterns=patterns)
    with _hub_errors(name, revision):
        with suppress(CachedRepoTreeNotFoundError, LocalEntryNotFoundError):
            # Only with the list of files can the client tell a whole cache from a part of one.
            get_cached_repo_tree(name, revision=revision)
            return Path(download(local_files_only=True))
        return Path(download())


def manifests_folder(name: str | Path, revision: str | None = None) -> Path:
    """A folder with at least the model's configuration. For a hub model its name is the commit."""
    return Path(name) if Path(name).is_dir() else _snapshot(str(name), revision, _MANIFESTS)


def model_folder(name: str | Path, revision: str | None = None) -> Path:
    """A folder with the whole model. Of several copies of the weights, only one is fetched."""
    folder = manifests_folder(name, revision)
    if Path(name).is_dir():
        return folder
    for weights in ["*.ckpt"] if is_speechbrain(folder) else _WEIGHTS:
        folder = _snapshot(str(name), folder.name, [*_SMALL_FILES, weights])
        if any(folder.glob(weights)):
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
