"""The projection file: a scheme's public parameters, as safetensors with a version."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from leakbench.errors import InputError
from leakbench.files import create_new
from leakbench.templates.encoder import Scheme

FORMAT, VERSION = "leakbench-projection", 1


def fingerprint(scheme: Scheme) -> str:
    facts = f"{scheme.length} {scheme.sparsity} {scheme.ambiguization}".encode()
    return hashlib.sha256(facts + scheme.projection.astype("<f4").tobytes()).hexdigest()[:32]


@contextmanager
def check_format(
    path: str | Path, what: str, name: str, version: int
) -> Iterator[Callable[[Any], dict[str, Any]]]:
    """Yield a check of a file's header, and report whatever fails in the block as damage."""

    def verify(header: Any) -> dict[str, Any]:
        if header["format"] != name:
            raise ValueError
        if header["version"] != version:
            raise InputError(f"{path} has {what} format {header['version']}. Upgrade leakbench.")
        return header

    try:
        yield verify
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, SafetensorError):
        raise InputError(
            f"{path} is damaged or is not a leakbench {what} file. Restore it from a backup."
        ) from None


def save_scheme(scheme: Scheme, path: str | Path, secret_check: str | None) -> None:
    """An existing file is never overwritten. `secret_check` ties the file to one secret."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "sparsity": int(scheme.sparsity),
        "ambiguization": int(scheme.ambiguization),
        "fingerprint": fingerprint(scheme),
        "secret_check": secret_check,
    }
    create_new(path, save({"projection": scheme.projection}, {"leakbench": json.dumps(header)}))


def load_scheme(path: str | Path) -> tuple[Scheme, str | None]:
    """Return the scheme, and the check of the secret that belongs to it, if any does."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such projection file. `leakbench protect` makes one.")
    with check_format(path, "projection", FORMAT, VERSION) as verify, safe_open(path, "np") as file:
        header = verify(json.loads(file.metadata()["leakbench"]))
        scheme = Scheme(file.get_tensor("projection"), header["sparsity"], header["ambiguization"])
        if fingerprint(scheme) != header["fingerprint"]:
            raise ValueError
        return scheme, header["secret_check"]
