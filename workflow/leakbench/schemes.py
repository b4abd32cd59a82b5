"""What a scheme is, for speech and templates alike, and the built-in ones by name."""

import ast
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Protocol

import numpy as np

from leakbench import plugins
from leakbench.project import PACKAGE

_HOMES = {
    "speech": ("speech/schemes/*.py", "speech/mcadams.py", "papers/orthogonal/scheme.py"),
    "templates": ("templates/schemes/*.py",),
}


class Scheme(Protocol):
    """The constructor's arguments are the scheme's settings, and any of them can be swept.

    It may also have `keygen(rng)`, or `keygen(rng, dimension)` for templates. `protect` and
    `restore(protected)` then get the key as their last argument. `restore` gives what the
    authorised user gets back, and `compare(first, second)` one score for each pair of templates.
    """

    def protect(self, sample: np.ndarray, rng: np.random.Generator, /) -> np.ndarray:
        """Return what leaves the device, for mono float32 at 16 kHz or for (rows, n) vectors.

        Draw every secret from `rng`, so that a study repeats.
        """
        ...


@dataclass(frozen=True, eq=False)
class Protector:
    """Any scheme, with all the methods that a scheme may have. Without `keygen` a key is None."""

    scheme: Any

    @property
    def is_keyed(self) -> bool:
        return hasattr(self.scheme, "keygen")

    def keygen(self, rng: np.random.Generator, *dimension: int) -> Any:
        return self.scheme.keygen(rng, *dimension) if self.is_keyed else None

    def protect(self, sample: np.ndarray, rng: np.random.Generator, key: Any) -> np.ndarray:
        return self.scheme.protect(sample.copy(), rng, *[key] * self.is_keyed)

    def restore(self, protected: np.ndarray, key: Any) -> np.ndarray:
        return self.scheme.restore(protected.copy(), *[key] * self.is_keyed)

    def compare(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """One score for each row: by default the share of equal integers, or the cosine."""
        if hasattr(self.scheme, "compare"):
            return np.asarray(self.scheme.compare(first, second))
        return default_scores(first, second)


def default_scores(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    if first.dtype.kind != "f":
        return (first == second).mean(axis=-1)
    lengths = np.linalg.norm(first, axis=-1) * np.linalg.norm(second, axis=-1)
    return np.einsum("...n,...n->...", first, second) / np.maximum(lengths, 1e-30)


def build(reference: str, options: Mapping[str, Any], **offered: Callable[[], Any]) -> Protector:
    """`offered` makes further arguments, for a constructor that names them."""
    loaded = plugins.load(reference)
    if not inspect.isclass(loaded):
        return Protector(loaded)
    wanted = inspect.signature(loaded).parameters
    further = {name: make() for name, make in offered.items() if name in wanted}
    return Protector(loaded(**further | dict(options)))


@cache
def built_in(kind: str) -> dict[str, str]:
    """The reference of each class with a `NAME`, by that name. Nothing is imported."""
    found = {}
    for file in sorted(file for home in _HOMES[kind] for file in PACKAGE.glob(home)):
        module = ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts)
        for node in ast.parse(file.read_bytes()).body:
            for line in node.body if isinstance(node, ast.ClassDef) else ():
                match line:
                    case ast.Assign([ast.Name("NAME")], ast.Constant(str(name))):
                        found[name] = f"{module}:{getattr(node, 'name', '')}"
    return found
