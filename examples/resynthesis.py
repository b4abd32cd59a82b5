"""An example plug-in: a scheme that keeps nothing of a recording but its words.

pip install "leakbench[resynthesis]"
leakbench audit recordings/ --scheme examples/resynthesis.py:Resynthesis
"""

import json
import textwrap
import threading
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import onnxruntime
import soxr
from huggingface_hub import hf_hub_download

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError

try:
    from piper import PiperConfig, PiperVoice, SynthesisConfig
except ModuleNotFoundError:
    raise InputError(
        "Resynthesis needs Piper, which is optional. Run `pip install piper-tts`."
    ) from None

if TYPE_CHECKING:
    from leakbench.speech.service import Service

VOICES = "rhasspy/piper-voices"
# Piper draws its noise inside ONNX, where `rng` cannot reach. Without noise, a study repeats.
STEADY = SynthesisConfig(noise_scale=0.0, noise_w_scale=0.0, volume=0.5)
BREATH = 200  # letters spoken at once: Piper's memory grows with the square of their number
PAUSE = np.zeros(SAMPLE_RATE // 10, np.float32)
LOADING = threading.Lock()


@cache
def load_recogniser(name: str) -> "Service":
    from leakbench.speech.service import Service  # planning need not wait for torch

    return Service(name)


@cache
def load_voice(name: str) -> PiperVoice:
    model, settings = (hf_hub_download(VOICES, name + suffix) for suffix in ("", ".json"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a study gives each core its own recording
    config = PiperConfig.from_dict(json.loads(Path(settings).read_bytes()))
    return PiperVoice(onnxruntime.InferenceSession(model, options), config)


@dataclass(frozen=True)
class Resynthesis:
    """Transcribes each recording, and speaks the words in one synthetic voice."""

    SLOW = True  # most jobs then read stored audio, so the models load only at their first use

    recogniser: str = "facebook/wav2vec2-base-960h"
    voice: str = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"

    def protect(self, waveform: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        with LOADING:
            service = load_recogniser(self.recogniser)
        is_long_enough = len(waveform) >= service.network.span
        return self.speak(service.transcribe(waveform) if is_long_enough else "")

    def speak(self, text: str) -> np.ndarray:
        """No words give a short silence. In capitals, IT and US would be spelt out."""
        with LOADING:
            voice = load_voice(self.voice)
        parts = [PAUSE]
        for words in textwrap.wrap(text.lower(), BREATH):
            for chunk in voice.synthesize(f"{words}.", STEADY):
                samples = soxr.resample(chunk.audio_float_array, chunk.sample_rate, SAMPLE_RATE)
                parts += [samples, PAUSE]
        return np.concatenate(parts)
