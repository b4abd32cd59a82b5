"""Training and running the small networks of the template attacks."""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import trange

from leakbench.hardware import best_device, choose_hardware, strict_cuda
from leakbench.templates.checkpoint import CURRENT, State

DEVICE = best_device()
CHECKS = 10


def tensor(array: np.ndarray | float) -> Tensor:
    return torch.tensor(np.asarray(array), dtype=torch.float32, device=DEVICE)


def placed(network: nn.Module) -> nn.Module:
    """On the device, in the layout that convolutions are fastest in."""
    return network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]


def reduced_precision() -> torch.autocast:
    """Multiply in bfloat16 where the hardware has it."""
    return choose_hardware().autocast()


def seed_torch(rng: np.random.Generator) -> None:
    torch.manual_seed(int(rng.integers(2**62)))


def hold_out(samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Split samples into those to train on and those to validate on."""
    count = min(500, max(1, len(samples) // 10))
    return samples[:-count], samples[-count:]


def _random_state(rng: np.random.Generator) -> list[Any]:
    on_gpu = torch.cuda.get_rng_state() if DEVICE.type == "cuda" else None
    return [rng.bit_generator.state, torch.get_rng_state(), on_gpu]


def _restore_random_state(rng: np.random.Generator, state: list[Any]) -> None:
    rng.bit_generator.state, on_cpu, on_gpu = state
    torch.set_rng_state(on_cpu)
    if on_gpu is not None and DEVICE.type == "cuda":
        torch.cuda.set_rng_state(on_gpu)


@strict_cuda
def train(
    network: nn.Module,
    loss: Callable[[], Tensor],
    steps: int,
    learning_rate: float,
    rng: np.random.Generator,
    validate: Callable[[], float] | None = None,
) -> list[float]:
    """Minimise `loss`, which draws its batch from `rng` or torch. Returns `validate` at each tenth.

    The network is left as it was at the lowest of those errors.
    """
    optimiser = torch.optim.AdamW(
        network.parameters(), learning_rate, betas=(0.9, 0.98), weight_decay=0.05, fused=True
    )
    curve: list[float] = []
    checkpoint, done, best = CURRENT.get(), 0, None
    if saved := checkpoint and checkpoint.resume():
        done, curve, best = saved["done"], saved["curve"], saved.get("best")
        network.load_state_dict(saved["now"])
        _restore_random_state(rng, saved["random"])
        if done < steps:
            optimiser.load_state_dict(saved["optimiser"])
            print(f"Resuming from step {done} of {steps}.", flush=True)

    def reached() -> State:
        now = network.state_dict()
        return {"done": done, "curve": curve, "now": now, "random": _random_state(rng)}

    for step in trange(done, steps, desc=type(network).__name__, leave=False, disable=None):
        if checkpoint and checkpoint.is_due():
            checkpoint.write(reached() | {"best": best, "optimiser": optimiser.state_dict()})
        progress = (step + 0.5) / steps
        optimiser.param_groups[0]["lr"] = learning_rate * min(20 * progress, 1 - progress)
        optimiser.zero_grad()
        loss().backward()
        optimiser.step()
        done += 1
        if validate and done * CHECKS // steps > step * CHECKS // steps:
            curve.append(validate())
            if curve[-1] == min(curve):
                best = deepcopy(network.state_dict())
    if best:
        network.load_state_dict(best)
    if checkpoint:
        checkpoint.finished.append(deepcopy(reached()))
    return curve


@strict_cuda
@torch.no_grad()
def predict(network: nn.Module, inputs: np.ndarray) -> np.ndarray:
    with reduced_precision():
        outputs = [network(batch) for batch in tensor(inputs).split(250)]
    return torch.cat(outputs).float().cpu().numpy()


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU(), nn.Linear(width, width)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + self.block(hidden)


def perceptron(inputs: int, outputs: int, width: int = 512, depth: int = 2) -> nn.Sequential:
    """A residual network whose output starts at zero."""
    last = nn.Linear(width, outputs)
    nn.init.zeros_(last.weight)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.Linear(inputs, width), *(Residual(width) for _ in range(depth)), last)
