import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
import tiny

from leakbench.audio import read_frames, write_audio
from leakbench.speech.ciphertext_file import load_ciphertext
from leakbench.speech.keys import load_key

STORED = Path(__file__).parent / "stored"


@pytest.fixture
def key(tmp_path, run_cli):
    assert run_cli("keygen", tmp_path / "a.key", "-n", 3).code == 0
    return tmp_path / "a.key"


@pytest.fixture
def ciphertext(tmp_path, run_cli, key, recordings):
    assert run_cli("encrypt", recordings[0], tmp_path / "c.wav", "--key", key).code == 0
    return tmp_path / "c.wav"


def assert_refused(result, *words):
    assert result.code == 1 and not result.out
    assert result.err.count("leakbench:") == 1
    assert all(str(word) in result.err for word in words), result.err


def test_keygen_writes_for_its_owner_and_never_overwrites(run_cli, key):
    before = key.read_bytes()
    assert key.stat().st_mode & 0o777 == 0o600
    assert_refused(run_cli("keygen", key, "-n", 1), key, "never overwritten")
    assert key.read_bytes() == before


def test_keygen_takes_the_shape_and_normalisation_from_a_model(tmp_path, run_cli):
    model = tiny.random_model(conv_kernel=[8, 3, 3, 3, 3, 2, 2], conv_stride=[3, 2, 2, 2, 2, 2, 2])
    folder = tiny.save_checkpoint(tmp_path / "model", model, normalise=False)
    run_cli("keygen", tmp_path / "k", "-n", 2, "--model", folder)
    key = load_key(tmp_path / "k")
    assert (key.n_keys, key.block_size, key.stride, key.normalise) == (2, 8, 3, False)


def test_a_seed_repeats_a_key(tmp_path, run_cli):
    for name in "ab":
        run_cli("keygen", tmp_path / name, "-n", 2, "--block", 4, "--stride", 4, "--seed", 7)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_a_ciphertext_above_full_scale_survives_a_round_trip(
    tmp_path, run_cli, key, ciphertext, speech
):
    assert np.abs(soundfile.read(ciphertext)[0]).max() > 1
    run_cli("decrypt", ciphertext, tmp_path / "plain.wav", "--key", key)
    np.testing.assert_allclose(soundfile.read(tmp_path / "plain.wav")[0], speech, atol=1e-6)


def test_a_folder_keeps_its_paths_and_stems(tmp_path, run_cli, key, speech):
    (tmp_path / "in/é b").mkdir(parents=True)
    soundfile.write(tmp_path / "in/é b/one.FLAC", np.stack([speech] * 2, 1), 32_000, format="FLAC")
    (tmp_path / "in/.DS_Store").write_text("x")
    run_cli("encrypt", tmp_path / "in", tmp_path / "out", "--key", key)
    assert load_ciphertext(tmp_path / "out/é b/one.wav")[0].length == pytest.approx(
        len(speech) / 2, abs=1
    )


def test_headers_do_not_show_that_two_files_share_a_key(
    tmp_path, run_cli, key, ciphertext, recordings
):
    run_cli("encrypt", recordings[0], tmp_path / "again.wav", "--key", key)
    assert load_ciphertext(ciphertext)[1].check != load_ciphertext(tmp_path / "again.wav")[1].check
    assert load_key(key).fingerprint.encode() not in ciphertext.read_bytes()


def test_another_key_is_refused(tmp_path, run_cli, ciphertext):
    run_cli("keygen", tmp_path / "b.key", "-n", 3)
    assert_refused(
        run_cli("decrypt", ciphertext, tmp_path / "x.wav", "--key", tmp_path / "b.key"),
        "another key",
    )
    assert not (tmp_path / "x.wav").exists()


@pytest.mark.parametrize(
    "damage",
    [
        lambda t: t[:200],
        lambda t: "",
        lambda t: "[]",
        lambda t: t.replace("[[[", "[[[0.5, ", 1),
        lambda t: t.replace('"stride": 5', '"stride": 4'),
    ],
)
def test_a_damaged_key_is_refused(tmp_path, run_cli, key, recordings, damage):
    key.write_text(damage(key.read_text()))
    assert_refused(
        run_cli("encrypt", recordings[0], tmp_path / "x.wav", "--key", key), key, "damaged"
    )
    assert not (tmp_path / "x.wav").exists()


def test_a_key_from_a_later_release_asks_for_an_upgrade(tmp_path, run_cli, key, recordings):
    key.write_text(json.dumps(json.loads(key.read_text()) | {"version": 2}))
    assert_refused(run_cli("encrypt", recordings[0], tmp_path / "x.wav", "--key", key), "Upgrade")


def test_the_key_is_never_an_output(run_cli, key, recordings):
    assert_refused(run_cli("encrypt", recordings[0], key, "--key", key), "never overwritten")
    assert load_key(key).n_keys == 3


@pytest.mark.parametrize("fault", ["missing", "empty", "truncated", "short"])
def test_bad_audio_leaves_no_output(tmp_path, run_cli, key, speech, fault):
    file = tmp_path / "bad.wav"
    if fault != "missing":
        soundfile.write(file, speech[:9] if fault == "short" else speech, 16_000)
        file.write_bytes(file.read_bytes()[: {"empty": 0, "truncated": 5000}.get(fault)])
    assert_refused(run_cli("encrypt", file, tmp_path / "out.wav", "--key", key), file)
    assert {path.name for path in tmp_path.iterdir()} <= {"a.key", "bad.wav"}


def test_a_clipped_ciphertext_and_plain_audio_are_not_decrypted(
    tmp_path, run_cli, key, ciphertext, recordings
):
    samples, rate, comment = read_frames(ciphertext)
    write_audio(ciphertext, samples.clip(-1, 1), rate, comment)
    assert_refused(run_cli("decrypt", ciphertext, tmp_path / "x.wav", "--key", key), "damaged")
    assert_refused(
        run_cli("decrypt", recordings[0], tmp_path / "x.wav", "--key", key), "not a leakbench"
    )


def test_an_encrypted_model_works_in_another_process_without_the_key(
    tmp_path, run_cli, key, ciphertext, checkpoint, recordings
):
    run_cli("encrypt-model", checkpoint, tmp_path / "served", "--key", key)
    key.unlink()
    plain = run_cli(
        "transcribe", recordings[0], "--model", checkpoint, "--precision", "float32"
    ).out
    command = ["transcribe", ciphertext, "--model", tmp_path / "served", "--precision", "float32"]
    served = subprocess.run(
        [sys.executable, "-m", "leakbench", *command], capture_output=True, text=True, check=True
    ).stdout
    assert len(plain) > 50 and served == "c\t" + plain.split("\t")[1]


def test_a_model_and_its_input_must_share_a_key(
    tmp_path, run_cli, ciphertext, checkpoint, recordings
):
    run_cli("keygen", tmp_path / "b.key", "-n", 3)
    run_cli("encrypt-model", checkpoint, tmp_path / "served", "--key", tmp_path / "b.key")
    assert_refused(run_cli("transcribe", ciphertext, "--model", tmp_path / "served"), "another key")
    assert_refused(
        run_cli("transcribe", recordings[0], "--model", tmp_path / "served"), "plain audio"
    )
    assert_refused(run_cli("transcribe", ciphertext, "--model", checkpoint), "ciphertext")
    assert_refused(
        run_cli("encrypt-model", tmp_path / "served", tmp_path / "x", "--key", tmp_path / "b.key"),
        "already",
    )
    assert_refused(
        run_cli("encrypt-model", checkpoint, tmp_path / "served", "--key", tmp_path / "b.key"),
        "--force",
    )


@pytest.mark.parametrize("samples", [0, 9, 399])
def test_too_short_audio_gets_a_clear_answer(
    tmp_path, run_cli, checkpoint, speech, recordings, samples
):
    shutil.copy(recordings[0], tmp_path / "a.flac")
    soundfile.write(tmp_path / "b.wav", speech[:samples], 16_000)
    assert_refused(run_cli("transcribe", tmp_path, "--model", checkpoint), "b.wav")


def test_whisper_cannot_be_encrypted(tmp_path, run_cli, key):
    (tmp_path / "whisper").mkdir()
    (tmp_path / "whisper/config.json").write_text('{"model_type": "whisper"}')
    assert_refused(
        run_cli("encrypt-model", tmp_path / "whisper", tmp_path / "x", "--key", key),
        "cannot be encrypted",
    )


def test_verify_gives_the_same_score_under_encryption(
    tmp_path, run_cli, key, recordings, checkpoint
):
    model = tiny.save_checkpoint(tmp_path / "model", tiny.random_model("WavLM", "ForXVector"))
    run_cli("encrypt-model", model, tmp_path / "served", "--key", key)
    for name, file in (("a.wav", recordings[0]), ("b.wav", recordings[-1])):
        run_cli("encrypt", file, tmp_path / name, "--key", key)
    exact = ("--precision", "float32")
    plain = run_cli("verify", recordings[0], recordings[-1], "--model", model, *exact).out
    served = run_cli(
        "verify", tmp_path / "a.wav", tmp_path / "b.wav", "--model", tmp_path / "served", *exact
    ).out
    assert float(plain) < 0.9999 and float(served) == pytest.approx(float(plain), abs=1e-5)
    assert_refused(run_cli("verify", *recordings[:2], "--model", checkpoint), "cannot verify")


def test_the_help_says_that_the_scheme_does_not_protect_speech(run_cli):
    assert "does not protect real speech" in " ".join(run_cli("encrypt", "--help").out.split())


def test_files_of_format_1_still_open(tmp_path, run_cli):
    """Never regenerate `stored/`: it stands for what users have on disk."""
    run_cli(
        "decrypt", STORED / "ciphertext-1.wav", tmp_path / "x.wav", "--key", STORED / "key-1.json"
    )
    np.testing.assert_allclose(
        soundfile.read(tmp_path / "x.wav")[0], np.sin(np.arange(4003) ** 2 / 9000) / 4, atol=1e-6
    )
    heard = run_cli(
        "transcribe",
        STORED / "ciphertext-1.wav",
        "--model",
        STORED / "model-1",
        "--precision",
        "float32",
    )
    assert heard.out == (STORED / "transcript-1.txt").read_text()
