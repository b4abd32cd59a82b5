"""One configuration for each name in a directory, and one run of it at a time."""

import hashlib
import json
import os
import sys
from pathlib import Path

from filelock import FileLock, Timeout

from leakbench.engine.sharing import keep_out_of_git
from leakbench.engine.store import PRIVATE, SCRATCH
from leakbench.errors import InputError
from leakbench.files import atomic
from leakbench.project import NAMED, config_file

OWNERS = PRIVATE / ".owners"


def _identity(file: Path) -> dict[str, str]:
    place = os.path.relpath(file.resolve())  # the study may move, with its directory
    return {"file": place, "hash": hashlib.sha256(file.read_bytes()).hexdigest()}


def check_owner(name: str, file: Path) -> None:
    """Refuse a configuration whose results would replace those of another."""
    record, remedy = OWNERS / name, "Give this one another `name:`, or another --directory."
    if name.lower() in NAMED:  # some disks ignore case
        own = (config_file(name.lower()), Path(f"config/{name}.yaml"))
        if file.resolve() not in map(Path.resolve, own):
            raise InputError(f"{file}: {name!r} is one of leakbench's own studies. {remedy}")
    elif record.is_file():
        owner, asking = json.loads(record.read_bytes()), _identity(file)
        has_moved = owner["hash"] == asking["hash"] and not Path(owner["file"]).exists()
        if owner["file"] != asking["file"] and not has_moved:
            raise InputError(
                f"{file}: the study {name!r} here is that of {owner['file']}, whose results this "
                f"one would replace. {remedy} If they are the same study, delete {record}."
            )


def run_lock(name: str) -> FileLock:
    keep_out_of_git(SCRATCH)
    return FileLock(SCRATCH / f"study-{name}.lock")


def claim(name: str, file: Path) -> FileLock:
    """Take the name, until the lock is released or the process ends.

    Snakemake deletes a job's output before it starts the job, even one that another run has just
    finished. So a second run waits, and then finds the work done.
    """
    lock = run_lock(name)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        print(f"leakbench: waiting for another run of {name} to end.", file=sys.stderr, flush=True)
        lock.acquire()
    check_owner(name, file)
    keep_out_of_git(OWNERS)
    with atomic(OWNERS / name) as scratch:
        scratch.write_text(json.dumps(_identity(file)))
    return lock
