"""The secret that the noise derives from, so that protecting a row twice reveals nothing new."""

import hashlib
import hmac
import json
from pathlib import Path

import numpy as np

from leakbench.errors import InputError
from leakbench.files import create_new
from leakbench.templates.encoder import Scheme, ambiguize
from leakbench.templates.stored import check_format, fingerprint

FORMAT, VERSION, SECRET_BYTES = "leakbench-template-secret", 1, 32


def protect_with_secret(vectors: np.ndarray, scheme: Scheme, secret: bytes) -> np.ndarray:
    """Templates whose noise is a keyed hash of the scheme and of each row's clean code.

    Hashing the code, not the row's bytes, gives a row the same template in any file format.
    """
    codes = scheme.code(vectors.astype(np.float64, copy=False))
    key = hmac.digest(secret, fingerprint(scheme).encode(), "sha256")
    streams = (hashlib.shake_256(key + code.tobytes()).digest(4 * scheme.length) for code in codes)
    noise = np.frombuffer(b"".join(streams), "<i4").reshape(codes.shape) + 0.5
    return ambiguize(codes, scheme.ambiguization, noise)


def secret_check(secret: bytes) -> str:
    """A one-way name for the secret."""
    return hmac.digest(secret, b"check", "sha256").hex()


def save_secret(secret: bytes, path: str | Path) -> None:
    content = {"format": FORMAT, "version": VERSION, "secret": secret.hex()}
    create_new(path, json.dumps(content | {"check": secret_check(secret)}).encode() + b"\n")


def load_secret(path: str | Path) -> bytes:
    if not Path(path).is_file():
        raise InputError(f"{path}: no such secret file. Name the one made with the projection.")
    with check_format(path, "secret", FORMAT, VERSION) as verify:
        content = verify(json.loads(Path(path).read_bytes()))
        secret = bytes.fromhex(content["secret"])
        if secret_check(secret) != content["check"]:
            raise ValueError
    return secret
