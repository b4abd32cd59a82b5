"""Checksummed, resumable downloads, and the local folder that makes them unnecessary."""

import hashlib
import os
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPException
from pathlib import Path
from time import sleep, time
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from filelock import FileLock
from tqdm import tqdm

from leakbench.corpora.labels import expand_home, log
from leakbench.errors import InputError

DOWNLOADS = Path("data/downloads")
_ATTEMPTS = 5  # in a row, without progress
_PAUSE_SECONDS = 1.0
_LONGEST_WAIT_SECONDS = 900
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_MANY_REQUESTS)


def local_copy(relative: str) -> Path | None:
    """Return this file or folder under LEAKBENCH_DATA, if it is there."""
    if not (root := os.environ.get("LEAKBENCH_DATA")):
        return None
    if not expand_home(root).is_dir():
        raise InputError(
            f"LEAKBENCH_DATA names {root}, which is not a folder. Correct or unset it."
        )
    path = expand_home(root) / relative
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
    """Go on for as long as attempts get further than any before."""
    failures, furthest = 0, _size(partial)
    while True:
        asked = 0.0
        try:
            return _append(url, partial)
        except HTTPError as error:
            if error.code == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:
                return None  # nothing was missing
            cause, asked = str(error), _retry_after(error.headers.get("Retry-After", ""))
            if asked > _LONGEST_WAIT_SECONDS:
                cause += f"; the server asks to wait {asked / 60:,.0f} minutes"
                break
            if error.code < HTTPStatus.INTERNAL_SERVER_ERROR and error.code not in _PASSING:
                break
        except (OSError, HTTPException, ValueError) as error:
            cause = str(error)
        failures = 0 if _size(partial) > furthest else failures + 1
        furthest = max(furthest, _size(partial))
        if failures == _ATTEMPTS:
            break
        if asked:
            log.warning("%s: waiting %.0f s, as the server asks.", url, asked)
        sleep(max(asked, _PAUSE_SECONDS * 2**failures))
    raise InputError(
        f"Cannot download {url} into {DOWNLOADS} ({cause}). Run again to resume, set "
        "LEAKBENCH_MIRROR to another address, or set LEAKBENCH_DATA to a folder with the data."
    )


def _retry_after(header: str) -> float:
    """Return the seconds to wait, which the header gives as a number or as a date."""
    if date := parsedate_tz(header):
        return max(0, mktime_tz(date) - time())
    return float(header) if header.strip().isdecimal() else 0


def _size(partial: Path) -> int:
    return partial.stat().st_size if partial.exists() else 0


def _append(url: str, partial: Path) -> None:
    done = _size(partial)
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
