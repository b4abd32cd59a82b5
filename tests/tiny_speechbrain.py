"""A small random checkpoint laid out as SpeechBrain's wav2vec 2.0 CTC recognisers are."""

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


def save_speechbrain_checkpoint(folder):
    source = tiny.save_checkpoint(
        folder / "large", tiny.random_model(task="Model", **tiny.LARGE_STYLE)
    )
    (folder / "hyperparams.yaml").write_text(HYPERPARAMS.format(source=source))
    parts = load_hyperpyyaml((folder / "hyperparams.yaml").read_text())
    for weight in parts["asr_model"].parameters():
        weight.data.normal_(0, 0.5 if weight.ndim == 2 else 0.01)
    torch.save(parts["wav2vec2"].state_dict(), folder / "wav2vec2.ckpt")
    torch.save(parts["asr_model"].state_dict(), folder / "asr.ckpt")
    parts["tokenizer"].update_from_iterable(" '" + string.ascii_uppercase)
    parts["tokenizer"].insert_blank(index=0)
    parts["tokenizer"].save(folder / "tokenizer.ckpt")
    return folder
