"""Writing that leaves either the whole result or nothing."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from leakbench.errors import InputError


@contextmanager
def _beside(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as folder:
        yield Path(folder) / path.name


@contextmanager
def atomic(path: str | Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which becomes `path` if the block succeeds."""
    with _beside(Path(path)) as scratch:
        yield scratch
        scratch.replace(path)


def create_new(path: str | Path, content: bytes) -> None:
    """Write a file that only its owner can read, and never over an existing one."""
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, flags, 0o600)
    except FileExistsError:
        raise InputError(
            f"{path} exists and is never overwritten, because whatever was protected with it "
            "would be lost. Choose another name."
        ) from None
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
    except BaseException:
        Path(path).unlink()
        raise
