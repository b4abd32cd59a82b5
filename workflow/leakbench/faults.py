"""Collecting everything that is wrong with an input, to report it in one message."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from leakbench.errors import InputError


@contextmanager
def collecting(faults: list[str]) -> Iterator[None]:
    """Add an InputError from the block to `faults`, and carry on after the block."""
    try:
        yield
    except (InputError, PermissionError) as error:
        faults.append(str(error))


@contextmanager
def about(path: str | Path) -> Iterator[None]:
    """Name the file in an InputError from code that sees only its content."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def refuse(subject: str | Path, faults: Sequence[str]) -> None:
    """Raise one InputError that lists the faults, if there are any."""
    if len(faults) == 1:
        raise InputError(faults[0])
    if faults:
        raise InputError("\n  ".join([f"{subject} has {len(faults)} faults:", *faults]))


def some(names: Sequence[object], shown: int = 5) -> str:
    """Name the first few, and count the rest."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(str, names[:shown])) + rest
