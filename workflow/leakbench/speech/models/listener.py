"""A second, independent recogniser, such as Whisper. It is never encrypted or fine-tuned."""

from pathlib import Path

import numpy as np
import torch
import transformers

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError
from leakbench.hardware import choose_hardware, strict_cuda

_WINDOW = 30 * SAMPLE_RATE
_TOKENS_PER_SECOND = 8  # twice fast speech; on noise, Whisper would repeat itself at length


def _prompt(generation: transformers.GenerationConfig, language: str) -> dict[str, str]:
    """Left to guess, Whisper takes distorted speech for another language, and gets no word."""
    known = [token.strip("<|>") for token in getattr(generation, "lang_to_id", None) or {}]
    if not known:  # a model of one language refuses to be told
        return {}
    if language not in known:
        raise InputError(
            f"The listener knows no language {language!r}. Choose from {', '.join(sorted(known))}."
        )
    return {"language": language, "task": "transcribe"}


class Listener:
    def __init__(self, folder: Path, precision: str = "auto", language: str = "en") -> None:
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        self.hardware = choose_hardware(precision, quantises=False)
        self.processor = transformers.AutoProcessor.from_pretrained(folder)
        model = transformers.AutoModelForSpeechSeq2Seq.from_pretrained(folder, weights_only=True)
        self.model = model.to(self.hardware.device, self.hardware.dtype).eval()
        self.prompt = _prompt(model.generation_config, language)

    @strict_cuda
    @torch.inference_mode()
    def transcribe(self, waveform: np.ndarray) -> str:
        if not len(waveform):
            return ""
        texts = []
        level = max(float(np.abs(waveform).max()), 1e-9)
        for window in np.array_split(waveform / level, -(-len(waveform) // _WINDOW)):
            inputs = self.processor(window, sampling_rate=SAMPLE_RATE, return_tensors="pt")
            most = 8 + _TOKENS_PER_SECOND * len(window) // SAMPLE_RATE
            tokens = self.model.generate(
                **inputs.to(self.hardware.device, self.hardware.dtype),
                max_new_tokens=most,
                **self.prompt,
            )
            texts += self.processor.batch_decode(tokens, skip_special_tokens=True)
        return " ".join(" ".join(texts).split())
