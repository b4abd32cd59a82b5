"""The jobs that train on the attacker's own speech, which is protected afresh at every use."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from leakbench.corpora.corpus import Utterance
from leakbench.hardware import strict_cuda
from leakbench.speech.attacks.attack_file import write_attack
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import load_network, save_changes, shortened
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import added_nothing
from leakbench.study.speech.long_recordings import training_speech
from leakbench.study.speech.protection import Attacker, Protection
from leakbench.study.speech.recognise import load_attacker
from leakbench.study.speech.sampling import hold_out, rank


def examples(
    corpora: Sequence[Path],
    model: Path,
    validation: Mapping[str, int],
    seeds: tuple[int, int],
    precision: str,
    scheme: str | None = None,
    options: Mapping[str, Any] | None = None,
    protected: Sequence[Path] = (),
    mixture: Sequence[Mapping[str, Any]] = ({},),
    **attack: Any,
) -> tuple[Examples, Examples]:
    """For training and for validation. Each use draws one of the `mixture`'s changes of setting."""
    protections = [
        Protection(model, scheme, {**(options or {}), **each}, protected) for each in mixture
    ]
    attacker = load_attacker(model, precision, **attack) if attack else None

    def channel(
        utterance: Utterance, recording: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        version = protections[rng.integers(len(protections))](utterance, recording, rng)
        return attacker(version, utterance, recording).waveform if attacker else recording

    parts = hold_out(training_speech(*corpora), validation["speakers"], validation["utterances"])
    return Examples(parts[0], channel, seeds[0]), Examples(parts[1], channel, seeds[1])


@strict_cuda
def fit_attack(
    out: Path,
    model: Sequence[Path],
    attack: str,
    attack_options: Mapping[str, Any],
    prepare: str,
    seed: int,
    precision: str,
    **data: Any,
) -> None:
    """Fit an attack that returns audio."""
    learner = Attacker(model[0], attack, "", attack_options, prepare).learner
    seeds = rank(seed, "fit"), rank(seed, "validate")
    pairs = examples(model=model[0], seeds=seeds, precision=precision, attack=prepare, **data)
    learner.fit(*pairs, Runner(load_network(model[0]), precision), out)


def fine_tune(
    out: Path,
    model: Sequence[Path],
    recipe: Mapping[str, Any],
    seed: int,
    training_seed: int,
    precision: str,
    **data: Any,
) -> None:
    """`model` is the public checkpoint, then any earlier training to start from."""
    from leakbench.speech.training import fine_tuning

    seeds = rank(seed, "train", training_seed, len(model)), rank(seed, "validate")
    weights, history = fine_tuning.fine_tune(
        load_network(*model),
        Runner(shortened(load_network(model[0]), recipe["layers"]), precision),
        *examples(model=model[0], seeds=seeds, precision=precision, **data),
        fine_tuning.Recipe(**recipe),
        data["validation"]["checks"],
        out / "checkpoint",
    )
    save_changes(out, weights)
    if "fitted" in data and added_nothing(history):
        write_attack(out, True, "the stock model already suits the restorer's output")
    (out / "history.json").write_text(json.dumps(history))


def train_xvector(
    out: Path,
    model: Sequence[Path],
    shape: Mapping[str, Any],
    recipe: Mapping[str, Any],
    seed: int,
    precision: str,
    **data: Any,
) -> None:
    """An x-vector that the model has already is the start."""
    from leakbench.speech.training import xvector
    from leakbench.study.speech.models import with_backends

    seed = rank(seed, "verifier")
    torch.manual_seed(seed % 2**63)
    network = with_backends(load_network(*model), {"xvector": shape}, head=None)
    network = shortened(network, shape["layer"])
    training, held_out = examples(
        model=model[0], seeds=(seed, seed + 1), precision=precision, **data
    )
    changed, history = xvector.train_xvector(
        network,
        xvector.Frames(Runner(network, precision), training, shape["layer"]),
        held_out,
        xvector.XvectorRecipe(**recipe),
        data["validation"]["checks"],
        out / "checkpoint",
    )
    own = {name: w for name, w in network.state_dict().items() if name.startswith("backends.")}
    save_changes(out, changed | own, backends={"xvector": dict(shape)})
    (out / "history.json").write_text(json.dumps(history))
