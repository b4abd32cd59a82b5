"""The semi-informed attacker's recipes for a front end and its CTC head."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import ctc_loss, interpolate, l1_loss, normalize

from leakbench.audio import SAMPLE_RATE
from leakbench.corpora.corpus import Utterance
from leakbench.hardware import strict_cuda
from leakbench.metrics.verification import eer
from leakbench.metrics.wer import normalise, word_errors
from leakbench.speech.models.inference import Runner, frame
from leakbench.speech.models.network import Network
from leakbench.speech.training.examples import Examples
from leakbench.speech.training.loop import Check, Phase, is_near, train

_MOST_SAMPLES = 36 * SAMPLE_RATE  # longer recordings are cut, and so cannot train with CTC
_SHIFTS = (-16, -8, -4, 4, 8, 16)  # frames; pairs that agree better when shifted are out of step


@dataclass(frozen=True)
class Recipe:
    """Feature matching, then CTC. The paper's recipe is CTC alone, on all layers."""

    matching_steps: int
    ctc_steps: int
    batch: int
    layers: int | None  # transformer layers to train and match; None trains all, and the head
    rate: float
    ctc_rate: float
    head_rate: float
    most_steps: int = 0  # while it still improves, it trains on to this many in all
    for_speaker: bool = False  # checkpoints are judged by telling speakers apart, not by words
    started: bool = False  # the model has been trained on like audio


def _trainable(network: Network, layers: int | None) -> dict[str, Tensor]:
    def is_trained(name: str) -> bool:
        if layers is None:
            return not name.startswith("backends.")
        if name.startswith("trunk.encoder.layers."):
            return int(name.split(".")[3]) < layers
        return name.startswith(("convolutions.", "trunk.feature_projection."))

    return {name: weight for name, weight in network.named_parameters() if is_trained(name)}


def _in_step(target: Tensor, actual: Tensor) -> Tensor:
    """The (frames, width) target, unless the frames do not correspond, as after resynthesis.

    Then only the utterance's mean is matched: the target is the actual frames, moved to that mean.
    """
    wanted, given = target - target.mean(0), actual - actual.mean(0)
    in_place, by_chance = (wanted * given).sum(), (wanted.flip(0) * given).sum().abs()
    nearby = max((wanted.roll(shift, 0) * given).sum() for shift in _SHIFTS)
    return given + target.mean(0) if nearby > in_place + by_chance else target


class _Losses:
    def __init__(self, student: Network, teacher: Runner, depth: int) -> None:
        self.student, self.teacher, self.depth = student, teacher, depth

    def states(self, heard: np.ndarray, depth: int) -> list[Tensor]:
        hardware = self.teacher.hardware
        heard = np.pad(heard[:_MOST_SAMPLES], (0, max(self.student.span - len(heard), 0)))
        with hardware.autocast():
            return self.student.states(
                frame(self.student, heard).to(hardware.device), depth, hardware.dtype
            )

    def plain(self, recording: np.ndarray) -> Tensor:
        blocks = frame(self.student, recording[:_MOST_SAMPLES])
        return self.teacher.states(blocks, self.depth)[self.depth].float().clone()

    def matching(self, states: list[Tensor], target: Tensor) -> Tensor:
        """The distance to the plain model's features of the plain recording."""
        actual = states[self.depth].float()
        is_retimed = abs(len(target) - len(actual)) > 1
        if len(target) != len(actual):
            target = interpolate(target.T[None], len(actual), mode="linear")[0].T
        return l1_loss(actual, _in_step(target, actual.detach()) if is_retimed else target)

    def ctc(self, states: list[Tensor], utterance: Utterance) -> tuple[Tensor, str]:
        head = self.student.head
        assert head is not None
        logits, target = head(states[-1]), head.spell(normalise(utterance.text or ""))
        lengths = torch.tensor(len(logits)), torch.tensor(len(target))
        # On CUDA, CTC's gradient differs from run to run.
        scores = logits.log_softmax(-1).cpu()
        loss = ctc_loss(scores, target, *lengths, head.blank, zero_infinity=True)
        return loss, head.decode(logits)


def _speaker_check(means: Tensor, utterances: Sequence[Utterance]) -> Check:
    """The EER of protected speech against other utterances, protected and plain.

    `means` is (utterances, 2, width): the mean features of each one, protected and then plain.
    """
    unit = normalize(means - means.mean(0), dim=-1).cpu().numpy()
    speakers = np.array([str(utterance.speaker) for utterance in utterances])
    first, second = np.nonzero(~np.eye(len(speakers), dtype=bool))
    scores = np.einsum("pw,pkw->pk", unit[first, 0], unit[second])
    same = np.broadcast_to((speakers[first] == speakers[second])[:, None], scores.shape)
    if same.all() or not same.any() or not np.isfinite(scores).all():
        return {"validation_eer": 50.0, "validation_targets": 1}
    return {"validation_eer": 100 * eer(scores, same), "validation_targets": int(same[:, 0].sum())}


@strict_cuda
def fine_tune(
    student: Network,
    teacher: Runner,
    training: Examples,
    validation: Examples,
    recipe: Recipe,
    checks: int,
    checkpoint: Path,
) -> tuple[dict[str, Tensor], list[Check]]:
    """Return the changed weights and the validation history."""
    student.to(teacher.hardware.device)
    state = _trainable(student, recipe.layers)
    losses = _Losses(
        student,
        teacher,
        min(student.depth, recipe.layers if recipe.layers is not None else student.depth),
    )
    references = [u.text for u in validation.utterances if u.text is not None]
    has_words = student.head is not None and bool(references)

    def step_losses(step: int) -> Iterator[Tensor]:
        for position in range(step * recipe.batch, (step + 1) * recipe.batch):
            utterance, recording, heard = training.pair(training.index(position), position)
            is_ctc = recipe.ctc_steps and step >= steps
            if is_ctc and has_words and utterance.text is not None and len(heard) <= _MOST_SAMPLES:
                yield losses.ctc(losses.states(heard, student.depth), utterance)[0] / recipe.batch
            else:
                states = losses.states(heard, losses.depth)
                yield losses.matching(states, losses.plain(recording)) / recipe.batch

    @cache
    def plain_features(index: int) -> Tensor:
        return losses.plain(validation.utterances[index].read())

    @torch.no_grad()
    def validate() -> Check:
        values, texts, means = [], [], []
        for index in range(len(validation.utterances)):
            utterance, _, heard = validation.pair(index)
            is_read = has_words and utterance.text is not None
            states = losses.states(heard, student.depth if is_read else losses.depth)
            if is_read:
                loss, text = losses.ctc(states, utterance)
                texts.append(text)
            if recipe.for_speaker or not (is_read and recipe.ctc_steps):
                loss = losses.matching(states, plain := plain_features(index))
                means.append(torch.stack([states[losses.depth].float().mean(0), plain.mean(0)]))
            values.append(float(loss))
        check = {"validation_loss": float(np.mean(values))}
        if recipe.for_speaker:
            check |= _speaker_check(torch.stack(means), validation.utterances)
        if has_words:
            errors = word_errors(references, texts)
            check |= {"validation_wer": 100 * errors.wer, "validation_words": errors.words}
            check["blank_share"] = texts.count("") / len(texts)
        return check

    def part(*prefixes: str) -> list[Tensor]:
        return [weight for name, weight in state.items() if name.startswith(prefixes)]

    # Near its goal, a model loses more by a full round of training than it gains.
    start, steps, rate = validate(), recipe.matching_steps, recipe.rate
    if steps and (recipe.started or is_near(start)):
        steps, rate, checks = -(-steps // 3), rate / 3, -(-checks // 3)
    # The first layers have the most to unlearn, and bear higher rates.
    first, convolutions = part("convolutions.0.conv."), part("convolutions.")
    later = [weight for weight in convolutions if all(weight is not other for other in first)]
    matching = [(first, 10 * rate), (later, 3 * rate), (part("trunk."), rate)]
    ctc = [(part("convolutions.", "trunk."), recipe.ctc_rate), (part("head."), recipe.head_rate)]
    phases = [Phase(steps, matching, step_losses), Phase(recipe.ctc_steps, ctc, step_losses)]
    return state, train(state, phases, validate, checks, checkpoint, recipe.most_steps, start)
