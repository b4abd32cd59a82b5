"""Runs one job: `python -m leakbench.engine.worker SPECIFICATION THREADS GPUS`."""

import errno
import json
import os
import shutil
import sys
import traceback
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leakbench import plugins
from leakbench.engine import store
from leakbench.engine.code_digest import code_digest
from leakbench.engine.job import NEEDED
from leakbench.engine.sharing import keep_out_of_git
from leakbench.errors import InputError

ALWAYS_RECORDED = ("leakbench", "snakemake", "numpy", "scipy", "pandas", "matplotlib")
RECORDED_IF_USED = ("sklearn", "torch", "transformers", "speechbrain", "jiwer", "soundfile", "soxr")


def provenance(job: dict[str, Any]) -> dict[str, Any]:
    """What may differ between machines without making a result stale."""
    used = [name for name in RECORDED_IF_USED if name in sys.modules]
    libraries = [name.replace("sklearn", "scikit-learn") for name in (*ALWAYS_RECORDED, *used)]
    record = {"rule": job["rule"], "name": job["name"], "device": "cpu", "precision": None}
    if "torch" in used:
        import torch

        from leakbench.hardware import CHOSEN

        record["device"] = "cuda" if torch.cuda.is_initialized() else "cpu"
        record["precision"] = " and ".join(sorted(CHOSEN)) or None
    versions = {"python": sys.version.split()[0]} | {name: version(name) for name in libraries}
    return record | {"versions": versions}


def _planned_function(job: dict[str, Any]) -> Callable[..., None]:
    """Code edited since the plan was made would file its result under the old code's digest."""
    function = plugins.load(job["function"])
    for reference, digest in job["code"].items():
        if code_digest(reference, job["wording"]) != digest:
            raise InputError(f"The code of {reference} changed during this run, so it stopped.")
    return function


def _clear(scratch: Path) -> None:
    for left in scratch.iterdir():
        if left.name != "checkpoint":
            shutil.rmtree(left) if left.is_dir() and not left.is_symlink() else left.unlink()


def _compute(job: dict[str, Any], scratch: Path) -> dict[str, Any]:
    inputs = {
        name: Path(value) if isinstance(value, str) else [Path(each) for each in value]
        for name, value in job["inputs"].items()
    }
    _planned_function(job)(scratch, **inputs, **job["arguments"])
    return provenance(job)


def _fill(job: dict[str, Any], scratch: Path) -> None:
    if job["when"] and not Path(job["when"], NEEDED).exists():
        record = provenance(job)
    else:
        record = store.share(Path(job["out"]), job["work"], scratch) or _compute(job, scratch)
    (scratch / "checkpoint").unlink(missing_ok=True)
    record |= {"name": job["name"], "files": store.count_files(scratch)}
    (scratch / store.RECORD).write_text(json.dumps(record, indent=1))


def run(job: dict[str, Any]) -> None:
    """Build the output aside and rename it into place, so that it is whole or absent.

    Of a killed or failed job, the next attempt finds only the `checkpoint` file.
    """
    out = Path(job["out"])
    keep_out_of_git(store.SCRATCH)
    if out.is_relative_to(store.PRIVATE):
        keep_out_of_git(out.parents[1])
        keep_out_of_git(Path("logs", *out.parts[1:3]))
    scratch = store.scratch_folder(out)
    with store.lock(out):
        if (out / store.RECORD).is_file():  # a job that outlived its run made it meanwhile
            return
        scratch.mkdir(exist_ok=True)
        _clear(scratch)
        try:
            _fill(job, scratch)
        except Exception as error:
            # Libraries report a full disk in many ways, some of which do not name it.
            is_full = shutil.disk_usage(scratch).free < 2**16
            _clear(scratch)
            if is_full or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(
                    f"No space is left in {store.PUBLIC.resolve()}. Free some, perhaps with "
                    "`leakbench prune`."
                ) from None
            raise
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(out)


def main(specification: str, threads: str = "1", gpus: str = "1") -> None:
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = threads
    if gpus == "0":  # a job that was given no GPU must not take another job's
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # oneDNN keeps code and buffers for 1,024 shapes, and most utterances bring new ones.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "256")
    os.environ.setdefault("TQDM_MININTERVAL", "20")
    job, failure = json.loads(Path(specification).read_bytes()), Path(specification)
    failure = failure.with_suffix(".failed")
    failure.unlink(missing_ok=True)
    try:
        run(job)
    except Exception as error:
        message = plugins.explain(error)
        if not isinstance(error, InputError | OSError):
            traceback.print_exc()
            message += f" (in the job {job['rule']}/{job['name']})"
        print(f"leakbench: {message}", file=sys.stderr, flush=True)
        failure.write_text(message)
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
