import sys
from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from leakbench.audio import read_audio, write_audio
from leakbench.speech.ciphertext_file import encrypt_file
from leakbench.speech.keys import generate_key, load_key


@pytest.fixture
def key(tmp_path, monkeypatch, speech):
    """Work in a folder with plain/{a,b}.wav and their ciphertexts in secret/."""
    monkeypatch.chdir(tmp_path)
    key = generate_key(4, rng=np.random.default_rng(0))
    for seed, name in enumerate("ab"):
        write_audio(f"plain/{name}.wav", speech(seed=seed))
        encrypt_file(f"plain/{name}.wav", f"secret/{name}.wav", key)
    return key


@pytest.mark.parametrize("options", [(), ("--known", "plain/a.wav")])
def test_a_saved_key_decrypts_another_file(key, run_cli, snr, options):
    done = run_cli("recover", "secret/a.wav", "a.wav", "--save-key", "found.key", *options)
    assert (done.code, done.err) == (0, "")
    assert "N = 4" in done.out
    assert snr(read_audio("plain/a.wav"), read_audio("a.wav")) > 100
    assert run_cli("decrypt", "secret/b.wav", "b.wav", "--key", "found.key").code == 0
    np.testing.assert_allclose(read_audio("b.wav"), read_audio("plain/b.wav"), atol=1e-5)


@pytest.mark.parametrize(("options", "lines"), [((), 2), (("--pool", "--save-key", "k"), 1)])
def test_a_folder_is_recovered(key, run_cli, snr, options, lines):
    assert run_cli("recover", "secret", "out", *options).out.count("exact") == lines
    for name in ("a.wav", "b.wav"):
        assert snr(read_audio(f"plain/{name}"), read_audio(f"out/{name}")) > 100


def test_a_16_bit_copy_without_the_header_is_recovered(key, run_cli, snr):
    samples, _ = soundfile.read("secret/a.wav")
    soundfile.write("copy.flac", samples / np.abs(samples).max(), 8000)
    assert "approximate" in run_cli("recover", "copy.flac", "a.wav", "--save-key", "k").out
    assert snr(read_audio("plain/a.wav"), read_audio("a.wav", rate=8000)) > 30
    assert load_key("k").sample_rate == 8000


def test_the_server_needs_only_the_kernels(key, run_cli, monkeypatch):
    kernel = np.random.default_rng(1).standard_normal((10, 32))
    models = SimpleNamespace(
        stored_kernels=lambda folder: key.matrices.mT @ kernel,
        public_kernel=lambda name, trusted: kernel,
    )
    monkeypatch.setitem(sys.modules, "leakbench.speech.models.encryption", models)
    options = ("--server", "model", "--model", "public")
    assert run_cli("recover", "secret", "out", "--save-key", "k", *options).code == 0
    np.testing.assert_allclose(load_key("k").matrices, key.matrices, atol=1e-4)
    assert "not encrypted for this server" in run_cli("recover", "plain", "none", *options).err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("plain/a.wav out.wav --save-key k", "plain audio"),
        ("plain out --pool", "plain audio"),
        ("secret/a.wav out.wav --stride 11", "not possible"),
        ("secret/a.wav out.wav --known plain/b.wav", "opening of this recording"),
        ("secret/a.wav plain --known plain/a.wav", "never overwritten"),
        ("secret/a.wav secret/a.wav", "never overwritten"),
        ("secret/a.wav out.wav --save-key plain/b.wav", "another name"),
        ("secret/a.wav out.wav --save-key out.wav", "another name"),
        ("secret out --save-key k", "--pool"),
        ("secret out --known plain/a.wav", "one recording"),
        ("secret out --server model", "together"),
    ],
)
def test_a_failure_names_its_cause_and_writes_nothing(key, run_cli, tmp_path, arguments, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    before = contents()
    done = run_cli("recover", *arguments.split())
    assert (done.code, done.out) == (1, "")
    assert cause in done.err
    assert contents() == before
