import numpy as np
import pytest
import tiny
import torch
import torchaudio
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file
from torch import nn

from leakbench.errors import InputError
from leakbench.speech.cipher import encrypt, normalised
from leakbench.speech.keys import generate_key
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.encrypted_layer import encrypt_layer
from leakbench.speech.models.encryption import encrypt_model, load_encrypted, save_model


def sent(waveform, key):
    return torch.from_numpy(encrypt(waveform, key).whole_blocks.reshape(1, -1))


def plain(waveform):
    return torch.from_numpy(normalised(waveform))[None]


@given(
    st.integers(1, 16), st.integers(1, 16), st.integers(1, 12), st.integers(0, 300), st.booleans()
)
def test_the_first_layer_gives_the_plain_output(a, b, n_keys, extra, bias):
    stride, size = sorted((a, b))
    rng = np.random.default_rng(extra)
    torch.manual_seed(extra)
    conv, key = (
        nn.Conv1d(1, 6, size, stride, bias=bias),
        generate_key(n_keys, size, stride, normalise=False, rng=rng),
    )
    waveform = rng.normal(size=size + extra).astype("f4")
    expected = conv(torch.from_numpy(waveform)[None, None])
    torch.testing.assert_close(
        encrypt_layer(conv, key)(sent(waveform, key)[None]), expected, atol=1e-5, rtol=0
    )


@pytest.mark.parametrize(
    "style", [{}, {"conv_bias": True}, tiny.LARGE_STYLE], ids=["group", "bias", "layer"]
)
@pytest.mark.parametrize("family", ["Wav2Vec2", "Hubert", "WavLM"])
@torch.no_grad()
def test_transformers_models_need_no_retraining(family, style, speech, rng):
    model, key = tiny.random_model(family, **style), generate_key(5, rng=rng)
    signal = sent(speech, key)
    logits = encrypt_model(model, key)(signal, attention_mask=torch.ones_like(signal).long()).logits
    torch.testing.assert_close(logits, model(plain(speech)).logits, atol=1e-3, rtol=0)


def torchaudio_model(mode, seed=0):
    torch.manual_seed(seed)
    layers = [(16, 10, 5), (16, 3, 2), (16, 3, 2), (16, 8, 8)]
    return torchaudio.models.wav2vec2_model(
        mode, layers, mode == "layer_norm", 32, 0, 16, 2, 1, 2, 0, 32, 0, 0, False, 0, 7
    ).eval()


@pytest.mark.parametrize("mode", ["group_norm", "layer_norm"])
@torch.no_grad()
def test_a_torchaudio_model_is_saved_and_loads_without_the_key(mode, speech, rng, tmp_path):
    model, key = torchaudio_model(mode), generate_key(3, rng=rng)
    save_model(encrypt_model(model, key), tmp_path / "served.safetensors")
    served, signal = (
        load_encrypted(torchaudio_model(mode, seed=1), tmp_path / "served.safetensors"),
        sent(speech, key),
    )
    expected = model(plain(speech), torch.tensor([len(speech)]))
    torch.testing.assert_close(
        served(signal, torch.tensor([signal.shape[1]])), expected, atol=1e-4, rtol=0
    )


@torch.no_grad()
def test_speechbrains_wrapper_leaves_normalisation_to_the_client(checkpoint, speech, rng, tmp_path):
    from speechbrain.integrations.huggingface.wav2vec2 import Wav2Vec2

    model, key = (
        Wav2Vec2(str(checkpoint), str(tmp_path), output_norm=True, freeze=True),
        generate_key(3, rng=rng),
    )
    torch.testing.assert_close(
        encrypt_model(model, key)(sent(speech, key)), model(plain(speech)), atol=1e-3, rtol=0
    )
    with pytest.raises(InputError, match="normalises"):
        encrypt_model(model, generate_key(3, normalise=False))


def test_the_saved_model_holds_neither_the_key_nor_the_plain_kernel(checkpoint, rng, tmp_path):
    network, key = load_model(checkpoint), generate_key(3, rng=rng)
    save_model(encrypt_model(network, key), tmp_path / "served")
    stored = torch.cat(
        [w.flatten() for w in load_file(tmp_path / "served/weights.safetensors").values()]
    )
    for secret in (network.kernels, torch.from_numpy(key.matrices).float()):
        assert torch.isin(secret.flatten(), stored).float().mean() < 0.05


class UsesTheWaveformTwice(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv1d(1, 4, 10, 5)

    def forward(self, waveform):
        return self.conv(waveform.abs()[:, None])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (nn.Sequential(nn.Conv1d(1, 4, 10, 5, padding=2)), "no padding"),
        (nn.Sequential(nn.Conv1d(1, 4, 10, 5, dilation=2)), "no dilation"),
        (nn.Sequential(nn.Conv1d(1, 4, 3, 5)), "stride no larger"),
        (nn.Sequential(nn.Conv1d(1, 4, 8, 4)), "block size 10"),
        (nn.Sequential(nn.Linear(8000, 4)), "not a 1-D convolution"),
        (nn.Sequential(nn.Conv1d(80, 4, 10, 5)), "does not run on a waveform"),
        (UsesTheWaveformTwice(), "before or beside"),
    ],
)
def test_an_unsuitable_model_is_refused(model, cause):
    with pytest.raises(InputError, match=cause):
        encrypt_model(model, generate_key(3))
