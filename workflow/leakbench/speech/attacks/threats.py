"""What each threat model grants an attack, and what an attack returns.

Only the authorised user's has room for the key, and none for the recording under attack.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from leakbench.speech.keys import Key

if TYPE_CHECKING:
    from leakbench.schemes import Protector


@dataclass(frozen=True, eq=False)
class Intercepted:
    """What an eavesdropper has. Without blocks, as from an anonymiser, both sizes are 1."""

    signal: np.ndarray
    block_size: int = 1
    stride: int = 1

    @property
    def blocks(self) -> np.ndarray:
        return self.signal.reshape(-1, self.block_size)


@dataclass(frozen=True, eq=False)
class Informed(Intercepted):
    protector: "Protector | None" = None  # the scheme and its settings, if it is code


@dataclass(frozen=True, eq=False)
class Authorised(Informed):
    key: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class KnownPlaintext(Intercepted):
    opening: np.ndarray  # the recording's first samples


@dataclass(frozen=True, eq=False, kw_only=True)
class ServerView(Intercepted):
    encrypted_kernels: np.ndarray  # (N, M, C)
    public_kernel: np.ndarray  # (M, C)


@dataclass(frozen=True, eq=False)
class Guess:
    waveform: np.ndarray
    claimed: bool | None = None  # whether the attack believes that it succeeded
    key: Key | None = None


class Attack(Protocol):
    def __call__(self, intercepted: Intercepted, /) -> np.ndarray | Guess:
        """Return a 16 kHz waveform for the recogniser and the verifier to hear."""
        ...
