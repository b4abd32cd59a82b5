"""Loading code that the configuration names."""

import pickle
import sys
import sysconfig
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any

from leakbench.errors import InputError

OBJECT_SUFFIX = ".pickle"  # how `audit` hands an object, perhaps a notebook's, to its jobs


def unpack(content: bytes, folders: list[str], fingerprint: str) -> Any:
    """What such a file calls as it loads. Its object may import modules from these folders."""
    sys.path += [folder for folder in folders if folder not in sys.path]
    return pickle.loads(content)


def load(reference: str) -> Any:
    """Return the object named "package.module:name" or "path/to/file.py:name"."""
    module, _, name = reference.rpartition(":")
    if module.endswith(OBJECT_SUFFIX):
        return pickle.loads(Path(module).read_bytes())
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


def explain(error: Exception) -> str:
    """One line on the error, with the user's own file and line if it came through their code."""
    libraries = [
        str(Path(__file__).parent),
        *map(sysconfig.get_path, ("stdlib", "purelib", "scripts")),
    ]
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith("<frozen")
        and (frame.filename.endswith(".py") or frame.filename.startswith("<"))
        and "site-packages" not in frame.filename
        and not any(Path(frame.filename).is_relative_to(folder) for folder in libraries)
    ]
    is_plain = isinstance(error, InputError | OSError)
    cause = str(error) if is_plain else f"{type(error).__name__}: {error}"
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {cause}" if frames else cause
