"""Choosing the device and the precision."""

import threading
from contextlib import ContextDecorator
from dataclasses import dataclass
from typing import Any

import torch

from leakbench.errors import InputError

# The type of the activations. int8 is only for the large products of inference.
PRECISIONS = {"float32": torch.float32, "bfloat16": torch.bfloat16, "int8": torch.bfloat16}
CHOSEN: set[str] = set()  # the precisions that this process has used, for a job's provenance


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: str

    @property
    def dtype(self) -> torch.dtype:
        return PRECISIONS[self.precision]

    def autocast(self) -> torch.autocast:
        """Mixed precision for training, where the weights stay in float32."""
        return torch.autocast(self.device.type, torch.bfloat16, self.dtype != torch.float32)


class _StrictCuda(ContextDecorator):
    """Inside, CUDA computes float32 as float32 rather than TF32, by algorithms that repeat.

    torch keeps these settings for the whole process, so the first thread to enter changes them and
    the last to leave puts them back.
    """

    _STRICT: tuple[tuple[Any, str, Any], ...] = (
        (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
        (torch.backends.cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (torch.backends.cudnn.rnn, "fp32_precision", "ieee"),
        (torch.backends.cudnn, "deterministic", True),
        (torch.backends.cudnn, "benchmark", False),
    )

    def __init__(self) -> None:
        self._lock, self._inside = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._inside:
                self._before = [(on, name, getattr(on, name)) for on, name, _ in self._STRICT]
                for setting in self._STRICT:
                    setattr(*setting)
            self._inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                for setting in self._before:
                    setattr(*setting)


strict_cuda = _StrictCuda()  # a context, or a decorator


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def cpu_has_bfloat16() -> bool:
    return torch.cpu._is_avx512_bf16_supported() and torch.ops.mkldnn._is_mkldnn_bf16_supported()


def choose_hardware(
    precision: str = "auto", bears_int8: bool = False, quantises: bool = True
) -> Hardware:
    """`auto` is the lowest precision that the device computes in natively and the model bears.

    A caller that never `quantises` gets bfloat16 for int8.
    """
    device = best_device()
    if device.type == "cuda":
        has_bfloat16, has_int8 = torch.cuda.is_bf16_supported(including_emulation=False), False
    else:  # every such CPU also has VNNI, without which int8 products overflow unnoticed
        has_bfloat16 = has_int8 = cpu_has_bfloat16()
    if precision == "auto":
        precision = "int8" if has_int8 and bears_int8 else "bfloat16" if has_bfloat16 else "float32"
    if precision == "int8" and not quantises:
        precision = "bfloat16"
    if precision not in PRECISIONS:
        raise InputError(f"Unknown precision {precision!r}. Choose auto, {', '.join(PRECISIONS)}.")
    if precision == "int8" and not has_int8:
        raise InputError("int8 runs only on CPUs with AVX-512 bfloat16. Choose the precision auto.")
    CHOSEN.add(precision)
    return Hardware(device, precision)
