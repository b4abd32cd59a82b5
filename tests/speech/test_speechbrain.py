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
