"""Small random checkpoints, laid out as SpeechBrain's recognisers and speaker models are."""

import string

import tiny
import torch
from hyperpyyaml import load_hyperpyyaml

HYPERPARAMS = """
blank_index: 0
wav2vec2: !new:speechbrain.integrations.huggingface.wav2vec2.Wav2Vec2
    source: {source}
    save_path: {source}
    output_norm: True
    freeze: True
enc: !new:speechbrain.lobes.models.VanillaNN.VanillaNN
    input_shape: [null, null, 32]
    activation: !name:torch.nn.LeakyReLU
    dnn_blocks: 2
    dnn_neurons: 24
ctc_lin: !new:speechbrain.nnet.linear.Linear
    input_size: 24
    n_neurons: 29
log_softmax: !new:speechbrain.nnet.activations.Softmax
    apply_log: True
asr_model: !new:torch.nn.ModuleList
    - [!ref <enc>, !ref <ctc_lin>]
tokenizer: !new:speechbrain.dataio.encoder.CTCTextEncoder
encoder: !new:speechbrain.nnet.containers.LengthsCapableSequential
    wav2vec2: !ref <wav2vec2>
    enc: !ref <enc>
    ctc_lin: !ref <ctc_lin>
    log_softmax: !ref <log_softmax>
decoding_function: !name:speechbrain.decoders.ctc_greedy_decode
    blank_id: !ref <blank_index>
modules:
    encoder: !ref <encoder>
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        wav2vec2: !ref <wav2vec2>
        asr: !ref <asr_model>
        tokenizer: !ref <tokenizer>
"""
SPEAKER_HYPERPARAMS = """
pretrained_path: {source}
compute_features: !new:speechbrain.lobes.features.Fbank
    n_mels: 80
mean_var_norm: !new:speechbrain.processing.features.InputNormalization
    norm_type: sentence
    std_norm: False
embedding_model: !new:speechbrain.lobes.models.{network}
    lin_neurons: 12
classifier: !new:speechbrain.lobes.models.ECAPA_TDNN.Classifier
    input_size: 12
    out_neurons: 3
mean_var_norm_emb: !new:speechbrain.processing.features.InputNormalization
    norm_type: global
    std_norm: False
modules:
    compute_features: !ref <compute_features>
    mean_var_norm: !ref <mean_var_norm>
    embedding_model: !ref <embedding_model>
    mean_var_norm_emb: !ref <mean_var_norm_emb>
    classifier: !ref <classifier>
label_encoder: !new:speechbrain.dataio.encoder.CategoricalEncoder
pretrainer: !new:speechbrain.utils.parameter_transfer.Pretrainer
    loadables:
        embedding_model: !ref <embedding_model>
        mean_var_norm_emb: !ref <mean_var_norm_emb>
        classifier: !ref <classifier>
        label_encoder: !ref <label_encoder>
    paths:
        embedding_model: !ref <pretrained_path>/embedding_model.ckpt
        mean_var_norm_emb: !ref <pretrained_path>/mean_var_norm_emb.ckpt
        classifier: !ref <pretrained_path>/classifier.ckpt
        label_encoder: !ref <pretrained_path>/label_encoder.txt
"""
ECAPA = """ECAPA_TDNN.ECAPA_TDNN
    input_size: 80
    channels: [16, 16, 16, 16, 48]
    attention_channels: 8
    se_channels: 8"""
XVECTOR = """Xvector.Xvector
    in_channels: 80
    tdnn_channels: [16, 16, 16, 16, 16]"""


def save_speaker_checkpoint(folder, network=ECAPA, source="maker/speakers"):
    """As in a published one, the YAML names its files by their place on the hub."""
    folder.mkdir(exist_ok=True)
    text = SPEAKER_HYPERPARAMS.format(source=source, network=network)
    (folder / "hyperparams.yaml").write_text(text)
    torch.manual_seed(0)
    parts = load_hyperpyyaml(text)
    for name in ("embedding_model", "classifier"):
        torch.save(parts[name].state_dict(), folder / f"{name}.ckpt")
    parts["mean_var_norm_emb"]._save(folder / "mean_var_norm_emb.ckpt")
    parts["label_encoder"].update_from_iterable(["a", "b", "c"])
    parts["label_encoder"].save(folder / "label_encoder.txt")
    return folder


def save_speechbrain_checkpoint(folder):
    source = tiny.save_checkpoint(
        folder / "large", tiny.random_model(task="Model", **tiny.LARGE_STYLE)
    )
    (folder / "hyperparams.yaml").write_text(HYPERPARAMS.format(source=source))
    parts = load_hyperpyyaml((folder / "hyperparams.yaml").read_text())
    for weight in parts["asr_model"].parameters():
        weight.data.normal_(0, 0.5 if weight.ndim == 2 else 0.01)
    for weight in parts["wav2vec2"].parameters():  # as fine-tuning would
        weight.data.mul_(0.9)
    torch.save(parts["wav2vec2"].state_dict(), folder / "wav2vec2.ckpt")
    torch.save(parts["asr_model"].state_dict(), folder / "asr.ckpt")
    parts["tokenizer"].update_from_iterable(" '" + string.ascii_uppercase)
    parts["tokenizer"].insert_blank(index=0)
    parts["tokenizer"].save(folder / "tokenizer.ckpt")
    return folder
