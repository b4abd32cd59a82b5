import shutil
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest
import soundfile
import tiny
import torch
from tiny_onnx import WEIGHTS, save_onnx
from tiny_speechbrain import ECAPA, XVECTOR, save_speaker_checkpoint, save_speechbrain_checkpoint
from transformers.audio_utils import mel_filter_bank, spectrogram, window_function

from leakbench.audio import read_audio
from leakbench.errors import InputError
from leakbench.speech.cipher import normalised
from leakbench.speech.keys import generate_key
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.encryption import encrypt_model, save_model
from leakbench.speech.verifiers import check_verifier, load_verifier, store_verifier

OWN = """
import time
import numpy as np
import torch

class Spectrum:
    '''Unsafe in threads, careless with its input and its output, and undefined on silence.'''
    buffer = np.zeros(9)
    def embed(self, waveform):
        assert waveform.dtype == np.float32 and 8000 <= len(waveform) <= 640_000
        waveform /= waveform.std()
        self.buffer[:] = np.abs(np.fft.rfft(waveform[:8000].reshape(-1, 16))).mean(0)
        time.sleep(0.001)
        return self.buffer

def returning(result):
    return type("Faulty", (), {"embed": lambda self, waveform: result(waveform)})

Nan = returning(lambda _: np.array([1, np.nan]))
Batched = returning(lambda _: np.ones((1, 4)))
Zeros = returning(lambda _: np.zeros(4))
Nothing = returning(lambda _: None)
Tracked = returning(lambda _: torch.ones(4, requires_grad=True))
Unpooled = returning(lambda waveform: waveform[::160])

class Mute: ...
class Needy(Spectrum):
    def __init__(self, weights): ...
"""
FAMILIES = ["ecapa", "speechbrain-xvector", "transformers", "onnx", "class"]


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verifiers")
    (folder / "own_verifiers.py").write_text(OWN)
    return {
        "ecapa": save_speaker_checkpoint(folder / "ecapa", ECAPA),
        "speechbrain-xvector": save_speaker_checkpoint(folder / "xvector", XVECTOR),
        "transformers": tiny.save_checkpoint(
            folder / "wavlm", tiny.random_model("WavLM", "ForXVector")
        ),
        "onnx": save_onnx(folder / "voix é: 1.onnx"),
        "class": f"{folder / 'own_verifiers.py'}:Spectrum",
    }


@pytest.fixture(scope="module", params=FAMILIES)
def verifier(request, references):
    return load_verifier(references[request.param], trusted=True)


def test_threads_get_the_same_embeddings_and_leave_the_audio_alone(verifier, speech):
    original = speech.copy()
    clips = [speech[start : start + 9000 + start] for start in range(0, 16_000, 2000)]
    expected = [verifier.embed(clip) for clip in clips]
    with ThreadPoolExecutor(4) as pool:
        assert np.array_equal(list(pool.map(verifier.embed, clips)), expected)
    assert expected[0].ndim == 1 and expected[0].dtype == np.float32
    assert not np.array_equal(*expected[:2]) and np.array_equal(speech, original)


def test_short_and_silent_audio_get_finite_embeddings(verifier, speech):
    for length in (0, 1, 9, 399, 401):
        assert np.isfinite(verifier.embed(speech[9000 : 9000 + length])).all()
    silences = [verifier.embed(np.full(length, level)) for length, level in ((9, 0), (50_000, 1))]
    assert np.array_equal(*silences) and silences[0].any()


@pytest.mark.parametrize("waveform", [np.ones((2, 9000)), np.full(9000, np.nan)])
def test_a_bad_waveform_is_refused(references, waveform):
    with pytest.raises(InputError, match="one-dimensional and finite"):
        load_verifier(references["class"]).embed(waveform)


def test_an_hour_is_embedded_in_windows_without_its_silences(references, speech):
    verifier, window = load_verifier(references["class"]), np.resize(speech, 40 * 16_000)
    hour = np.tile(window, 90)
    hour[: 10 * len(window)] = 0
    tracemalloc.start()
    embedding = verifier.embed(hour)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert embedding == pytest.approx(verifier.embed(window), rel=1e-4) and peak < hour.nbytes / 10


def test_ecapa_embeds_as_speechbrain_does(tmp_path, references, speech, hub):
    from speechbrain.inference.speaker import SpeakerRecognition

    folder = save_speaker_checkpoint(tmp_path / "ecapa", source=tmp_path / "ecapa")
    theirs = SpeakerRecognition.from_hparams(str(folder), run_opts={"device": "cpu"})
    expected = theirs.encode_batch(torch.from_numpy(speech))[0, 0].numpy()
    ours = load_verifier(references["ecapa"], trusted=True).embed(speech)
    assert ours == pytest.approx(expected, abs=1e-5) and not hub.requests


def test_an_xvector_checkpoint_embeds_as_transformers_does(references, speech):
    with torch.no_grad():
        model = tiny.random_model("WavLM", "ForXVector")
        expected = model(torch.from_numpy(normalised(speech))[None]).embeddings[0]
    ours = load_verifier(references["transformers"], precision="float32").embed(speech)
    assert ours == pytest.approx((expected / expected.norm()).numpy(), abs=1e-4)


def kaldi_banks(waveform, window):
    """By transformers' NumPy code, which shares nothing with torchaudio's."""
    filters = mel_filter_bank(257, 80, 20, 8000, 16_000, None, "kaldi", True)
    banks = spectrogram(
        waveform, window_function(400, window, periodic=False), 400, 160, 512, power=2,
        center=False, preemphasis=0.97, mel_filters=filters, mel_floor=np.finfo("f").eps,
        log_mel="log", remove_dc_offset=True,
    ).T  # fmt: skip
    return banks - banks.mean(0)


@pytest.mark.parametrize(
    "names, metadata, window, scale",
    [
        (("feats", "embs"), {}, "hamming", 2**15),
        (("feature", "embedding"), {}, "povey", 1),
        (("x", "embedding"), {"framework": "3d-speaker", "sample_rate": "16000"}, "povey", 1),
        (("feature", "embedding"), {"framework": "WeSpeaker"}, "hamming", 2**15),
    ],
)
def test_each_toolkit_gets_its_own_window_and_scale(
    tmp_path, speech, names, metadata, window, scale
):
    quiet = speech / 100  # the scale shows only where the logarithm's floor is met
    embedding = load_verifier(save_onnx(tmp_path / "m.onnx", names, **metadata)).embed(quiet)
    assert embedding == pytest.approx(kaldi_banks(quiet * scale, window).max(0) @ WEIGHTS, abs=0.02)


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"names": ("input", "output")}, "Set `framework`"),
        ({"framework": "nemo"}, "Set `framework`"),
        ({"shape": ("B", "T", 64)}, "any number of frames, 80"),
        ({"shape": ("B", 200, 80)}, "any number of frames, 80"),
        ({"sample_rate": "8000"}, "16 kHz"),
    ],
)
def test_an_onnx_file_of_unknown_features_is_not_guessed_at(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        check_verifier(save_onnx(tmp_path / "m.onnx", **options))


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n", None])
def test_a_damaged_onnx_file_is_named(tmp_path, references, content):
    cut = references["onnx"].read_bytes()[:500]
    (tmp_path / "m.onnx").write_bytes(cut if content is None else content)
    with pytest.raises(InputError, match=r"m\.onnx is not a whole ONNX model"):
        check_verifier(tmp_path / "m.onnx")


@pytest.mark.parametrize(
    "name, cause",
    [
        ("Nan", "Nan: `embed` returned NaN"),
        ("Batched", r"shape \(1, 4\). It must return a 1-d"),
        ("Nothing", "a NoneType"),
        ("Tracked", "a Tensor"),
        ("Unpooled", "50 numbers, then 100"),
        ("Mute", "a method `embed"),
        ("Needy", "no arguments.*weights"),
        ("Absent", "defines no 'Absent'"),
    ],
)
def test_a_faulty_class_is_told_what_is_wrong(references, speech, name, cause):
    with pytest.raises(InputError, match=cause):
        verifier = load_verifier(references["class"].replace(":Spectrum", f":{name}"))
        verifier.embed(speech[:8000])
        verifier.embed(speech[:16_000])


def test_what_is_no_verifier_is_refused_at_planning(tmp_path, checkpoint, references, hub):
    encrypted = encrypt_model(load_model(references["transformers"]), generate_key(3))
    save_model(encrypted, tmp_path / "served")
    (tmp_path / "two").mkdir()
    save_onnx(tmp_path / "two/a.onnx"), save_onnx(tmp_path / "two/b.onnx")
    for reference, cause in {
        checkpoint: "cannot verify speakers",
        checkpoint / "vocab.json": "is no verifier",
        tmp_path: "is no verifier",
        tmp_path / "served": "is encrypted",
        tmp_path / "two": "several ONNX files",
        "models/absent.onnx": "no such file",
        "absent.py:Mine": "no such file",
        "absent.module:Mine": "No module absent.module",
        "maker/absent": "Check the name",
    }.items():
        with pytest.raises(InputError, match=cause):
            check_verifier(reference)


def test_a_speechbrain_model_that_is_no_whole_verifier_is_refused(tmp_path, references):
    partial = shutil.copytree(references["ecapa"], tmp_path / "partial")
    (partial / "embedding_model.ckpt").unlink()
    recogniser = save_speechbrain_checkpoint(tmp_path / "recogniser")
    yaml = shutil.copytree(references["ecapa"], tmp_path / "edited") / "hyperparams.yaml"
    yaml.write_text(yaml.read_text().replace("n_mels: 80", "n_mels: 40"))
    for folder, cause in {
        partial: "lacks embedding_model.ckpt",
        recogniser: "this role",
        yaml.parent: "cannot embed audio",
    }.items():
        with pytest.raises(InputError, match=cause):
            load_verifier(folder, trusted=True)


def test_yaml_runs_only_if_trusted_whoever_publishes_it(tmp_path, hub):
    (tmp_path / "hyperparams.yaml").write_text(f"x: !apply:os.mkdir [{tmp_path / 'ran'}]")
    commit = hub.publish("speechbrain/speakers", tmp_path)
    for refused in (
        lambda: load_verifier(tmp_path),
        lambda: load_verifier("speechbrain/speakers"),
        lambda: check_verifier("speechbrain/speakers", False, commit),
        lambda: store_verifier("speechbrain/speakers", None, False, tmp_path / "out"),
    ):
        with pytest.raises(InputError, match="--trust"):
            refused()
    assert not (tmp_path / "ran").exists()


def test_a_pinned_verifier_is_planned_offline(hub):
    hub.go_offline()
    check_verifier("maker/speakers", True, "ab" * 20)
    with pytest.raises(InputError, match="connection"):
        check_verifier("maker/speakers", True)


@pytest.mark.parametrize("family", ["ecapa", "transformers"])
def test_a_stored_revision_needs_neither_the_hub_nor_its_cache(
    family, references, hub, tmp_path, speech
):
    commit = hub.publish("maker/speakers", references[family], "v1")
    check_verifier("maker/speakers", True, commit)
    assert not [path for path in hub.requests if path.endswith((".ckpt", ".safetensors"))]
    store_verifier("maker/speakers", commit, True, tmp_path / "out")
    shutil.rmtree(tmp_path / "hub-cache")
    hub.requests.clear()
    stored = load_verifier((tmp_path / "out").rename(tmp_path / "moved"), trusted=True)
    expected = load_verifier(references[family], trusted=True).embed(speech)
    assert np.array_equal(stored.embed(speech), expected) and not hub.requests


def test_an_onnx_file_is_stored_with_weights_that_lie_beside_it(references, tmp_path, speech):
    model, file = onnx.load(references["onnx"]), tmp_path / "m.onnx"
    onnx.save(model, file, save_as_external_data=True, location="m.onnx.data")
    store_verifier(file, None, False, tmp_path / "out")
    (tmp_path / "m.onnx.data").unlink()
    expected = load_verifier(references["onnx"]).embed(speech)
    assert np.array_equal(load_verifier(tmp_path / "out").embed(speech), expected)


def test_planning_does_not_import_torch(references):
    program = f"""
import sys
from leakbench.speech.models.sources import resolve_revision
from leakbench.speech.verifiers import check_verifier
resolve_revision("maker/speakers", "ab" * 20)
for reference in {[str(reference) for reference in references.values()]}:
    check_verifier(reference, True)
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


@pytest.mark.parametrize("family", FAMILIES)
def test_verify_prints_the_cosine_under_any_verifier(run_cli, references, recordings, family):
    files, verifier = (recordings[0], recordings[-1]), load_verifier(references[family], True)
    a, b = (verifier.embed(read_audio(file)) for file in files)
    result = run_cli("verify", *files, "--model", references[family], "--trust")
    assert float(result.out) == pytest.approx(a @ b / np.sqrt(a @ a * (b @ b)), abs=2e-6)


def test_verify_refuses_what_it_cannot_score(run_cli, references, recordings, tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(9000), 16_000)
    run_cli("keygen", tmp_path / "my.key", "-n", 3)
    run_cli("encrypt", recordings[0], tmp_path / "secret.wav", "--key", tmp_path / "my.key")
    for file, model, cause in [
        (tmp_path / "silence.wav", references["onnx"], "silence.wav is silent"),
        (tmp_path / "secret.wav", references["onnx"], "ciphertext"),
        (recordings[1], references["ecapa"], "--trust"),
        (recordings[1], references["class"].replace(":Spectrum", ":Zeros"), "only zeros"),
    ]:
        result = run_cli("verify", recordings[0], file, "--model", model)
        assert (result.code, result.out) == (1, "") and cause in result.err
