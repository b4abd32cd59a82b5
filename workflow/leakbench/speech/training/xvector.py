"""Training the x-vector back end, with its front end frozen or tuned."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize, one_hot

from leakbench.audio import SAMPLE_RATE
from leakbench.hardware import strict_cuda
from leakbench.speech.models.backends import is_speech
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.network import Network
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Check, Phase, train

_MARGIN, _SHARPNESS = 0.2, 20.0  # of the additive-margin softmax
_MOST_REMEMBERED = 2000  # utterances
_MOST_SAMPLES = 12 * SAMPLE_RATE
_DROPOUT = 0.2


@dataclass(frozen=True)
class XvectorRecipe:
    steps: int
    batch: int
    seconds: float
    rate: float
    front_end_rate: float


class Frames:
    """Each utterance's frozen speech frames, kept in memory if the corpus is small.

    Such an utterance then keeps one key, which is still its own.
    """

    def __init__(self, runner: Runner, examples: Examples, layer: int) -> None:
        self.runner, self.examples, self.layer = runner, examples, layer
        self.remembered: dict[int, Tensor] = {}

    def __call__(self, index: int, draw: int = 0) -> Tensor:
        if index in self.remembered:
            return self.remembered[index]
        keep = len(self.examples.utterances) <= _MOST_REMEMBERED
        heard = self.examples.pair(index, 0 if keep else draw)[2][:_MOST_SAMPLES]
        blocks = frame(self.runner.network, heard)
        states = self.runner.states(blocks, self.layer)
        frames = states[self.layer][is_speech(self.runner.energy(blocks, states))]
        if keep:
            self.remembered[index] = frames
        return frames


def _crop(length: int, wanted: int, rng: np.random.Generator) -> np.ndarray:
    """Indices of a random stretch; a short utterance repeats."""
    return (rng.integers(max(length - wanted, 0) + 1) + np.arange(wanted)) % length


def pair_loss(embeddings: Tensor, speakers: list[str | None]) -> float:
    """The share of impostor pairs that outscore a target pair: 0 is perfect, 0.5 is chance."""
    unit = normalize(embeddings - embeddings.mean(0), dim=1).cpu().numpy()
    first, second = np.triu_indices(len(unit), 1)
    scores, same = (
        (unit @ unit.T)[first, second],
        np.equal.outer(*[np.array(speakers, object)] * 2)[first, second],
    )
    if same.all() or not same.any():
        return 0.5
    return 1 - float(np.searchsorted(np.sort(scores[~same]), scores[same]).mean() / (~same).sum())


@strict_cuda
def train_xvector(
    network: Network,
    frames: Frames,
    validation: Examples,
    recipe: XvectorRecipe,
    checks: int,
    checkpoint: Path,
) -> tuple[dict[str, Tensor], list[Check]]:
    """Train `network.backends["xvector"]` in place; return the changed weights and the history."""
    hardware, training = frames.runner.hardware, frames.examples
    backend = network.to(hardware.device).backends["xvector"]
    labels = np.unique([str(u.speaker) for u in training.utterances], return_inverse=True)[1]
    generator = torch.Generator().manual_seed(training.seed % 2**63)
    centres = (
        torch.randn(int(labels.max()) + 1, len(backend.centre), generator=generator)
        .mul(0.05)
        .to(hardware.device)
    )
    unused = tuple(
        f"trunk.encoder.layers.{layer}." for layer in range(backend.depth, network.depth)
    )
    front = {
        name: weight
        for name, weight in network.named_parameters()
        if recipe.front_end_rate
        and name.startswith(("convolutions.", "trunk."))
        and not name.startswith(unused)
    }
    own = {
        f"backends.xvector.{name}": tensor
        for name, tensor in backend.state_dict(keep_vars=True).items()
    }
    samples = round(recipe.seconds * SAMPLE_RATE)

    def live(clips: list[np.ndarray]) -> list[Tensor]:
        blocks = [frame(network, heard).to(hardware.device) for heard in clips]
        # Each entry casts the weights anew, and the copies are kept for the backward pass.
        with hardware.autocast():
            return [network.states(b, backend.depth, hardware.dtype)[backend.depth] for b in blocks]

    def clip(index: int, position: int, rng: np.random.Generator) -> Any:
        """Samples if the front end is trained, otherwise its frames."""
        if front:
            heard = training.pair(index, position)[2]
            return heard[_crop(len(heard), samples, rng)]
        whole = frames(index, position)
        return whole[_crop(len(whole), samples // network.hop, rng)]

    def step_losses(step: int) -> Iterator[Tensor]:
        rng = np.random.default_rng([training.seed, 2, step])
        positions = range(step * recipe.batch, (step + 1) * recipe.batch)
        indices = [training.index(position) for position in positions]
        clips = [clip(i, position, rng) for i, position in zip(indices, positions, strict=True)]
        batch = torch.stack(live(clips) if front else clips)
        kept = torch.from_numpy(rng.random((len(batch), 1, batch.shape[2])) > _DROPOUT).to(batch)
        backend.train()
        with hardware.autocast():
            embeddings = backend.embed_batch(batch * (kept / (1 - _DROPOUT)))
        targets = torch.from_numpy(labels[indices]).to(hardware.device)
        cosines = normalize(embeddings.float()) @ normalize(centres).T
        yield cross_entropy(
            _SHARPNESS * (cosines - _MARGIN * one_hot(targets, len(centres))), targets
        )

    held_out = Frames(frames.runner, validation, backend.depth)

    @torch.no_grad()
    def validate() -> Check:
        backend.eval()
        count = range(len(validation.utterances))
        states = (
            live([validation.pair(i)[2][:_MOST_SAMPLES]])[0] if front else held_out(i)
            for i in count
        )
        embeddings = torch.stack([backend.embed(state) for state in states])
        return {
            "validation_loss": pair_loss(embeddings, [u.speaker for u in validation.utterances])
        }

    groups: list[tuple[list[Tensor], float]] = [
        ([*backend.parameters(), centres], recipe.rate),
        (list(front.values()), recipe.front_end_rate),
    ]
    history = train(
        own | front | {"centres": centres},
        [Phase(recipe.steps, groups, step_losses)],
        validate,
        checks,
        checkpoint,
    )
    backend.eval()
    return own | front, history
