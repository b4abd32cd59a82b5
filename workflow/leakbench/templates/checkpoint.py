"""Taking a killed job's training up where it stopped.

A job may train several networks. Its next attempt repeats the steps between them, and finds the
state of each training by its place in that order.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from time import monotonic
from typing import Any

from leakbench.files import atomic

EVERY = 20.0  # seconds, so a short job writes nothing
State = dict[str, Any]


class Checkpoint:
    def __init__(self, path: Path) -> None:
        self.path, self.written = path, monotonic()
        self.finished: list[State] = []
        self.found: list[State] = []
        if path.is_file():
            import torch  # jobs that train nothing do without it

            self.found = torch.load(path, "cpu", weights_only=True)

    def resume(self) -> State | None:
        """What the last attempt left of the next training."""
        return self.found.pop(0) if self.found else None

    def is_due(self) -> bool:
        return monotonic() - self.written >= EVERY

    def write(self, running: State) -> None:
        import torch

        with atomic(self.path) as scratch:
            torch.save([*self.finished, running], scratch)
        self.written = monotonic()


CURRENT = ContextVar[Checkpoint | None]("checkpoint", default=None)


@contextmanager
def resuming(out: Path) -> Iterator[None]:
    """Inside, all training is kept in the one file that outlives a killed job."""
    token = CURRENT.set(Checkpoint(out / "checkpoint"))
    try:
        yield
    finally:
        CURRENT.reset(token)
