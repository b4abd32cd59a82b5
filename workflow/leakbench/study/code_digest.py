"""A digest of the code that a job runs: its module and the project modules that it imports."""

import ast
import hashlib
import symtable
import sys
from functools import cache
from pathlib import Path

from leakbench.errors import InputError

PACKAGE_PARENT = Path(__file__).parents[2]
_PUBLIC_NAMES = PACKAGE_PARENT / "leakbench/__init__.pyi"
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def check_reference(reference: str) -> None:
    """Refuse "package.module:name" or "file.py:name" if there is no such thing. Nothing is run."""
    file, name = _locate(reference)[0], reference.rpartition(":")[2]
    _parse(file)
    if not symtable.symtable(file.read_text("utf-8-sig"), file.name, "exec").get_identifiers() & {
        name
    }:
        raise InputError(f"{file} defines no {name!r}. Check the name after the colon.")


def _locate(reference: str) -> tuple[Path, Path]:
    """Return the source file, and the folder from which its project's imports resolve."""
    module = reference.rpartition(":")[0]
    if module.endswith(".py") and Path(module).is_file():
        return Path(module).resolve(), Path(module).resolve().parent
    for root in (PACKAGE_PARENT, *map(Path, sys.path)):
        if module and (file := _module_file(root, module)):
            return file, root
    raise InputError(f"Cannot find {reference!r}. Write it as file.py:name or module:name.")


def _module_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((f for f in (stem.with_suffix(".py"), stem / "__init__.py") if f.is_file()), None)


@cache
def _parse(file: Path) -> tuple[str, frozenset[str]]:
    """Return a hash that ignores comments, docstrings and layout, and the imported names."""
    try:
        tree = ast.parse(file.read_bytes())
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}.") from None
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
            node.body = node.body[1:] or [ast.Pass()]
        elif isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (node.module or "")
            imported |= {base, *(f"{base}{'.' * bool(node.module)}{a.name}" for a in node.names)}
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), frozenset(imported)


def _resolve(name: str, importer: Path, start: Path, root: Path) -> Path | None:
    module = name.lstrip(".")
    if level := len(name) - len(module):
        return _module_file(importer.parents[level - 1], module or "__init__")
    top = name.partition(".")[0]
    if name == "leakbench":  # a plug-in may use any public name; the package itself imports none
        return None if importer.is_relative_to(PACKAGE_PARENT / name) else _PUBLIC_NAMES
    if top == "leakbench":
        return _module_file(PACKAGE_PARENT, name)
    # Beside an installed plug-in lie other libraries, which are not its code.
    is_own = root.name != "site-packages" or start.relative_to(root).parts[0] == top
    return _module_file(root, name) if is_own else None


@cache
def code_digest(reference: str) -> str:
    start, root = _locate(reference)
    found, pending = {start}, [start]
    while pending:
        importer = pending.pop()
        for name in _parse(importer)[1]:
            file = _resolve(name, importer, start, root)
            if file and file not in found:
                found.add(file)
                pending.append(file)
    hashes = sorted(_parse(file)[0] for file in found)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
