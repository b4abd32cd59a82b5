"""A digest of the code that a job runs: its module and the project modules that it imports."""

import ast
import hashlib
import re
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from leakbench.engine.content import STATE, remembered
from leakbench.errors import InputError
from leakbench.plugins import OBJECT_SUFFIX

PACKAGE_PARENT = Path(__file__).parents[2]
_PUBLIC_NAMES = PACKAGE_PARENT / "leakbench/__init__.pyi"
_METHOD = sys.version.encode() + Path(__file__).read_bytes()
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def is_sentence(node: ast.Constant | ast.JoinedStr) -> bool:
    """Patterns, queries, formats and file headers have spaces too, but no full stop."""
    parts = node.values if isinstance(node, ast.JoinedStr) else [node]
    text = "".join(str(part.value) if isinstance(part, ast.Constant) else "_" for part in parts)
    return text.count(" ") >= 3 and text.endswith(".")


class _WithoutMessages(ast.NodeTransformer):
    """Drops the wording of errors and, if `prose`, of every sentence. No result rests on either."""

    def __init__(self, prose: bool) -> None:
        self.prose = prose

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        if isinstance(node.exc, ast.Call):  # any other argument may carry a result to a handler
            node.exc.args = [ast.Constant("") if _is_text(a) else a for a in node.exc.args]
        return self.generic_visit(node)

    def visit_Constant(self, node: ast.Constant | ast.JoinedStr) -> ast.AST:
        return ast.Constant("") if self.prose and is_sentence(node) else node

    visit_JoinedStr = visit_Constant

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        """A text is part of a message too if its variable is named nowhere else."""
        fields = (each.value for each in ast.walk(node) if isinstance(each, ast.FormattedValue))
        mentioned = {field.id for field in fields if isinstance(field, ast.Name)}
        self.generic_visit(node)
        for assigned in ast.walk(node) if self.prose else ():
            match assigned:
                case ast.Assign([ast.Name(name)], value) if name in mentioned:
                    if len(re.findall(rf"\b{name}\b", ast.unparse(node))) == 1:
                        for text in _texts(value):
                            text.value = ""
        return node


def _texts(node: ast.AST) -> Iterator[ast.Constant]:
    if isinstance(node, ast.IfExp):
        yield from (*_texts(node.body), *_texts(node.orelse))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield node


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.JoinedStr) or isinstance(getattr(node, "value", None), str)


def _locate(reference: str) -> tuple[Path, Path]:
    """Return the source file, and the folder from which its project's imports resolve."""
    module = reference.rpartition(":")[0]
    if module.endswith(".py") and Path(module).is_file():
        return Path(module).resolve(), Path(module).resolve().parent
    for root in (PACKAGE_PARENT, *map(Path, sys.path)):
        if module and (file := _module_file(root, module)):
            return file, root
    raise InputError(f"Cannot find {reference!r}. Write it as file.py:name or module:name.")


@cache
def _module_file(root: Path, module: str) -> Path | None:
    stem = root.joinpath(*module.split("."))
    return next((f for f in (stem.with_suffix(".py"), stem / "__init__.py") if f.is_file()), None)


def _condensed(file: Path, source: bytes, prose: bool) -> tuple[str, list[str]]:
    try:
        tree = ast.parse(source)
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
    tree = _WithoutMessages(prose).visit(tree)
    return hashlib.sha256(ast.unparse(tree).encode()).hexdigest(), sorted(imported)


@cache
def _parse(file: Path, wording: bool) -> tuple[str, list[str]]:
    """Return a hash that ignores comments, layout and messages, and the imported names."""
    is_ours = file.is_relative_to(PACKAGE_PARENT / "leakbench")  # a user's sentence may be data
    source, prose = file.read_bytes(), is_ours and not wording
    condense = partial(_condensed, file, source, prose)
    key = [hashlib.sha256(_METHOD + source).hexdigest(), prose]
    return remembered(key, condense) if STATE.is_dir() else condense()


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


def fresh_digest(reference: str) -> str:
    """For a process that outlives edits of the code."""
    _parse.cache_clear()
    _module_file.cache_clear()
    return code_digest.__wrapped__(reference)


@cache
def code_digest(reference: str, wording: bool = False) -> str:
    """`wording` is for code whose sentences are its result."""
    if (saved := Path(reference.rpartition(":")[0])).suffix == OBJECT_SUFFIX:
        return hashlib.sha256(saved.read_bytes()).hexdigest()
    start, root = _locate(reference)
    found, pending = {start}, [start]
    while pending:
        importer = pending.pop()
        for name in _parse(importer, wording)[1]:
            file = _resolve(name, importer, start, root)
            if file and file not in found:
                found.add(file)
                pending.append(file)
    hashes = sorted(_parse(file, wording)[0] for file in found)
    return hashlib.sha256("".join(hashes).encode()).hexdigest()
