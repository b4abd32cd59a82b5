"""The name of an audit, and its saved configuration."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count, product
from pathlib import Path
from typing import Any

import yaml

from leakbench.engine.ownership import OWNERS
from leakbench.engine.sharing import exclude_secret, keep_out_of_git
from leakbench.engine.store import PRIVATE, PUBLIC
from leakbench.errors import InputError
from leakbench.files import atomic
from leakbench.project import NAMED

SAVED = Path("reports/private")
_HEADER = (
    "# Private: it names your files and options. It is no part of the report.\n"
    "# `leakbench run --config` repeats this audit. Once edited, the file is never replaced.\n"
)
_ONLY_SHOWN = ("name", "description", "show_options", "show_recordings")


def saved_file(name: str) -> Path:
    return SAVED / f"{name}.yaml"


def _signed(body: bytes) -> bytes:
    return f"# leakbench-audit 1 {hashlib.sha256(body).hexdigest()[:16]}\n".encode() + body


def _saved(name: str) -> dict[str, Any] | None:
    """None unless an audit wrote the file, and nobody has changed it since."""
    text = saved_file(name).read_bytes() if saved_file(name).is_file() else b""
    return yaml.safe_load(text) if text == _signed(text.partition(b"\n")[2]) else None


def _half(content: Mapping[str, Any]) -> Mapping[str, Any]:
    return content["speech"] or content["templates"]


def _findings(content: Mapping[str, Any]) -> set[str]:
    """What its report answers: one entry for the data, each verifier and each scheme's setting."""
    half = _half(content)
    apart = ("speech", "templates", "schemes", "verifiers", *_ONLY_SHOWN)
    found: list[Any] = [{k: v for k, v in {**content, **half}.items() if k not in apart}]
    found += half.get("verifiers", {}).items()
    for name, entry in half["schemes"].items():
        entry = dict(entry) if isinstance(entry, dict) else {"scheme": entry}
        options, sweep = entry.pop("options", {}), entry.pop("sweep", {})
        for values in product(*sweep.values()):
            found.append([name, entry, options | dict(zip(sweep, values, strict=True))])
    return {json.dumps(each, sort_keys=True) for each in found}


def _is_free(name: str) -> bool:
    folders = (Path("reports"), SAVED, PUBLIC, PRIVATE, OWNERS)
    return not (saved_file(name).exists() or any((folder / name).exists() for folder in folders))


def default_name(content: Mapping[str, Any]) -> str:
    """That of the largest audit here which this one repeats or extends, or else a new number."""
    wanted, names = _findings(content), sorted(file.stem for file in SAVED.glob("audit-*.yaml"))
    earlier = {name: _findings(saved) for name in names if (saved := _saved(name))}
    if extended := [name for name, found in earlier.items() if found <= wanted]:
        return max(extended, key=lambda name: len(earlier[name]))
    return next(name for number in count(1) if _is_free(name := f"audit-{number}"))


def check_name(name: str, content: Mapping[str, Any], force: bool) -> None:
    """Refuse a chosen name whose report is about something else."""
    saved = _saved(name)
    if name in NAMED:
        raise InputError(f"{name!r} is one of leakbench's own studies. Choose another --name.")
    if saved_file(name).exists() and not saved:
        raise InputError(
            f"{saved_file(name).resolve()} is your file, or you have edited it. Run it with "
            "`leakbench run --config`, or choose another --name."
        )
    if saved:
        is_taken = _half(saved)["evaluation"]["path"] != _half(content)["evaluation"]["path"]
    else:
        is_taken = (OWNERS / name).exists() or any(Path("reports", name).glob(".stamp-*"))
    if is_taken and not force:
        raise InputError(
            f"The study {name!r} here is about other data. Choose another --name, or replace its "
            "report with --force."
        )


def keep_private(folder: Path) -> None:
    keep_out_of_git(folder)
    exclude_secret(folder)


def _write(file: Path, text: bytes) -> None:
    with atomic(file) as scratch:
        scratch.touch(0o600)
        scratch.write_bytes(text)


@contextmanager
def saving(name: str, content: Mapping[str, Any], keep: bool = True) -> Iterator[Path]:
    """Yield the saved file. If the block fails, the name is left to whatever had it."""
    file = saved_file(name).absolute()
    before = {old: old.read_bytes() for old in (file, OWNERS / name) if old.exists()}
    body = yaml.safe_dump({**content, "name": name}, sort_keys=False, allow_unicode=True)
    keep_private(SAVED)
    is_kept = False
    try:
        _write(file, _signed((_HEADER + body).encode()))
        (OWNERS / name).unlink(missing_ok=True)
        yield file
        is_kept = keep
    finally:
        if not is_kept:
            file.unlink(missing_ok=True)
            for old, text in before.items():
                _write(old, text)
