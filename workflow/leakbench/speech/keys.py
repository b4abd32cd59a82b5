"""Keys: N random orthogonal matrices, and what the client must do before it encrypts."""

import hashlib
import hmac
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.files import create_new

FORMAT, VERSION = "leakbench-key", 1
MAX_KEYS, MAX_BLOCK_SIZE, MAX_ENTRIES = 65_536, 1024, 2**24


@dataclass(frozen=True, eq=False)
class Key:
    matrices: np.ndarray  # (N, M, M), float64
    stride: int  # S
    normalise: bool = True  # to zero mean and unit variance, as the model's own input is
    sample_rate: int = 16_000
    estimated: bool = False  # found by an attack, so right only up to rounding and polarity

    @property
    def n_keys(self) -> int:
        return len(self.matrices)

    @property
    def block_size(self) -> int:
        return self.matrices.shape[-1]

    @cached_property
    def fingerprint(self) -> str:
        """A one-way name for the key."""
        facts = f"{self.block_size} {self.stride} {self.normalise:d} {self.sample_rate}"
        return hashlib.sha256(facts.encode() + self.matrices.astype("<f8").tobytes()).hexdigest()


def key_check(fingerprint: str, salt: str) -> str:
    """Confirms a key, without showing which ciphertexts share one."""
    return hmac.new(fingerprint.encode(), salt.encode(), "sha256").hexdigest()[:32]


def check_geometry(block_size: int, stride: int) -> None:
    if not 1 <= stride <= block_size <= MAX_BLOCK_SIZE:
        raise InputError(
            f"Block size {block_size} with stride {stride} is not possible. "
            f"Choose 1 <= stride <= block size <= {MAX_BLOCK_SIZE}."
        )


def haar_matrices(count: int, size: int, rng: np.random.Generator) -> np.ndarray:
    """Draw (count, size, size) matrices uniformly from the orthogonal group."""
    q, r = np.linalg.qr(rng.standard_normal((count, size, size)))
    return q * np.sign(np.diagonal(r, axis1=1, axis2=2))[:, None, :]


def generate_key(
    n_keys: int,
    block_size: int = 10,
    stride: int = 5,
    *,
    normalise: bool = True,
    sample_rate: int = 16_000,
    rng: np.random.Generator | None = None,
) -> Key:
    """Draw a key, from system entropy unless `rng` is given. The defaults suit wav2vec 2.0."""
    check_geometry(block_size, stride)
    most = min(MAX_KEYS, MAX_ENTRIES // block_size**2)
    if not 1 <= n_keys <= most:
        raise InputError(f"A key cannot hold {n_keys} matrices. Choose N from 1 to {most}.")
    matrices = haar_matrices(n_keys, block_size, np.random.default_rng(rng))
    return Key(matrices, stride, normalise, sample_rate)


def save_key(key: Key, path: str | Path) -> None:
    """Write the key for its owner only. An existing file is never overwritten."""
    content = {
        "format": FORMAT,
        "version": VERSION,
        "stride": key.stride,
        "normalise": key.normalise,
        "sample_rate": key.sample_rate,
        "estimated": key.estimated,
        "fingerprint": key.fingerprint,
        "matrices": key.matrices.tolist(),
    }
    create_new(path, json.dumps(content).encode() + b"\n")


def load_key(path: str | Path) -> Key:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such key file. Make one with `leakbench keygen`.")
    damaged = InputError(f"{path} is damaged or is not a leakbench key. Restore it from a backup.")
    try:
        content = json.loads(Path(path).read_bytes())
        if content["format"] != FORMAT:
            raise damaged
        if content["version"] != VERSION:
            raise InputError(f"{path} has key format {content['version']}. Upgrade leakbench.")
        fields = (content[name] for name in ("stride", "normalise", "sample_rate", "estimated"))
        key = Key(np.array(content["matrices"], dtype=np.float64), *fields)
        if key.matrices.ndim != 3 or key.fingerprint != content["fingerprint"]:
            raise damaged
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise damaged from None
    return key
