"""The attack that undoes reversal, spectral inversion and changes of speed, pitch and tempo."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from itertools import product
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

from leakbench.audio import SAMPLE_RATE
from leakbench.speech.attacks.attack_file import read_attack, write_attack
from leakbench.speech.attacks.disguise import Disguise, measure
from leakbench.speech.attacks.naturalness import Naturalness, speech_patches
from leakbench.speech.attacks.timing import middle_clip
from leakbench.speech.attacks.validation import Validation
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import WEIGHTS, save_weights
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Check, Phase, train

_FIRST_LOOK = 24  # pairs that show whether the disguise varies
_MOST_SAMPLES = 2 * 3600 * SAMPLE_RATE  # to read, however long the recordings are
_GOOD_ENOUGH = 0.1  # added to the error of the guesses, so that tiny gains do not count
_AGREEING, _ALIGNED = 0.85, 0.3  # shares of the pairs


def _typical(disguises: Sequence[Disguise]) -> Disguise:
    return min(disguises, key=lambda one: sum(one.distance(other) for other in disguises))


def _is_fixed(disguises: Sequence[Disguise]) -> bool:
    typical = _typical(disguises)
    return bool(np.mean([typical.resembles(other) for other in disguises]) >= _AGREEING)


def _with_usual_rates(disguises: Sequence[Disguise]) -> list[Disguise]:
    """A guess tells only of frequencies, so each gets the tempo that usually goes with them."""
    rates, scales = np.log([(one.rate, one.scale) for one in disguises]).T
    follows = int(np.std(rates - scales) < np.std(rates))
    rest = float(np.exp(np.median(rates - follows * scales)))
    rest = 1.0 if abs(rest - 1) < 0.03 else rest
    return [replace(one, rate=rest * one.scale**follows) for one in disguises]


def _most_intelligible(validation: Validation) -> Disguise:
    """For pairs that cannot be aligned, the recogniser tries a few disguises."""
    flips = False, True
    tried = [Disguise(*f, s, 0.0, s) for f in product(flips, flips) for s in (1.0, 0.8, 1.25)]
    errors = [validation.check(one.undo)["validation_wer"] for one in tried]
    return tried[int(np.argmin(errors))] if min(errors) < min(errors[0], 100) - 25 else Disguise()


class SimpleInverses:
    """Reads the disguise off `pairs` pairs. If it varies, trains for `steps` to guess it."""

    def __init__(self, pairs: int = 160, steps: int = 400, most_steps: int = 1000) -> None:
        self.pairs, self.steps, self.most_steps = pairs, steps, most_steps
        self.disguise, self.aligned = Disguise(), False
        self.guesser: Naturalness | None = None

    def fit(self, training: Examples, validation: Examples, model: Runner, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        disguises, heard = self._survey(training)
        self.aligned, self.guesser = bool(disguises), None
        if not disguises:
            self.disguise = _most_intelligible(Validation(validation, model, 4))
        else:
            candidates = _with_usual_rates(disguises)
            self.disguise = _typical(candidates)
            if not _is_fixed(disguises):
                held_out = Validation(validation, model)
                self._learn(candidates, heard, held_out, training.seed, folder)
        write_attack(
            folder,
            self.idle,
            self.method,
            disguise=asdict(self.disguise),
            candidates=[asdict(one) for one in self.guesser.candidates] if self.guesser else [],
        )

    def _survey(self, training: Examples) -> tuple[list[Disguise], list[np.ndarray]]:
        """The disguises and protected clips of the pairs that align; none if few do."""
        disguises: list[Disguise] = []
        heard, samples = [], 0
        for position in range(self.pairs):
            _, plain, protected = training.pair(training.index(position), position)
            samples += len(plain)
            plain, protected = middle_clip(plain, protected)
            if disguise := measure(plain, protected):
                disguises.append(disguise)
                heard.append(protected)
            is_last = position + 1 == self.pairs or samples > _MOST_SAMPLES
            if is_last or position + 1 == _FIRST_LOOK:
                if len(disguises) < _ALIGNED * (position + 1):
                    return [], []
                if is_last or _is_fixed(disguises):
                    break
        return disguises, heard

    def _learn(
        self,
        candidates: list[Disguise],
        heard: list[np.ndarray],
        held_out: Validation,
        seed: int,
        folder: Path,
    ) -> None:
        torch.manual_seed(seed % 2**63)
        guesser, patches = Naturalness(candidates), [speech_patches(clip) for clip in heard]
        state = dict(guesser.named_parameters())
        phase = Phase(
            self.steps,
            [(list(state.values()), 3e-3)],
            lambda step: [guesser.loss(patches, np.random.default_rng([seed, 2, step]))],
        )
        known = [(pair[1], measure(*pair) or self.disguise) for pair in held_out.pairs]

        def validate() -> Check:
            check = held_out.check(lambda signal: guesser.guess(signal).undo(signal))
            errors = [guesser.expected_error(*pair) for pair in known]
            return check | {"validation_loss": _GOOD_ENOUGH + float(np.mean(errors))}

        history = train(state, [phase], validate, 2, folder / "checkpoint", self.most_steps)
        (folder / "history.json").write_text(json.dumps(history))
        save_weights(state, folder / WEIGHTS)
        self.guesser = guesser

    @property
    def idle(self) -> bool:
        return self.guesser is None and self.disguise == Disguise()

    @property
    def method(self) -> str:
        if self.guesser:
            return "guesses each utterance's disguise and undoes it"
        return "found nothing to undo" if self.idle else f"undoes {self.disguise}"

    def load(self, folder: Path, model: Runner) -> None:
        chosen = read_attack(folder)
        self.disguise, self.guesser = Disguise(**chosen["disguise"]), None
        if chosen["candidates"]:
            self.guesser = Naturalness([Disguise(**one) for one in chosen["candidates"]])
            self.guesser.load_state_dict(load_file(folder / WEIGHTS))

    def undo_known(self, plain: np.ndarray, protected: np.ndarray) -> np.ndarray:
        """As `recover`, but for a training pair, whose disguise need not be guessed."""
        known = self.guesser and measure(*middle_clip(plain, protected))
        return (known or self.disguise).undo(protected)

    def recover(self, signal: np.ndarray) -> np.ndarray:
        disguise = self.guesser.guess(signal) if self.guesser else self.disguise
        return np.ascontiguousarray(disguise.undo(signal), np.float32)
