"""A user's own verifier, named as FILE.py:Class or package.module:Class."""

import inspect
import re
import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from leakbench import plugins
from leakbench.errors import InputError


def is_class(reference: str | Path) -> bool:
    return bool(re.search(r".:[^\W\d]\w*$", str(reference))) and not Path(reference).exists()


def check_class(reference: str) -> None:
    """Without running the file, which may import anything."""
    module, _, name = reference.rpartition(":")
    if module.endswith(plugins.OBJECT_SUFFIX):
        return
    if not module.endswith(".py"):
        package = module.partition(".")[0]
        if not package.isidentifier() or find_spec(package) is None:
            raise InputError(f"No module {module} is installed. Name a class as FILE.py:Class.")
    elif not Path(module).is_file():
        raise InputError(f"{module}: no such file. Check the path before the colon.")
    elif name.encode() not in Path(module).read_bytes():
        raise InputError(f"{module} defines no {name!r}. Check the name after the colon.")


class OwnClass:
    """Calls it from one thread at a time, since it need not bear more."""

    def __init__(self, reference: str) -> None:
        check_class(reference)
        kind, self._lock = plugins.load(reference), threading.Lock()
        if plugins.OBJECT_SUFFIX + ":" in reference and not isinstance(kind, type):
            self.model = kind
            return
        if not isinstance(kind, type) or not callable(getattr(kind, "embed", None)):
            raise InputError(f"{reference} must be a class with a method `embed(self, waveform)`.")
        try:
            inspect.signature(kind).bind()
        except TypeError as error:
            raise InputError(f"{reference} must take no arguments, but is {error}.") from None
        self.model = kind()

    def embed(self, waveform: np.ndarray) -> np.ndarray:
        with self._lock:
            result = self.model.embed(waveform)
            return result.copy() if isinstance(result, np.ndarray) else result  # it may be a buffer
