"""What the cloud offers: transcripts and speaker scores, from a plain or an encrypted model."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from leakbench.audio import read_audio
from leakbench.errors import InputError
from leakbench.faults import about
from leakbench.speech.cipher import Ciphertext
from leakbench.speech.ciphertext_file import load_ciphertext
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.cores import on_each_core
from leakbench.speech.models.inference import ModelOutput, Runner, check_length, frame
from leakbench.speech.models.network import Network
from leakbench.speech.models.sources import DEFAULT_MODEL

Speech = str | Path | np.ndarray | Ciphertext  # an array is mono, at the model's sample rate


class Service:
    def __init__(
        self, model: str | Path | Network = DEFAULT_MODEL, precision: str = "auto"
    ) -> None:
        self.runner = Runner(model if isinstance(model, Network) else load_model(model), precision)
        self.network = self.runner.network

    def blocks(self, speech: Speech) -> Tensor:
        """Read one input, and check that it is plain or encrypted as the model is."""
        description = self.network.description
        if isinstance(speech, str | Path):
            content = (
                load_ciphertext(speech)[0]
                if description.encryption
                else read_audio(speech, rate=description.sample_rate)
            )
            with about(speech):
                return self.blocks(content)
        if isinstance(speech, Ciphertext) and description.encryption:
            if speech.is_under_other_key(description.encryption["fingerprint"]):
                raise InputError(
                    "The input was encrypted with another key than the model. Use one key for both."
                )
            check_length(self.network, speech.length)
            return torch.from_numpy(speech.whole_blocks)
        if isinstance(speech, Ciphertext) or description.encryption:
            raise InputError("An encrypted model takes ciphertexts, and a plain one plain audio.")
        if speech.ndim != 1 or not np.isfinite(speech).all():
            raise InputError("A waveform must be one-dimensional and finite.")
        return frame(self.network, speech)

    def _hear(self, inputs: Iterable[Speech], words: bool) -> Iterator[ModelOutput]:
        """Cores share windows rather than files, so that one long recording uses them all."""
        pieces = (
            (index, blocks, window)
            for index, blocks in enumerate(map(self.blocks, inputs))
            for window in self.runner.windows(blocks)
        )
        parts = on_each_core(lambda p: (p[0], self.runner.hear_window(p[1], p[2], words)), pieces)
        for _, group in groupby(parts, lambda part: part[0]):
            yield self.runner.join([part for _, part in group])

    def transcribe_all(self, inputs: Iterable[Speech]) -> Iterator[str]:
        if self.network.head is None:
            raise InputError("This model cannot transcribe: it has no CTC head. Name a recogniser.")
        return (heard.text or "" for heard in self._hear(inputs, words=True))

    def transcribe(self, speech: Speech) -> str:
        [text] = self.transcribe_all([speech])
        return text

    def embed_all(self, inputs: Iterable[Speech]) -> Iterator[np.ndarray]:
        """Speaker embeddings of unit length."""
        if not self.network.backends:
            raise InputError(
                "This model cannot verify speakers. Name a transformers x-vector "
                "checkpoint, or the "
                "verifier that a study trained (data/<study>/train_verifier/plain-*/verifier)."
            )
        vectors = (
            next(iter(heard.embeddings.values())) for heard in self._hear(inputs, words=False)
        )
        return (vector / np.linalg.norm(vector) for vector in vectors)

    def verify(self, first: Speech, second: Speech) -> float:
        """The cosine score: higher for the same speaker."""
        a, b = self.embed_all([first, second])
        return float(a @ b)
