"""The attack that learns to turn protected speech back into plain speech."""

import json
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor

from leakbench.speech.attacks.aligned_pairs import Clip, aligned_clips, excerpts
from leakbench.speech.attacks.attack_file import read_attack, write_attack
from leakbench.speech.attacks.inverses import SimpleInverses
from leakbench.speech.attacks.restoring_network import RestoringNetwork, summary
from leakbench.speech.attacks.resynthesis import PHASES, resynthesise
from leakbench.speech.attacks.spectra import (
    DEEP_FLOOR,
    FLOOR,
    HOP,
    MEL_WEIGHTS,
    level,
    log_magnitude,
    transform,
)
from leakbench.speech.attacks.validation import Validation
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import WEIGHTS, save_weights
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Check, Phase, train

_PIECE, _CONTEXT = 3000, 30  # frames; a longer recording is restored in pieces
_FIRST_LOOK = 24  # clips that show whether anything is left to restore
_UNCHANGED = 0.05  # mean difference of log magnitudes: under half a decibel
_PHASE_TRIALS = 3  # validation utterances that choose among the phases
_MUON = "first.weight", "up.weight", "down.weight"


def _distance(restored: Tensor, plain: Tensor) -> Tensor:
    """The mean difference of log magnitudes, with bins weighted as on the mel scale."""
    return ((restored - plain).abs() * torch.from_numpy(MEL_WEIGHTS).to(restored)).sum(-1).mean()


def _is_changed(clip: Clip) -> bool:
    return bool(_distance((clip.heard.float().exp() + FLOOR).log(), clip.plain) > _UNCHANGED)


class Restorer:
    """Trains on `minutes` of pairs for `steps`, and on to `most_steps` while it still improves."""

    def __init__(
        self,
        steps: int = 1400,
        most_steps: int = 4200,
        checks: int = 4,
        minutes: float = 60,
        batch: int = 48,
        rate: float = 2e-3,
        width: int = 256,
        blocks: int = 3,
    ) -> None:
        self.steps, self.most_steps, self.checks = steps, most_steps, checks
        self.minutes, self.batch, self.rate = minutes, batch, rate
        self.shape = {"width": width, "blocks": blocks}
        self.inverses = SimpleInverses()
        self.network: RestoringNetwork | None = None
        self.phase = PHASES[0]

    def fit(self, training: Examples, validation: Examples, model: Runner, folder: Path) -> None:
        self.hardware, self.network = model.hardware, None
        self.inverses.fit(training, validation, model, folder / "inverses")
        outcome = "the pairs cannot be aligned"
        if self.inverses.aligned:
            stream = aligned_clips(training, self.inverses.undo_known, self.minutes)
            pool, outcome = list(islice(stream, _FIRST_LOOK)), "nothing is left to restore"
            if any(map(_is_changed, pool)):
                self._learn([*pool, *stream], Validation(validation, model), training.seed, folder)
                outcome = "restores the spectrum" if self.network else "training did not help"
        write_attack(
            folder,
            self.inverses.idle and self.network is None,
            outcome if self.inverses.idle else f"{self.inverses.method}; {outcome}",
            shape=self.network and self.shape,
            phase=self.phase,
        )

    def _learn(self, pool: list[Clip], held_out: Validation, seed: int, folder: Path) -> None:
        torch.manual_seed(seed % 2**63)
        self.network = network = RestoringNetwork(**self.shape)
        heard, _, summaries = excerpts(pool, 1000, np.random.default_rng([seed, 3]))
        network.calibrate(heard, summaries)
        state = dict(network.to(self.hardware.device).named_parameters())

        def losses(step: int) -> list[Tensor]:
            batch = excerpts(pool, self.batch, np.random.default_rng([seed, 4, step]))
            heard, plain, summaries = (part.to(self.hardware.device) for part in batch)
            with self.hardware.autocast():
                return [_distance(network(heard, summaries), plain)]

        def validate() -> Check:
            def check(phase: str, most: int | None = None) -> Check:
                return held_out.check(partial(self._recover, phase=phase), most) | {"phase": phase}

            phases = PHASES if network.last.weight.any() else PHASES[:1]
            return check(min(phases, key=lambda one: check(one, _PHASE_TRIALS)["validation_loss"]))

        matrices = [weight for name, weight in state.items() if name.endswith(_MUON)]
        others = [weight for name, weight in state.items() if not name.endswith(_MUON)]
        stage = Phase(self.steps, [(others, self.rate)], losses, [(matrices, 10 * self.rate)])
        history = train(
            state, [stage], validate, self.checks, folder / "checkpoint", self.most_steps
        )
        self.phase = next(check["phase"] for check in history if check["kept"])
        (folder / "history.json").write_text(json.dumps(history))
        if history[0]["kept"]:
            self.network = None
        else:
            save_weights(network.state_dict(), folder / WEIGHTS)

    def load(self, folder: Path, model: Runner) -> None:
        chosen = read_attack(folder)
        self.hardware, self.network = model.hardware, None
        self.phase = chosen["phase"]
        self.inverses.load(folder / "inverses", model)
        if chosen["shape"]:
            self.network = RestoringNetwork(**chosen["shape"]).to(self.hardware.device)
            self.network.load_state_dict(load_file(folder / WEIGHTS))

    @torch.no_grad()
    def _restore(self, network: RestoringNetwork, piece: np.ndarray, phase: str) -> np.ndarray:
        gain = level(piece)
        spectra = transform(torch.from_numpy(piece / gain).to(self.hardware.device))
        heard = log_magnitude(spectra, DEEP_FLOOR)
        with self.hardware.autocast():
            restored = network(heard[None], summary(heard)[None])[0]
        signal = resynthesise(restored.clamp(max=10), spectra, len(piece), phase)
        return gain * signal.cpu().numpy()

    def recover(self, signal: np.ndarray) -> np.ndarray:
        return self._recover(signal, self.phase)

    def _recover(self, signal: np.ndarray, phase: str) -> np.ndarray:
        signal = self.inverses.recover(signal)
        if self.network is None or not len(signal):
            return signal
        frames, result = -(-len(signal) // HOP), np.empty_like(signal)
        size = HOP * -(-frames // -(-frames // _PIECE))
        for start in range(0, len(signal), size):
            lead = min(start, _CONTEXT * HOP)
            piece = self._restore(
                self.network, signal[start - lead : start + size + _CONTEXT * HOP], phase
            )
            result[start : start + size] = piece[lead : lead + size]
        return result
