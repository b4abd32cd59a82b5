"""Building what a SpeechBrain checkpoint's YAML describes, from the checkpoint's own files.

The YAML can run any code: call this only for a trusted source.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from hyperpyyaml import load_hyperpyyaml, resolve_references
from torch import nn
from transformers import AutoModel

from leakbench.errors import InputError
from leakbench.speech.models.sources import manifests_folder, model_folder
from leakbench.speech.models.speechbrain_import import from_speechbrain

_Wav2Vec2: Any = from_speechbrain("integrations.huggingface.wav2vec2", "Wav2Vec2")
# These classes download a model into the working directory. Each release has moved them.
_WRAPPER = re.compile(r"(?<=!new:)speechbrain\.[\w.]*(?:huggingface|fairseq)[\w.]*\.(\w+)")
_STAND_INS = dict.fromkeys(["Wav2Vec2", "HuBERT", "WavLM"], "FrontEnd") | {
    "HuggingFaceWav2Vec2": "OlderFrontEnd"
}


class FrontEnd(_Wav2Vec2):
    """SpeechBrain's wrapper without the weights of `source`, which the checkpoint replaces."""

    def __init__(
        self, source: str, output_norm: bool = False, output_all_hiddens: bool = False, **_: Any
    ) -> None:
        folder = str(manifests_folder(source))
        super().__init__(folder, folder, output_norm, output_all_hiddens=output_all_hiddens)
        self.source = source

    def _from_pretrained(self, *_: Any, **__: Any) -> None:
        self.model = AutoModel.from_config(self.config).float()

    def load_source(self) -> None:
        self.model = AutoModel.from_pretrained(model_folder(self.source), weights_only=True).float()


class OlderFrontEnd(FrontEnd):
    """Before SpeechBrain 1.0 the default of `output_norm` varied, so the YAML must state it."""

    def __init__(self, source: str, output_norm: bool, **options: Any) -> None:
        super().__init__(source, output_norm, **options)


def _build(folder: Path, self_contained: bool) -> dict[str, Any]:
    def stand_in(wrapper: re.Match[str]) -> str:
        if self_contained or wrapper[1] not in _STAND_INS:
            raise InputError(
                f"{folder} builds on {wrapper[0]}, which is not supported in this role. "
                "Name another model."
            )
        return f"{__name__}.{_STAND_INS[wrapper[1]]}"

    with (folder / "hyperparams.yaml").open(encoding="utf-8") as file:
        return load_hyperpyyaml(_WRAPPER.sub(stand_in, resolve_references(file).read()))


def _use_own_files(pretrainer: Any, folder: Path, self_contained: bool) -> None:
    """A published YAML names its files by their place on the hub, at no revision."""
    for name in filter(pretrainer.is_loadable, pretrainer.loadables):
        elsewhere = pretrainer.paths.get(name)
        files = [folder / Path(str(place)).name for place in (elsewhere, f"{name}.ckpt") if place]
        if own := next((file for file in files if file.is_file()), None):
            pretrainer.paths[name] = str(own.absolute())
        elif self_contained or not elsewhere:
            raise InputError(f"{folder} lacks {files[0].name}. Copy the whole model into it.")


def _refuse_missing(module: nn.Module, keys: Any) -> None:
    """SpeechBrain only warns, and would leave those weights random."""
    weights = dict(module.named_parameters())
    if missing := [k for k in keys.missing_keys if k in weights and "masked_spec_embed" not in k]:
        raise ValueError(f"It lacks weights, the first being {missing[0]}. Copy it again.")


def _load_weights(parts: dict[str, Any], folder: Path, self_contained: bool) -> None:
    pretrainer = parts["pretrainer"]
    _use_own_files(pretrainer, folder, self_contained)
    saved = nn.ModuleList(
        part
        for name, part in pretrainer.loadables.items()
        if isinstance(part, nn.Module) and pretrainer.is_loadable(name)
    )
    for part in saved:
        part.register_load_state_dict_post_hook(_refuse_missing)
    with tempfile.TemporaryDirectory() as scratch:
        pretrainer.set_collect_in(scratch)
        pretrainer.collect_files()
        pretrainer.load_collected()
    for part in nn.ModuleDict(parts["modules"]).modules():
        if isinstance(part, FrontEnd) and part.model not in set(saved.modules()):
            part.load_source()  # it was frozen in training, and so not saved


def load_hyperparams(folder: Path, self_contained: bool = False) -> dict[str, Any]:
    """The YAML's objects by name, with their weights. `self_contained` allows no download."""
    try:
        parts = _build(folder, self_contained)
        _load_weights(parts, folder, self_contained)
    except InputError:
        raise
    except Exception as error:  # the YAML's code can raise anything
        raise InputError(
            f"{folder}: cannot load this SpeechBrain checkpoint. {type(error).__name__}: "
            + " ".join(str(error).split())[:300]
        ) from None
    return parts
