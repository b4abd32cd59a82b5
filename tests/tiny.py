"""Small random models, and a study that runs every speech rule on them."""

import json
import string
from pathlib import Path

import pandas as pd
import soundfile
import torch
import transformers
import yaml

from leakbench.project import PROJECT

DEMO_CORPUS = PROJECT / "workflow/resources/demo-corpus"
TOKENS = ["<pad>", "<s>", "</s>", "<unk>", "|", "'", *string.ascii_uppercase]
SIZES = {
    "hidden_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "intermediate_size": 32,
    "conv_dim": [16] * 7,
    "num_conv_pos_embeddings": 16,
    "num_conv_pos_embedding_groups": 2,
    "vocab_size": len(TOKENS),
    "initializer_range": 0.2,
    "tdnn_dim": [16] * 5,
    "xvector_output_dim": 12,
}
GENERIC = ["simple-inverses", "restorer", "restore-own-key"]
COMPUTING = ["key-recovery", "known-plaintext", "server"]
LARGE_STYLE = {"feat_extract_norm": "layer", "conv_bias": True, "do_stable_layer_norm": True}
FAMILIES = [
    *((family, style) for family in ("Wav2Vec2", "Hubert", "WavLM") for style in ({}, LARGE_STYLE)),
    ("Wav2Vec2", {"conv_bias": True}),
    ("Data2VecAudio", {}),
    ("Wav2Vec2Conformer", {}),
]


def random_model(family="Wav2Vec2", task="ForCTC", **changes):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(**SIZES | changes)
    return getattr(transformers, family + task)(config).eval()


def save_checkpoint(folder, model=None, normalise=True):
    folder = Path(folder)
    (model or random_model()).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(do_normalize=normalise).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({token: i for i, token in enumerate(TOKENS)}))
    return folder


def speech_settings(model, **changes):
    """Settings for the random model. Unless they name an evaluation set, they extend `demo`."""
    return {
        "recogniser": str(model),
        "n_keys": [3],
        "attacks": dict.fromkeys([*GENERIC, "ignorant-lowpass", *COMPUTING]),
        "verifier": {"layers": [1], "xvector": {"layer": 1, "channels": [8, 8], "size": 8}},
        "semi_informed": {"steps": 4, "most_steps": 0, "layers": 1},
        "equivalence_utterances": 0,
        "sweep": None,
    } | changes


def copy_audio(utterances, folder, name=lambda u: f"{u.path.stem}.wav", change=lambda x: x):
    for utterance in utterances:
        file = Path(folder, name(utterance))
        file.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(file, change(utterance.read()), 16_000)
    return str(folder)


def write_manifest(path, utterances, columns=("speaker", "gender", "text"), **further):
    rows = [{"id": u.id, "path": u.path} | {c: getattr(u, c) for c in columns} for u in utterances]
    pd.DataFrame(rows).assign(**further).to_csv(path, index=False)
    return str(path)


def write_config(path, **content):
    Path(path).write_text(yaml.safe_dump({"templates": None} | content))
    return Path(path)
