"""The job that fits a speaker back end, on plain speech or on what an attacker hears."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.numpy import save
from torch.nn.functional import normalize
from tqdm import tqdm

from leakbench.audio import SAMPLE_RATE
from leakbench.errors import InputError
from leakbench.speech.models.backends import KINDS
from leakbench.speech.models.cores import on_each_core
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.network import Network
from leakbench.speech.models.sources import geometry
from leakbench.speech.models.store import (
    load_network,
    redescribed,
    save_changes,
    save_network,
    shortened,
)
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.whitening import fit_gender, fit_whitening
from leakbench.speech.training.xvector import Frames, XvectorRecipe, train_xvector
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import Protector
from leakbench.study.speech.sampling import rank
from leakbench.study.speech.training_data import channel, hold_out, spread


def _with_backend(network: Network, kind: str, shape: Mapping[str, Any], seed: int) -> Network:
    """Keep a back end of this kind that the network has, as a start; otherwise add a new one."""
    if kind in network.backends:
        return redescribed(network, head=None, backends={kind: dict(shape)})
    torch.manual_seed(seed % 2**63)
    backend = KINDS[kind](network.config, **shape)
    if backend.depth > network.depth:
        raise InputError(
            f"The verifier asks for layer {backend.depth}, but the model has {network.depth}."
        )
    weights = {f"backends.{kind}.{name}": tensor for name, tensor in backend.state_dict().items()}
    return redescribed(network, weights, head=None, backends={kind: dict(shape)})


def train_verifier(
    out: Path,
    corpora: Sequence[Path],
    model: Sequence[Path],
    kind: str,
    shape: Mapping[str, Any],
    shrinkage: float | None,
    utterances: int,
    seconds: float,
    seed: int,
    precision: str,
    n_keys: Sequence[int | None] = (None,),
    aligned: bool = False,
    recipe: Mapping[str, Any] | None = None,
    validation: Mapping[str, int] | None = None,
    export: bool = False,
    **protection: Any,
) -> None:
    """Train an x-vector if there is a `recipe`, then whiten unless `shrinkage` is None."""
    hear = channel(Protector(geometry(model[0]), **protection), n_keys, aligned)
    corpus, seed = read_listing(*corpora), rank(seed, "verifier")
    network = _with_backend(load_network(*model), kind, shape, seed)
    network = shortened(network, network.backends[kind].depth)
    backend, runner = network.backends[kind], Runner(network, precision)
    examples, frames = Examples(spread(corpus, utterances), hear, seed), None
    changed: dict[str, torch.Tensor] = {}
    if recipe and validation:
        training, held_out = hold_out(corpus, validation["speakers"], 4 * validation["utterances"])
        frames = Frames(runner, Examples(training, hear, seed), backend.depth)
        changed, history = train_xvector(
            network,
            frames,
            Examples(held_out, hear, seed + 1),
            XvectorRecipe(**recipe),
            validation["checks"],
            out / "checkpoint",
        )
        (out / "history.json").write_text(json.dumps(history))
        runner = Runner(network, precision)
        if recipe["front_end_rate"] or not frames.remembered:
            frames = None
        else:  # their features are at hand
            examples = frames.examples

    @torch.no_grad()
    def pooled(index: int) -> torch.Tensor:
        if frames:
            return backend.embed(frames(index)).cpu()
        blocks = frame(network, examples.pair(index)[2][: round(seconds * SAMPLE_RATE)])
        states = runner.states(blocks, backend.depth)
        return runner.network.backends[kind].pool(states, runner.energy(blocks, states)).cpu()

    chosen = examples.utterances
    vectors = torch.stack(
        list(tqdm(on_each_core(pooled, range(len(chosen))), "back end", len(chosen)))
    )
    speakers = [str(utterance.speaker) for utterance in chosen]
    network.cpu()
    if shrinkage is not None:
        backend.centre, backend.whitening = fit_whitening(vectors, speakers, shrinkage)
    embeddings = normalize((vectors - backend.centre) @ backend.whitening).numpy()
    gender = fit_gender(embeddings, [utterance.gender for utterance in chosen])
    facts = {"gender": None if gender is None else gender.tolist(), "speakers": speakers}
    (out / "verifier.json").write_text(json.dumps(facts))
    own = {f"backends.{kind}.{name}": tensor for name, tensor in backend.state_dict().items()}
    save_changes(out, changed | own, backends={kind: dict(shape)})
    if export:
        (out / "training.safetensors").write_bytes(
            save({"embeddings": np.ascontiguousarray(embeddings)})
        )
        save_network(network, out / "verifier")  # it stands alone, for `leakbench verify`
