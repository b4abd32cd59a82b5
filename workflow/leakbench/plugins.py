"""Loading code that the configuration names."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from leakbench.errors import InputError


def load(reference: str) -> Any:
    """Return the object named "package.module:name" or "path/to/file.py:name"."""
    module, _, name = reference.rpartition(":")
    if module.endswith(".py"):
        file = Path(module).resolve()
        if str(file.parent) not in sys.path:
            sys.path.insert(0, str(file.parent))
        loaded = import_module(file.stem)
        if Path(loaded.__file__ or "").resolve() != file:
            raise InputError(f"{file} has the name of another Python module. Rename it.")
    else:
        loaded = import_module(module)
    if not hasattr(loaded, name):
        raise InputError(f"{module} defines no {name!r}. Check the name after the colon.")
    return getattr(loaded, name)
