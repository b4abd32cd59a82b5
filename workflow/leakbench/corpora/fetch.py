"""Checksummed, resumable downloads, and the local folder that makes them unnecessary."""

import hashlib
import os
import time
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from filelock import FileLock
from tqdm import tqdm

from leakbench.errors import InputError

DOWNLOADS = Path("data/downloads")
_ATTEMPTS = 4
_PAUSE_SECONDS = 2.0


def local_copy(relative: str) -> Path | None:
    """Return this file or folder under LEAKBENCH_DATA, if it is there."""
    if not (root := os.environ.get("LEAKBENCH_DATA")):
        return None
    if not Path(root).expanduser().is_dir():
        raise InputError(
            f"LEAKBENCH_DATA names {root}, which is not a folder. Correct or unset it."
        )
    path = Path(root, relative).expanduser()
    return path if path.exists() else None


def has_checksum(path: Path, checksum: str) -> bool:
    """`checksum` is "algorithm:hex digits"."""
    algorithm, _, digits = checksum.partition(":")
    with path.open("rb") as file:
        return hashlib.file_digest(file, algorithm).hexdigest() == digits


def fetch(base: str, name: str, checksum: str) -> Path:
    """Return the verified file in data/downloads/, downloading whatever is missing of it."""
    url = f"{(os.environ.get('LEAKBENCH_MIRROR') or base).rstrip('/')}/{name}"
    whole, partial = DOWNLOADS / name, DOWNLOADS / f"{name}.part"
    DOWNLOADS.mkdir(parents=True, exist_ok=True)
    with FileLock(DOWNLOADS / f"{name}.lock"):
        if whole.exists() and has_checksum(whole, checksum):
            return whole
        # Bytes left by an earlier run may be the damaged ones, so they earn a second try.
        for _ in range(1 + partial.exists()):
            _complete(url, partial)
            if has_checksum(partial, checksum):
                return partial.replace(whole)
            partial.unlink()
    raise InputError(
        f"{url} does not match its checksum ({checksum}), so the download was deleted. "
        "Run again, or set LEAKBENCH_MIRROR to another address."
    )


def _complete(url: str, partial: Path) -> None:
    for attempt in range(_ATTEMPTS):
        time.sleep(attempt * _PAUSE_SECONDS)
        try:
            return _append(url, partial)
        except HTTPError as error:
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None  # nothing was missing
            cause = str(error)
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR:
                break
        except (OSError, HTTPException, ValueError) as error:
            cause = str(error)
    raise InputError(
        f"Cannot download {url} into {DOWNLOADS} ({cause}). Run again to resume, set "
        "LEAKBENCH_MIRROR to another address, or set LEAKBENCH_DATA to a folder with the data."
    )


def _append(url: str, partial: Path) -> None:
    done = partial.stat().st_size if partial.exists() else 0
    request = Request(url, headers={"Range": f"bytes={done}-"} if done else {})
    with urlopen(request, timeout=60) as response:
        if response.status != HTTPStatus.PARTIAL_CONTENT:
            done = 0
        length = response.headers.get("Content-Length")
        total = done + int(length) if length else None
        with (
            partial.open("ab" if done else "wb") as file,
            tqdm(desc=partial.stem, total=total, initial=done, unit="B", unit_scale=True) as bar,
        ):
            while block := response.read1(1 << 20):
                bar.update(file.write(block))
    if total and partial.stat().st_size < total:
        raise ConnectionError("the connection closed early")
