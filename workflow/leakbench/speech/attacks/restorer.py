"""The attack that learns to turn protected speech back into plain speech."""

import json
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn.functional import l1_loss

from leakbench.speech.attacks.aligned_pairs import Clip, aligned_clips, excerpts
from leakbench.speech.attacks.attack_file import read_attack, write_attack
from leakbench.speech.attacks.inverses import SimpleInverses
from leakbench.speech.attacks.restoring_network import RestoringNetwork, summary
from leakbench.speech.attacks.spectra import (
    FLOOR,
    HOP,
    level,
    log_magnitude,
    synthesise,
    transform,
)
from leakbench.speech.attacks.validation import Validation
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import WEIGHTS, save_weights
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Phase, train

_PIECE, _CONTEXT = 3000, 30  # frames; a longer recording is restored in pieces
_FIRST_LOOK = 24  # clips that show whether anything is left to restore
_UNCHANGED = 0.05  # mean difference of log magnitudes: under half a decibel


class Restorer:
    """Trains on `minutes` of pairs for `steps`, and on to `most_steps` while it still improves."""

    def __init__(
        self,
        steps: int = 2000,
        most_steps: int = 6000,
        checks: int = 4,
        minutes: float = 90,
        batch: int = 32,
        rate: float = 2e-3,
        width: int = 384,
        blocks: int = 3,
    ) -> None:
        self.steps, self.most_steps, self.checks = steps, most_steps, checks
        self.minutes, self.batch, self.rate = minutes, batch, rate
        self.shape = {"width": width, "blocks": blocks}
        self.inverses = SimpleInverses()
        self.network: RestoringNetwork | None = None
        self.phase_rounds = 0

    def fit(self, training: Examples, validation: Examples, model: Runner, folder: Path) -> None:
        self.hardware, self.network = model.hardware, None
        self.inverses.fit(training, validation, model, folder / "inverses")
        outcome = "the pairs cannot be aligned"
        if self.inverses.aligned:
            stream = aligned_clips(training, self.inverses.undo_known, self.minutes)
            pool, outcome = list(islice(stream, _FIRST_LOOK)), "nothing is left to restore"
            if any(l1_loss(heard.float(), plain.float()) > _UNCHANGED for heard, plain, _ in pool):
                self._learn([*pool, *stream], Validation(validation, model), training.seed, folder)
                outcome = "restores the spectrum" if self.network else "training did not help"
        write_attack(
            folder,
            self.inverses.idle and self.network is None,
            outcome if self.inverses.idle else f"{self.inverses.method}; {outcome}",
            shape=self.network and self.shape,
            phase_rounds=self.phase_rounds,
        )

    def _learn(self, pool: list[Clip], held_out: Validation, seed: int, folder: Path) -> None:
        torch.manual_seed(seed % 2**63)
        self.network = network = RestoringNetwork(**self.shape)
        heard, _, summaries = excerpts(pool, 1000, np.random.default_rng([seed, 3]))
        network.calibrate(heard.flatten(0, 1), summaries)
        state = dict(network.to(self.hardware.device).named_parameters())

        def losses(step: int) -> list[Tensor]:
            batch = excerpts(pool, self.batch, np.random.default_rng([seed, 4, step]))
            heard, plain, summaries = (part.to(self.hardware.device) for part in batch)
            with self.hardware.autocast():
                return [l1_loss(network(heard, summaries), plain)]

        history = train(
            state,
            [Phase(self.steps, [(list(state.values()), self.rate)], losses)],
            lambda: held_out.check(self.recover),
            self.checks,
            folder / "checkpoint",
            self.most_steps,
        )
        (folder / "history.json").write_text(json.dumps(history))
        if history[0]["kept"]:
            self.network = None
        else:
            save_weights(network.state_dict(), folder / WEIGHTS)

    def load(self, folder: Path, model: Runner) -> None:
        chosen = read_attack(folder)
        self.hardware, self.network = model.hardware, None
        self.phase_rounds = chosen["phase_rounds"]
        self.inverses.load(folder / "inverses", model)
        if chosen["shape"]:
            self.network = RestoringNetwork(**chosen["shape"]).to(self.hardware.device)
            self.network.load_state_dict(load_file(folder / WEIGHTS))

    @torch.no_grad()
    def _restore(self, network: RestoringNetwork, piece: np.ndarray) -> np.ndarray:
        gain = level(piece)
        spectra = transform(torch.from_numpy(piece / gain).to(self.hardware.device))
        heard = log_magnitude(spectra)
        with self.hardware.autocast():
            restored = network(heard[None], summary(heard)[None])[0]
        magnitudes = (restored.clamp(max=10).exp() - FLOOR).clamp(0)
        signal = synthesise(magnitudes * spectra.sgn(), len(piece))
        for _ in range(self.phase_rounds):
            signal = synthesise(magnitudes * transform(signal).sgn(), len(piece))
        return gain * signal.cpu().numpy()

    def recover(self, signal: np.ndarray) -> np.ndarray:
        signal = self.inverses.recover(signal)
        if self.network is None or not len(signal):
            return signal
        frames, result = -(-len(signal) // HOP), np.empty_like(signal)
        size = HOP * -(-frames // -(-frames // _PIECE))
        for start in range(0, len(signal), size):
            lead = min(start, _CONTEXT * HOP)
            piece = self._restore(
                self.network, signal[start - lead : start + size + _CONTEXT * HOP]
            )
            result[start : start + size] = piece[lead : lead + size]
        return result
