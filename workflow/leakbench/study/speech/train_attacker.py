"""The job that fine-tunes a model on protected speech."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.speech.models.inference import Runner
from leakbench.speech.models.sources import geometry
from leakbench.speech.models.store import load_network, save_changes, shortened
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.fine_tuning import Recipe, fine_tune
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import Protector
from leakbench.study.speech.sampling import rank
from leakbench.study.speech.training_data import channel, hold_out


def train_attacker(
    out: Path,
    corpora: Sequence[Path],
    model: Sequence[Path],
    n_keys: Sequence[int | None],
    aligned: bool,
    recipe: Mapping[str, Any],
    validation: Mapping[str, int],
    seed: int,
    training_seed: int,
    precision: str,
    **protection: Any,
) -> None:
    """`model` is the public checkpoint, then any earlier training to start from."""
    hear = channel(Protector(geometry(model[0]), **protection), n_keys, aligned)
    training, held_out = hold_out(
        read_listing(*corpora), validation["speakers"], validation["utterances"]
    )
    weights, history = fine_tune(
        load_network(*model),
        Runner(shortened(load_network(model[0]), recipe["layers"]), precision),
        Examples(training, hear, rank(seed, "train", training_seed, len(model))),
        Examples(held_out, hear, rank(seed, "validate")),
        Recipe(**recipe),
        validation["checks"],
        out / "checkpoint",
    )
    save_changes(out, weights)
    (out / "history.json").write_text(json.dumps(history))
