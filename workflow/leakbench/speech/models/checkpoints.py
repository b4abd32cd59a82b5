"""Turning transformers and SpeechBrain checkpoints into our network."""

from pathlib import Path
from typing import Any

import transformers
from safetensors import SafetensorError
from torch import nn

from leakbench.errors import InputError
from leakbench.speech.models.head import describe_layer
from leakbench.speech.models.network import Description, Network, split_trunk
from leakbench.speech.models.sources import (
    DEFAULT_MODEL,
    geometry,
    is_speechbrain,
    model_folder,
    read_json,
    require_trust,
)
from leakbench.speech.models.store import MANIFEST, assemble, load_network

_XVECTOR_PARTS = ("layer_weights", "projector", "tdnn", "feature_extractor")
_NO_EFFECT = ("Dropout", "Softmax", "LogSoftmax", "Identity")


def load_model(
    name: str | Path = DEFAULT_MODEL, revision: str | None = None, trusted: bool = False
) -> Network:
    """Load a hub name or a folder: ours, or from transformers or SpeechBrain.

    SpeechBrain's YAML can run any code, so it is read only if `trusted`.
    """
    folder = model_folder(name, revision)
    if (folder / MANIFEST).is_file():
        return load_network(folder)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if not is_speechbrain(folder):
        return _from_transformers(folder)
    require_trust(name, trusted)
    return _from_speechbrain(folder)


def _convert(trunk: Any, others: dict[str, nn.Module], **description: Any) -> Network:
    convolutions, trunk = split_trunk(trunk)
    config = {k: v for k, v in trunk.config.to_dict().items() if not k.startswith("_")}
    config |= {
        "output_hidden_states": False,
        "id2label": {i: str(i) for i in range(2)},
        "label2id": None,
    }
    weights = {
        f"{prefix}.{name}": tensor.float() if tensor.is_floating_point() else tensor
        for prefix, module in ({"convolutions": convolutions, "trunk": trunk} | others).items()
        for name, tensor in module.state_dict().items()
    }
    # The keys' bias adds one number to a whole row of attention scores, which softmax ignores. In
    # wav2vec2-base-960h that number reaches 18,000 and swamps the scores in rounding error.
    weights |= {name: 0 * bias for name, bias in weights.items() if name.endswith("k_proj.bias")}
    return assemble(Description(config, **description), weights)


def _head(
    layers: list[nn.Module], vocabulary: list[str], blank: int, output_norm: bool
) -> dict[str, Any]:
    described = [describe_layer(layer) for layer in layers]
    outputs = next(layer[2] for layer in reversed(described) if layer[0] == "Linear")
    vocabulary = (vocabulary + [""] * outputs)[:outputs]
    return {
        "layers": described,
        "vocabulary": vocabulary,
        "blank": blank,
        "output_norm": output_norm,
    }


def _from_transformers(folder: Path) -> Network:
    client = geometry(folder)
    architecture = "".join(read_json(folder, "config.json").get("architectures") or [])
    task = next((t for t in ("ForCTC", "ForXVector") if t in architecture), "")
    loader = getattr(transformers, "AutoModel" + task.replace("XVector", "AudioXVector"))
    try:
        model, report = loader.from_pretrained(folder, weights_only=True, output_loading_info=True)
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise InputError(
            f"{folder}: cannot load this checkpoint. {str(error).splitlines()[0]}"
        ) from None
    if missing := [name for name in report["missing_keys"] if "masked_spec_embed" not in name]:
        raise InputError(f"{folder} lacks weights, the first being {missing[0]}. Copy it again.")
    facts: dict[str, Any] = {"normalise": client.normalise, "sample_rate": client.sample_rate}
    others: dict[str, nn.Module] = {}
    if task == "ForCTC":
        facts["head"] = _head(
            [model.lm_head], _vocabulary(folder), model.config.pad_token_id, False
        )
        others["head.layers.0"] = model.lm_head
    elif task == "ForXVector":
        from leakbench.speech.models.backends import Pretrained

        backend = others["backends.pretrained"] = Pretrained(model.config)
        own = {k: v for k, v in model.state_dict().items() if k.startswith(_XVECTOR_PARTS)}
        backend.load_state_dict(own, strict=False)
        facts["backends"] = {"pretrained": {}}
    return _convert(model.base_model, others, **facts)


def _vocabulary(folder: Path) -> list[str]:
    if not (folder / "vocab.json").is_file():
        raise InputError(
            f"{folder} has no vocab.json. Save the tokenizer beside the model or, if this is the "
            "hub's cache, run once with a connection."
        )
    tokenizer = transformers.Wav2Vec2CTCTokenizer.from_pretrained(folder)
    texts = dict.fromkeys(tokenizer.all_special_tokens, "") | {
        str(tokenizer.word_delimiter_token): " "
    }
    return [texts.get(t, t) for t in tokenizer.convert_ids_to_tokens(list(range(len(tokenizer))))]


def _from_speechbrain(folder: Path) -> Network:
    from leakbench.speech.models.hyperparams import FrontEnd, load_hyperparams

    parts = load_hyperparams(folder)
    wrapper, *rest = list(parts["modules"].get("encoder", nn.Identity()).children()) or [None]
    is_ctc = rest and {"tokenizer", "decoding_function"} <= parts.keys()
    if not is_ctc or not isinstance(wrapper, FrontEnd) or wrapper.output_all_hiddens:
        raise InputError(
            f"{folder} is not a SpeechBrain CTC recogniser (EncoderASR) that starts with "
            "wav2vec 2.0, HuBERT or WavLM, so it cannot be encrypted or studied here."
        )
    leaves = [leaf for part in rest for leaf in part.modules() if not list(leaf.children())]
    layers = [leaf for leaf in leaves if type(leaf).__name__ not in _NO_EFFECT]
    tokenizer = parts["tokenizer"]
    if hasattr(tokenizer, "ind2lab"):
        pieces = [str(tokenizer.ind2lab[i]) for i in range(len(tokenizer.ind2lab))]
    else:
        pieces = [
            tokenizer.id_to_piece(i).replace("▁", " ") for i in range(tokenizer.get_piece_size())
        ]
    vocabulary = ["" if piece.startswith("<") and len(piece) > 1 else piece for piece in pieces]
    head = _head(layers, vocabulary, parts.get("blank_index", 0), wrapper.output_norm)
    others = {"head.layers": nn.Sequential(*layers)}
    return _convert(wrapper.model, others, normalise=wrapper.normalize_wav, head=head)  # type: ignore[arg-type]
