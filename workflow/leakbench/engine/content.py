"""Hashes of a user's own files, remembered by size and time so that a rerun reads none."""

import hashlib
import json
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from leakbench.files import atomic

STATE = Path(".snakemake/leakbench")
CACHE = STATE / "hashes.json"


def file_hashes(paths: Iterable[Path]) -> dict[Path, str]:
    known = json.loads(CACHE.read_bytes()) if CACHE.is_file() else {}
    hashes, changed = {}, False
    for path in dict.fromkeys(paths):
        status = path.stat()
        # The change time catches an edit that keeps the size and restores the modification time.
        stamp = [status.st_size, status.st_mtime_ns, status.st_ctime_ns]
        if known.get(str(path), [None])[0] != stamp:
            with path.open("rb") as file:
                known[str(path)] = [stamp, hashlib.file_digest(file, "sha256").hexdigest()]
            changed = True
        hashes[path] = known[str(path)][1]
    if changed:
        with atomic(CACHE) as scratch:
            scratch.write_text(json.dumps(known))
    return hashes


def value_hash(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def folder_hash(folder: Path) -> str:
    files = [f for f in folder.rglob("*") if f.is_file()]
    visible = [f for f in files if not any(p.startswith(".") for p in f.relative_to(folder).parts)]
    return value_hash(
        {f.relative_to(folder).as_posix(): h for f, h in file_hashes(visible).items()}
    )


def remembered(key: object, compute: Callable[[], Any]) -> Any:
    """A JSON value that is slow to find and follows from `key`. A failure is not remembered."""
    file = STATE / "remembered" / value_hash(key)
    if not file.is_file():
        content = json.dumps(compute())
        with atomic(file) as scratch:
            scratch.write_text(content)
    return json.loads(file.read_bytes())
