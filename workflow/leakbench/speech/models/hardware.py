"""Choosing the device and the precision, and sharing cores between utterances."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import torch

from leakbench.errors import InputError

Item = TypeVar("Item")
Result = TypeVar("Result")
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16}


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        """Mixed precision for training, where the weights stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype != torch.float32)


def choose_hardware(precision: str = "auto") -> Hardware:
    """CUDA if present; bfloat16 where the device computes in it natively, float32 otherwise."""
    if torch.cuda.is_available():
        device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        device, native = "cpu", torch.cpu._is_avx512_bf16_supported()
    if precision == "auto":
        precision = "bfloat16" if native else "float32"
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}. Choose auto, float32 or bfloat16.")
    return Hardware(torch.device(device), PRECISIONS[precision])


def on_each_core(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Map in order, with one single-threaded worker for each of torch's threads.

    That is faster than splitting each product between cores, and makes a result independent of
    the number of cores. Few items are in flight, so memory stays flat.
    """
    cores = torch.get_num_threads()
    pending: deque[Future[Result]] = deque()
    try:
        with ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,)) as pool:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * cores:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        torch.set_num_threads(cores)
