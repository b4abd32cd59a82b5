import numpy as np
import pytest
import tiny
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn

from leakbench.corpora.sources import read_corpus
from leakbench.hardware import cpu_has_bfloat16
from leakbench.metrics.wer import word_errors
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.compiled import GAIN, ZERO, softmax_in_place, to_bytes
from leakbench.speech.models.front_end import convolve
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.quantised import QuantisedProduct
from leakbench.speech.service import Service

needs_int8 = pytest.mark.skipif(
    torch.cuda.is_available() or not cpu_has_bfloat16(),
    reason="this machine does not run int8",
)


def restored(frames, size=1, stride=1):
    codes, steps = to_bytes(frames, size, stride)
    return (codes.float() - ZERO) * steps[:, None] / GAIN


def error(actual, expected):
    return float((actual.float() - expected).norm() / expected.norm())


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(1, 40), st.integers(1, 4), st.integers(1, 3), st.integers(-20, 20))
def test_rounding_keeps_the_inner_products_of_windows(quarter, size, stride, exponent):
    torch.manual_seed(quarter)
    frames = (torch.randn(11, 4 * quarter) * 2.0**exponent).bfloat16().double()
    windows = frames.unfold(0, size, stride).flatten(1)
    rounded = restored(frames, size, stride).double()
    assert error(rounded @ rounded.T, windows @ windows.T) < 0.02


def test_a_quiet_frame_beside_a_loud_one_keeps_its_precision_and_silence_stays_silent():
    frames = torch.randn(1, 64, generator=torch.manual_seed(0)).bfloat16()
    quiet, loud, silent = restored(frames * torch.tensor([[2.0**-20], [2.0**20], [0]]))
    torch.testing.assert_close(quiet * 2.0**40, loud, rtol=0, atol=0)
    assert not silent.any()


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(1, 300), st.sampled_from([0, 0.1, 5, 1000]), st.sampled_from([-500, 0, 500]))
def test_the_compiled_softmax_is_right_to_the_last_place(length, spread, centre):
    scores = (
        centre + spread * torch.randn(2, 3, length, generator=torch.manual_seed(0))
    ).bfloat16()
    expected = scores.double().softmax(-1)
    torch.testing.assert_close(softmax_in_place(scores).double(), expected, rtol=0.0042, atol=1e-12)


@needs_int8
@pytest.mark.parametrize("length", [3, 9, 513, 1027, 2100])
@torch.no_grad()
def test_products_match_float32_on_every_row(length):
    torch.manual_seed(0)
    frames = torch.randn(length, 64).bfloat16().float()
    for layer in (nn.Linear(64, 48), nn.Conv1d(64, 48, 3, 2), nn.Conv1d(64, 48, 2, 2, bias=False)):
        expected = layer(frames) if isinstance(layer, nn.Linear) else convolve(frames, layer)
        actual = QuantisedProduct(layer).bfloat16()(frames.bfloat16())
        assert max(map(error, actual, expected)) < 0.03
        assert actual.shape == expected.shape


@needs_int8
@torch.no_grad()
def test_one_huge_channel_does_not_drown_the_others():
    torch.manual_seed(0)
    layer, frames = nn.Linear(512, 64, bias=False), torch.randn(50, 512)
    layer.weight[:, 7], frames[:, 7] = 0, 100
    step = 100 / 127  # rounding without the mix
    unmixed = error(layer((frames / step).round() * step), layer(frames))
    assert error(QuantisedProduct(layer)(frames.bfloat16()), layer(frames)) < unmixed / 4


@needs_int8
@pytest.mark.parametrize(("family", "style"), tiny.FAMILIES)
def test_every_family_runs_in_int8_if_asked(family, style, speech, tmp_path):
    network = load_model(tiny.save_checkpoint(tmp_path, tiny.random_model(family, **style)))
    runner, blocks = Runner(network, "int8"), frame(network, speech)
    assert any(isinstance(part, QuantisedProduct) for part in runner.network.trunk.modules())
    assert error(runner.hear(blocks).logits, Runner(network, "float32").hear(blocks).logits) < 0.3
    assert Runner(network).hardware.precision == "bfloat16"


@needs_int8
def test_the_real_model_hears_the_same_words_in_int8():
    network, corpus = load_model(), read_corpus(tiny.DEMO_CORPUS / "test").utterances[::3]
    fast, exact = Service(network), Service(network, "float32")
    assert fast.runner.hardware.precision == "int8"
    texts = [list(service.transcribe_all(u.path for u in corpus)) for service in (exact, fast)]
    assert word_errors(*texts).wer < 0.03
    assert fast.transcribe(np.zeros(16_000)) == exact.transcribe(np.zeros(16_000))
