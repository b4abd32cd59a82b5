"""Handing a scheme or a verifier that lives in the caller's process to the jobs."""

import dis
import hashlib
import inspect
import io
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType
from typing import Any

import cloudpickle

from leakbench.engine.code_digest import code_digest, fresh_digest
from leakbench.errors import InputError
from leakbench.files import atomic
from leakbench.plugins import OBJECT_SUFFIX, unpack
from leakbench.project import PACKAGE

_LIBRARIES = (str(PACKAGE), sysconfig.get_path("stdlib"), *site.getsitepackages())
_CODE = ("co_code", "co_consts", "co_names", "co_varnames", "co_freevars", "co_exceptiontable")


def _is_users(path: str) -> bool:
    is_library = any(Path(path).is_relative_to(folder) for folder in _LIBRARIES)
    return not is_library and "site-packages" not in path


@contextmanager
def _own_modules_by_value() -> Iterator[None]:
    """The jobs get the user's code as it is loaded now, with whatever the user has set in it."""
    registered = cloudpickle.list_registry_pickle_by_value()
    own = [
        module
        for name, module in list(sys.modules.items())
        if type(module) is type(sys) and module.__name__ == name and name not in registered
        if (file := vars(module).get("__file__") or "").endswith(".py") and _is_users(file)
    ]
    for module in own:
        cloudpickle.register_pickle_by_value(module)
    try:
        yield
    finally:
        for module in own:
            cloudpickle.unregister_pickle_by_value(module)


def _imported_later(code: CodeType) -> Iterator[str]:
    """The digests of the user's modules that a function imports only when it runs."""
    for step in dis.get_instructions(code):
        found = step.opname == "IMPORT_NAME" and PathFinder.find_spec(step.argval.partition(".")[0])
        if found and _is_users(origin := found.origin or "") and origin.endswith(".py"):
            is_package = found.submodule_search_locations
            for file in sorted(Path(origin).parent.rglob("*.py")) if is_package else [origin]:
                yield fresh_digest(f"{file}:")


class _Fingerprinter(cloudpickle.Pickler):
    """Leaves out what differs between equal objects: addresses, random ids and cells' names."""

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:
            is_random = value in cloudpickle.cloudpickle._DYNAMIC_CLASS_TRACKER_BY_ID
            return b"" if is_random else value.encode(errors="surrogatepass")
        if type(value) is CodeType:
            return [*(getattr(value, part) for part in _CODE), *_imported_later(value)]
        if isinstance(value, type) and str(value.__module__).startswith("leakbench."):
            return [value.__qualname__, code_digest(f"{value.__module__}:")]  # pickled by name
        if type(value) in (set, frozenset):
            return sorted(map(fingerprint, value))
        if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
            flat = value.detach().cpu().contiguous().view(-1).view(torch.uint8)
            return [str(value.dtype), *value.shape, flat.numpy().tobytes()]
        return None


def fingerprint(value: Any) -> str:
    _Fingerprinter(stream := io.BytesIO()).dump(value)
    return hashlib.sha256(stream.getbuffer()).hexdigest()[:16]


class _Packed:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __reduce__(self) -> tuple[Any, ...]:
        return unpack, self.arguments


def reference(thing: Any, method: str, folder: Path) -> str:
    """Save a class or an object, unless an equal one is there, and return what names it."""
    name = (thing if inspect.isclass(thing) else type(thing)).__name__
    if not callable(getattr(thing, method, None)):
        raise InputError(
            f"{getattr(thing, '__name__', name)} has no method `{method}`. Give a class or an "
            "object that has one, or a name as text."
        )
    try:
        with _own_modules_by_value():
            content = cloudpickle.dumps(thing)
            mark = fingerprint([sys.version_info[:2], thing])
    except Exception as error:
        raise InputError(
            f"{name} cannot be sent to the jobs: {error}. Save the class in a file, and name it "
            'as "FILE.py:Class".'
        ) from None
    if not (file := folder / f"{mark}{OBJECT_SUFFIX}").is_file():
        folders = [str(path) for entry in sys.path if _is_users(str(path := Path(entry).resolve()))]
        with atomic(file) as scratch:
            scratch.touch(0o600)
            scratch.write_bytes(pickle.dumps(_Packed(content, folders, mark)))
    return f"{file}:{name}"
