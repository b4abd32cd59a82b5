"""From a verifier's name to its family, and to the verifier."""

import pkgutil
import re
from importlib import import_module
from pathlib import Path
from types import ModuleType

from leakbench.errors import InputError
from leakbench.speech.models.sources import manifests_folder, model_folder
from leakbench.speech.verifiers import families
from leakbench.speech.verifiers.own_class import OwnClass, check_class, is_class
from leakbench.speech.verifiers.verifier import Guarded, Verifier


def _families() -> list[ModuleType]:
    found = pkgutil.iter_modules(families.__path__, f"{families.__name__}.")
    return [import_module(module.name) for module in found]


def _manifests(reference: str | Path, revision: str | None) -> Path:
    if Path(reference).exists():
        return Path(reference)
    if Path(reference).is_absolute() or Path(reference).suffix == ".onnx":
        raise InputError(f"{reference}: no such file or folder. Check the verifier's path.")
    return manifests_folder(reference, revision)


def _whole(reference: str | Path, revision: str | None) -> Path:
    return Path(reference) if Path(reference).exists() else model_folder(reference, revision)


def family_of(reference: str | Path, revision: str | None = None) -> ModuleType | None:
    """The module of `families` that reads it, or None for a user's class."""
    if is_class(reference):
        return None
    path = _manifests(reference, revision)
    for family in _families():
        if family.claims(path):
            return family
    kinds = ", ".join(family.KIND for family in _families())
    raise InputError(f"{reference} is no verifier. Name {kinds}, or a class as FILE.py:Class.")


def _checked(reference: str | Path, revision: str | None, trusted: bool) -> ModuleType | None:
    if family := family_of(reference, revision):
        family.check(_manifests(reference, revision), str(reference), trusted)
    else:
        check_class(str(reference))
    return family


def check_verifier(
    reference: str | Path, trusted: bool = False, revision: str | None = None
) -> None:
    """Refuse what is sure to fail later, with no torch, no weights fetched and no code run.

    A hub model pinned to a commit passes where the hub is out of reach: a study may have stored it.
    """
    if re.fullmatch("[0-9a-f]{40}", revision or "") and not is_class(reference):
        try:
            manifests_folder(reference, revision)
        except InputError:
            return
    _checked(reference, revision, trusted)


def load_verifier(
    reference: str | Path, trusted: bool = False, precision: str = "auto"
) -> Verifier:
    """Load a hub name, a folder, an ONNX file or FILE.py:Class. `embed` is safe from any thread.

    SpeechBrain's YAML can run any code, so it is read only if `trusted`, in a stored folder too.
    `precision` is for x-vector checkpoints; the others compute in float32.
    """
    family = _checked(reference, None, trusted)
    model = family.load(_whole(reference, None), precision) if family else OwnClass(str(reference))
    return Guarded(model, str(reference))


def store_verifier(reference: str | Path, revision: str | None, trusted: bool, out: Path) -> None:
    """Fill the folder `out`, so that `load_verifier(out, trusted)` needs nothing else."""
    family = _checked(reference, revision, trusted)
    if family is None:
        raise InputError(f"{reference} is code, and cannot be stored. Load it by that name.")
    out.mkdir(parents=True, exist_ok=True)
    family.store(_whole(reference, revision), out)
