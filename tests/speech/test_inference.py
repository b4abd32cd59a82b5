import numpy as np
import pytest
import tiny
import torch
import transformers

from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError
from leakbench.hardware import choose_hardware
from leakbench.metrics.wer import word_errors
from leakbench.speech.cipher import encrypt, normalised
from leakbench.speech.keys import generate_key
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.encryption import encrypt_model
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.sources import DEFAULT_MODEL
from leakbench.speech.models.store import shortened
from leakbench.speech.service import Service


def hear(network, waveform, precision="float32"):
    return Runner(network, precision).hear(frame(network, waveform))


@pytest.mark.parametrize(("family", "style"), tiny.FAMILIES)
@torch.no_grad()
def test_our_forward_pass_matches_transformers(family, style, speech, tmp_path):
    model = tiny.random_model(family, **style)
    network = load_model(tiny.save_checkpoint(tmp_path, model))
    expected = model(torch.from_numpy(normalised(speech))[None]).logits[0]
    torch.testing.assert_close(hear(network, speech).logits, expected, atol=1e-3, rtol=0)
    assert (hear(network, speech, "bfloat16").logits - expected).norm() < 0.15 * expected.norm()


@pytest.mark.parametrize(
    "changes",
    [{}, {"use_weighted_layer_sum": True}, {"use_weighted_layer_sum": True} | tiny.LARGE_STYLE],
)
@torch.no_grad()
def test_a_pretrained_xvector_gives_its_own_embedding(changes, speech, tmp_path):
    model = tiny.random_model("WavLM", "ForXVector", **changes)
    expected = model(torch.from_numpy(normalised(speech))[None]).embeddings[0]
    [embedding] = Service(tiny.save_checkpoint(tmp_path, model), "float32").embed_all([speech])
    np.testing.assert_allclose(embedding, expected / expected.norm(), atol=1e-4)


@pytest.mark.parametrize("samples", [400, 719, 720, 10_249, 10_250, 10_285, 20_500])
@torch.no_grad()
def test_every_length_gives_the_right_frames(checkpoint, speech, samples):
    expected = tiny.random_model()(torch.from_numpy(normalised(speech[-samples:]))[None]).logits[0]
    torch.testing.assert_close(
        hear(load_model(checkpoint), speech[-samples:]).logits, expected, atol=1e-3, rtol=0
    )


def test_a_long_recording_is_heard_in_windows_that_agree_under_encryption(checkpoint, speech, rng):
    network, key, long = (
        load_model(checkpoint),
        generate_key(7, rng=rng),
        np.resize(speech, 50 * 16_000),
    )
    runner, blocks = (
        Runner(encrypt_model(network, key), "float32"),
        torch.from_numpy(encrypt(long, key).whole_blocks),
    )
    assert len(list(runner.windows(blocks))) == 3
    served = runner.hear(blocks).logits
    assert len(served) == (len(long) - 400) // 320 + 1
    torch.testing.assert_close(served, hear(network, long).logits, atol=1e-3, rtol=0)


def test_a_transcript_depends_on_neither_its_batch_nor_the_cores(checkpoint, recordings):
    service, before = Service(checkpoint), torch.get_num_threads()
    alone = [service.transcribe(file) for file in recordings[:5]]
    torch.set_num_threads(3)
    together = list(service.transcribe_all(recordings[4::-1]))
    assert torch.get_num_threads() == 3
    torch.set_num_threads(before)
    assert together[::-1] == alone and len(set(alone)) == 5


@pytest.mark.parametrize(
    ("native", "bears_int8", "expected"),
    [(True, True, "int8"), (True, False, "bfloat16"), (False, True, "float32")],
)
def test_precision_follows_the_cpu_and_the_model(monkeypatch, native, bears_int8, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr("leakbench.hardware.cpu_has_bfloat16", lambda: native)
    assert choose_hardware("auto", bears_int8).precision == expected


def test_int8_is_refused_where_it_could_overflow(monkeypatch, checkpoint):
    monkeypatch.setattr("leakbench.hardware.cpu_has_bfloat16", lambda: False)
    with pytest.raises(InputError, match="AVX-512"):
        Service(checkpoint, "int8")


def test_a_ciphertext_in_memory_under_another_key_is_refused(checkpoint, speech, rng):
    service = Service(encrypt_model(load_model(checkpoint), generate_key(3, rng=rng)))
    with pytest.raises(InputError, match="another key"):
        service.transcribe(encrypt(speech, generate_key(3, rng=rng)))


def test_a_damaged_checkpoint_is_refused(tmp_path):
    weights = tiny.save_checkpoint(tmp_path) / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot load"):
        load_model(tmp_path)


@torch.no_grad()
def test_the_real_model_is_unchanged_by_encryption(rng):
    utterances = read_corpus(tiny.DEMO_CORPUS / "test").utterances[::6]
    network, key = load_model(), generate_key(9, rng=rng)
    texts = list(Service(network).transcribe_all(u.path for u in utterances))
    assert word_errors([u.text for u in utterances], texts).wer < 0.15
    waveform = utterances[0].read()
    reference = transformers.AutoModelForCTC.from_pretrained(DEFAULT_MODEL).double()
    expected = reference(torch.from_numpy(normalised(waveform))[None].double()).logits[0].float()
    served = Runner(encrypt_model(network, key), "float32").hear(
        torch.from_numpy(encrypt(waveform, key).whole_blocks)
    )
    torch.testing.assert_close(served.logits, expected, atol=1e-3, rtol=0)
    assert served.text == texts[0]


@pytest.mark.parametrize(("family", "style"), tiny.FAMILIES)
def test_a_shortened_network_keeps_its_early_states(family, style, speech, tmp_path):
    network = load_model(tiny.save_checkpoint(tmp_path, tiny.random_model(family, **style)))
    whole, short = (
        Runner(each, "float32").states(frame(network, speech), 1)[1]
        for each in (network, shortened(network, 1))
    )
    torch.testing.assert_close(short, whole, rtol=0, atol=0)
