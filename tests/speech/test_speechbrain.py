import pytest
import torch
from tiny_speechbrain import save_speechbrain_checkpoint

from leakbench.errors import InputError
from leakbench.speech.cipher import normalised
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.inference import Runner, frame


def test_executable_yaml_is_not_run_unless_trusted(tmp_path):
    (tmp_path / "hyperparams.yaml").write_text(f"x: !apply:os.mkdir [{tmp_path / 'ran'}]")
    with pytest.raises(InputError, match="--trust"):
        load_model(tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_recogniser_with_two_dense_layers_transcribes_as_speechbrain_does(tmp_path, speech):
    from speechbrain.inference.ASR import EncoderASR

    folder = save_speechbrain_checkpoint(tmp_path)
    network = load_model(folder, trusted=True)
    heard = Runner(network, "float32").hear(frame(network, speech))
    reference = EncoderASR.from_hparams(str(folder), savedir=tmp_path / "cache")
    batch = torch.from_numpy(normalised(speech))[None], torch.ones(1)
    torch.testing.assert_close(
        heard.logits.log_softmax(1), reference.encode_batch(*batch)[0], atol=2e-3, rtol=0
    )
    assert (
        len(heard.text) > 20
        and heard.text.split() == reference.transcribe_batch(*batch)[0][0].split()
    )


WRAPPER = "speechbrain.integrations.huggingface.wav2vec2.Wav2Vec2"
OLDER_WRAPPER = "speechbrain.lobes.models.huggingface_wav2vec.HuggingFaceWav2Vec2"


@pytest.fixture
def recogniser(tmp_path):
    return save_speechbrain_checkpoint(tmp_path / "recogniser")


def edit(folder, old, new):
    file = folder / "hyperparams.yaml"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def same_weights(first, second):
    return all(torch.equal(weight, second[name]) for name, weight in first.items())


@pytest.mark.parametrize(
    "wrapper",
    [
        "speechbrain.lobes.models.huggingface_transformers.wav2vec2.Wav2Vec2",
        "speechbrain.lobes.models.huggingface_transformers.Wav2Vec2",
        "speechbrain.lobes.models.huggingface_transformers.hubert.HuBERT",
        OLDER_WRAPPER,
    ],
)
def test_the_class_names_of_earlier_releases_give_the_same_model(recogniser, wrapper):
    import speechbrain

    speechbrain.make_deprecated_redirections()  # as in a user's process; conftest.py drops them
    expected = load_model(recogniser, trusted=True)
    edit(recogniser, WRAPPER, wrapper)
    network = load_model(recogniser, trusted=True)
    assert network.description == expected.description
    assert same_weights(expected.state_dict(), network.state_dict())


def test_weight_normalisation_as_older_torch_saved_it_is_read(recogniser):
    expected, file = load_model(recogniser, trusted=True), recogniser / "wav2vec2.ckpt"
    older = {
        name.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): weight
        for name, weight in torch.load(file).items()
    }
    assert any(name.endswith("weight_g") for name in older)
    torch.save(older, file)
    assert same_weights(expected.state_dict(), load_model(recogniser, trusted=True).state_dict())


def test_nothing_lands_in_the_working_directory_and_no_replaced_weights_are_fetched(
    recogniser, hub, tmp_path, monkeypatch
):
    expected = load_model(recogniser, trusted=True)
    edit(recogniser, f"source: {recogniser / 'large'}", "source: maker/large")
    edit(recogniser, f"save_path: {recogniser / 'large'}", "save_path: model_checkpoints")
    edit(recogniser, "    loadables:", "    paths: {asr: maker/asr/asr.ckpt}\n    loadables:")
    hub.publish("maker/large", recogniser / "large")
    commit = hub.publish("maker/asr", recogniser, "v1")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    network = load_model("maker/asr", commit, trusted=True)
    assert same_weights(expected.state_dict(), network.state_dict())
    assert not any((tmp_path / "work").iterdir())
    assert not [path for path in hub.requests if path.endswith(".safetensors")]


def test_a_front_end_that_the_checkpoint_leaves_out_comes_from_its_source(recogniser):
    edit(recogniser, "        wav2vec2: !ref <wav2vec2>\n        asr", "        asr")
    source = load_model(recogniser / "large")
    assert same_weights(source.state_dict(), load_model(recogniser, trusted=True).state_dict())


def test_weights_that_do_not_fit_are_refused_rather_than_left_random(recogniser):
    file = recogniser / "wav2vec2.ckpt"
    torch.save({f"module.{name}": weight for name, weight in torch.load(file).items()}, file)
    with pytest.raises(InputError, match="lacks weights"):
        load_model(recogniser, trusted=True)


@pytest.mark.parametrize(
    "edits, cause",
    [
        ([("wav2vec2.Wav2Vec2", "whisper.Whisper")], "Whisper, which is not supported"),
        ([("VanillaNN.VanillaNN", "Gone.Gone")], "Gone"),
        ([("decoding_function", "searcher")], "not a SpeechBrain CTC recogniser"),
        ([("        asr: ", "        absent: ")], "lacks absent.ckpt"),
        ([(WRAPPER, OLDER_WRAPPER), ("    output_norm: True\n", "")], "output_norm"),
    ],
)
def test_a_yaml_that_cannot_be_followed_is_refused_by_its_cause(recogniser, edits, cause):
    for old, new in edits:
        edit(recogniser, old, new)
    with pytest.raises(InputError, match=cause):
        load_model(recogniser, trusted=True)
