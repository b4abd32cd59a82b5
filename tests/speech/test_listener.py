import numpy as np
import pytest

from leakbench.errors import InputError
from leakbench.speech.models.listener import Listener
from leakbench.speech.models.sources import model_folder


@pytest.fixture(scope="module")
def whisper():
    return model_folder("openai/whisper-tiny")


def test_distorted_speech_is_not_taken_for_another_language(whisper, speech):
    listener = Listener(whisper)
    texts = [listener.transcribe(speech[:48_000][::-1].copy()), listener.transcribe(speech[::2])]
    assert all(text and text.isascii() for text in texts), texts
    assert listener.transcribe(np.zeros(0, np.float32)) == ""


def test_another_language_can_be_named(whisper, speech):
    assert not Listener(whisper, language="ru").transcribe(speech[:48_000][::-1].copy()).isascii()
    with pytest.raises(InputError, match=r"no language 'english'.* en, "):
        Listener(whisper, language="english")
