"""Runs one job: `python -m leakbench.engine.worker SPECIFICATION THREADS GPUS`."""

import errno
import json
import os
import resource
import shutil
import sys
import time
import traceback
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leakbench import plugins
from leakbench.engine import fork_server, store
from leakbench.engine.code_digest import code_digest
from leakbench.engine.job import NEEDED
from leakbench.engine.sharing import keep_out_of_git
from leakbench.errors import InputError

# Whatever may be preloaded is always recorded, so that no record depends on how its job started.
ALWAYS_RECORDED = (
    *("leakbench", "snakemake", "numpy", "scipy", "pandas", "matplotlib"),
    *("scikit-learn", "torch", "transformers", "soundfile", "soxr"),
)
RECORDED_IF_USED = ("speechbrain", "jiwer")


def provenance(job: dict[str, Any]) -> dict[str, Any]:
    """What may differ between machines without making a result stale."""
    used = [name for name in RECORDED_IF_USED if name in sys.modules]
    libraries = [*ALWAYS_RECORDED, *used]
    record = {"rule": job["rule"], "name": job["name"], "device": "cpu", "precision": None}
    if "torch" in sys.modules:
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


def limits(threads: str, gpus: str) -> dict[str, str]:
    """The variables that libraries read as they load."""
    # oneDNN keeps code and buffers for 1,024 shapes, and most utterances bring new ones.
    defaults = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256", "LRU_CACHE_CAPACITY": "256"}
    defaults["TQDM_MININTERVAL"] = "20"
    variables = {name: os.environ.get(name, value) for name, value in defaults.items()}
    if gpus == "0":  # a job that was given no GPU must not take another job's
        variables["CUDA_VISIBLE_DEVICES"] = ""
    return variables | {f"{name}_NUM_THREADS": threads for name in ("OMP", "MKL", "OPENBLAS")}


def _usage(seconds: float) -> str:
    both = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
    cpu = sum(each.ru_utime + each.ru_stime for each in both)
    peak = max(each.ru_maxrss for each in both) * (1 if sys.platform == "darwin" else 1024)
    return f"Took {seconds:.1f} s, {cpu:.1f} s of CPU, and {peak / 1e6:.0f} MB at most."


def attempt(specification: str) -> bool:
    """Run the job, and say whether it succeeded. If not, a file beside it holds the reason."""
    began, failure = time.monotonic(), Path(specification).with_suffix(".failed")
    job = json.loads(Path(specification).read_bytes())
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
        return False
    print(_usage(time.monotonic() - began), flush=True)
    return True


def main(specification: str, threads: str = "1", gpus: str = "1") -> None:
    os.environ.update(limits(threads, gpus))
    server, succeeded = os.environ.pop(fork_server.ADDRESS, None), None
    if server and (threads, gpus) == ("1", "0"):  # as its libraries were loaded
        succeeded = fork_server.delegate(server, specification)
    if succeeded is None:
        succeeded = attempt(specification)
    sys.exit(not succeeded)


if __name__ == "__main__":
    main(*sys.argv[1:])
