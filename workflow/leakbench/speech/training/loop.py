"""A training loop that validates, keeps its best weights, and resumes with the same result."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor
from tqdm import tqdm

from leakbench.files import atomic
from leakbench.speech.models.store import save_weights
from leakbench.speech.training.muon import Muon

_CHECKPOINT_EVERY = 500  # steps, besides at each validation
_NOTABLE_GAIN = 0.03  # relative
_LUCKY_WORDS = 2.5  # a difference of fewer errors than this is chance
_NEAR = 20  # an error rate, in %, at which most of a secret is out
_WORTH_A_PASS = 0.1  # a relative gain of loss
_USUAL_WORDS = 250  # of a validation set that does not count its own

# step, validation_loss, and for a recogniser validation_wer, validation_words and blank_share.
# With validation_eer and validation_targets, those decide in the place of the words.
Check = dict[str, Any]
Groups = Sequence[tuple[Sequence[Tensor], float]]  # parameters and their peak learning rate


@dataclass(frozen=True)
class Phase:
    steps: int
    groups: Groups  # for Adam
    losses: Callable[[int], Iterable[Tensor]]  # of one step; must depend on the step's number alone
    matrices: Groups = ()  # for Muon


def rate_factor(step: int, steps: int) -> float:
    """Warm up for a tenth of the steps, hold, and decay over the second half."""
    return min((step + 1) / max(steps / 10, 1), 1.0, 2 * (1 - step / steps))


def _rank(check: Check) -> tuple[float, float]:
    loss = check["validation_loss"]
    error: Any = check.get("validation_eer", check.get("validation_wer", 0.0))
    return error, loss if loss == loss else float("inf")


def _luck(check: Check, otherwise: float) -> float:
    """The difference of error rates that may be chance."""
    count: Any = check.get("validation_targets", check.get("validation_words", otherwise))
    return 100 * _LUCKY_WORDS / max(count, 1)


def _better(kept: Check, later: Check) -> Check:
    """The lower error rate, or the lower loss where the rates differ only by chance."""
    (wer, loss), (later_wer, later_loss) = _rank(kept), _rank(later)
    if abs(wer - later_wer) <= _luck(later, 1e9):
        return later if later_loss < loss else kept
    return later if later_wer < wer else kept


def is_improving(history: Sequence[Check]) -> bool:
    """Whether the last check is the one kept, and notably better than the one kept before."""
    if len(history) < 2 or reduce(_better, history) is not history[-1]:
        return False
    (wer, loss), (last_wer, last_loss) = _rank(reduce(_better, history[:-1])), _rank(history[-1])
    luck = _luck(history[-1], _USUAL_WORDS)
    return wer - last_wer > max(_NOTABLE_GAIN * wer, luck) or last_loss < (1 - _NOTABLE_GAIN) * loss


def is_near(check: Check) -> bool:
    """Whether the attack already works on held-out speakers."""
    error: Any = check.get("validation_eer", check.get("validation_wer", _NEAR))
    return error < _NEAR


def added_nothing(history: Sequence[Check]) -> bool:
    """Whether the attack worked from the start, and training left it much as it was."""
    (error, loss), (last_error, last_loss) = _rank(history[0]), _rank(reduce(_better, history))
    is_same = error - last_error <= _luck(history[0], _USUAL_WORDS)
    return is_near(history[0]) and is_same and last_loss > (1 - _WORTH_A_PASS) * loss


def _slower(groups: Groups) -> Groups:
    return [(group, rate / 2) for group, rate in groups]


def _extended(phases: Sequence[Phase], most_steps: int, history: list[Check]) -> Iterator[Phase]:
    """The phases, then the last again at half its length and rates, for as long as that helps."""
    yield from phases
    done = sum(phase.steps for phase in phases)
    while done < most_steps and is_improving([c for c in history if c["step"] <= done]):
        last = [phase for phase in phases if phase.steps][-1]
        steps = min(-(-last.steps // 2), most_steps - done)
        yield Phase(steps, _slower(last.groups), last.losses, _slower(last.matrices))
        done += steps


def _save(
    path: Path, parts: Mapping[str, Mapping[str, Tensor]], step: int, history: list[Check]
) -> None:
    tensors = {
        f"{part}/{name}": tensor for part, named in parts.items() for name, tensor in named.items()
    }
    with atomic(path) as scratch:
        save_weights(tensors, scratch, progress=json.dumps([step, history]))


def _load(path: Path) -> tuple[dict[str, dict[str, Tensor]], int, list[Check]]:
    parts: dict[str, dict[str, Tensor]] = {}
    with safe_open(path, "pt") as file:
        for key in file.keys():  # noqa: SIM118
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = file.get_tensor(key).clone()
        step, history = json.loads(file.metadata()["progress"])
    return parts, step, history


def _assign(state: Mapping[str, Tensor], values: Mapping[str, Tensor]) -> None:
    for name, tensor in state.items():
        tensor.detach().copy_(values[name])


def _optimisers(
    phase: Phase, state: Mapping[str, Tensor], saved: Mapping[str, Mapping[str, Tensor]]
) -> list[torch.optim.Optimizer]:
    for tensor in state.values():
        tensor.requires_grad_(False)
    groups, matrices = (
        [{"params": [p.requires_grad_() for p in group], "peak": rate} for group, rate in own]
        for own in (phase.groups, phase.matrices)
    )
    adam = torch.optim.Adam(groups, betas=(0.9, 0.98), fused=True)
    muon = [Muon(matrices)] if matrices else []
    for name, tensor in state.items():
        if name in saved.get("step", {}):
            # The fused update needs the moments laid out in memory as their parameter is.
            moments = {
                m: torch.empty_like(tensor).copy_(saved[m][name]) for m in ("exp_avg", "exp_avg_sq")
            }
            adam.state[tensor] = moments | {"step": saved["step"][name].to(tensor.device)}
        elif name in saved.get("momentum", {}):
            muon[0].state[tensor] = {"momentum": saved["momentum"][name].to(tensor.device)}
    return [adam, *muon]


def train(
    state: Mapping[str, Tensor],
    phases: Sequence[Phase],
    validate: Callable[[], Check],
    checks: int,
    checkpoint: Path,
    most_steps: int = 0,
    start: Check | None = None,
) -> list[Check]:
    """Train `state`, every tensor that may change, and leave the best validated values in it.

    While it still improves, training goes on past the phases, to at most `most_steps` in all.
    The last check says whether it was `improving` even then. `start` is the check before training,
    if that has been made.
    """
    total = sum(phase.steps for phase in phases)
    cap = max(total, most_steps)
    check_at = {total * (index + 1) // checks for index in range(checks)}
    if checkpoint.is_file():
        saved, done, history = _load(checkpoint)
        _assign(state, saved["now"])
        best = saved["best"]
        print(f"Resuming from step {done} of {cap}.", flush=True)
    else:
        saved, done, history = {}, 0, [(start or validate()) | {"step": 0}]
        best = {name: tensor.detach().clone() for name, tensor in state.items()}
    progress = tqdm(total=total, initial=done, desc="training", unit="step")
    first = 0
    for phase in _extended(phases, cap, history):
        if first >= total:
            progress.total = first + phase.steps
            check_at.add(first + phase.steps)
        optimisers = _optimisers(phase, state, saved if first < done < first + phase.steps else {})
        groups = [group for optimiser in optimisers for group in optimiser.param_groups]
        for step in range(max(done, first), first + phase.steps):
            for group in groups:
                group["lr"] = group["peak"] * rate_factor(step - first, phase.steps)
            for loss in phase.losses(step):
                loss.backward()
            trained = [p for group in groups for p in group["params"]]
            is_finite = torch.nn.utils.clip_grad_norm_(trained, 1.0).isfinite()
            for optimiser in optimisers:
                if is_finite:
                    optimiser.step()
                optimiser.zero_grad()
            progress.update()
            if step + 1 in check_at:
                history.append(validate() | {"step": step + 1})
                if reduce(_better, history) is history[-1]:
                    _assign(best, {name: tensor.detach() for name, tensor in state.items()})
            if step + 1 < cap and (step + 1 in check_at or (step + 1) % _CHECKPOINT_EVERY == 0):
                parts: dict[str, Any] = {"now": state, "best": best}
                for (name, tensor), optimiser in product(state.items(), optimisers):
                    for moment, value in optimiser.state.get(tensor, {}).items():
                        parts.setdefault(moment, {})[name] = value
                _save(checkpoint, parts, step + 1, history)
        first += phase.steps
    progress.close()
    _assign(state, best)
    for tensor in state.values():
        tensor.requires_grad_(False)
    history[-1]["improving"] = is_improving(history)
    return [check | {"kept": check is reduce(_better, history)} for check in history]
