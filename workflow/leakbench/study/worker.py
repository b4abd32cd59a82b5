"""Runs one job: `python -m leakbench.study.worker ORDER THREADS GPUS`."""

import errno
import json
import os
import shutil
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from leakbench import plugins
from leakbench.errors import InputError
from leakbench.study.code_digest import code_digest
from leakbench.study.finished import RECORD, count_files, twin
from leakbench.study.sharing import keep_out_of_git

ALWAYS_RECORDED = ("leakbench", "snakemake", "numpy", "scipy", "pandas", "matplotlib")
RECORDED_IF_USED = ("sklearn", "torch", "transformers", "speechbrain", "jiwer", "soundfile", "soxr")
WORK = Path("data/.work")


def provenance(order: dict[str, Any]) -> dict[str, Any]:
    """What may differ between machines without making a result stale."""
    used = [
        name.replace("sklearn", "scikit-learn") for name in RECORDED_IF_USED if name in sys.modules
    ]
    versions = {name: version(name) for name in (*ALWAYS_RECORDED, *used)}
    torch = sys.modules.get("torch")
    precisions = getattr(sys.modules.get("leakbench.hardware"), "CHOSEN", ())
    return {
        "rule": order["rule"],
        "name": order["name"],
        "device": "cuda" if torch and torch.cuda.is_initialized() else "cpu",
        "precision": " and ".join(sorted(precisions)) or None,
        "versions": {"python": sys.version.split()[0]} | versions,
    }


def scratch_folder(out: Path) -> Path:
    return WORK / "-".join(out.parts[1:])


def _planned_function(order: dict[str, Any]) -> Callable[..., None]:
    """Code edited since the plan was made would file its result under the old code's digest."""
    function = plugins.load(order["function"])
    for reference, digest in order.get("code", {}).items():
        if code_digest(reference) != digest:
            raise InputError(f"The code of {reference} changed during this run, so it stopped.")
    return function


def _clear(scratch: Path) -> None:
    for left in scratch.iterdir():
        if left.name != "checkpoint":
            shutil.rmtree(left) if left.is_dir() and not left.is_symlink() else left.unlink()


def run(order: dict[str, Any]) -> None:
    """Build the output aside and rename it into place, so that it is whole or absent.

    Of a killed or failed job, the next attempt finds only the `checkpoint` file.
    """
    out = Path(order["out"])
    keep_out_of_git(WORK)
    if out.is_relative_to("data/private"):
        keep_out_of_git(Path("data/private"))
        keep_out_of_git(Path("logs/private"))
    scratch = scratch_folder(out)
    inputs = {
        name: Path(value) if isinstance(value, str) else [Path(each) for each in value]
        for name, value in order["inputs"].items()
    }
    with FileLock(f"{scratch}.lock"):
        if (out / RECORD).is_file():  # another run made it while this one waited
            return
        scratch.mkdir(exist_ok=True)
        _clear(scratch)
        try:
            if made := twin(out):
                hidden = shutil.ignore_patterns(".*")
                shutil.copytree(made, scratch, ignore=hidden, dirs_exist_ok=True)
            else:
                _planned_function(order)(scratch, **inputs, **order["arguments"])
                (scratch / "checkpoint").unlink(missing_ok=True)
                record = provenance(order) | {"files": count_files(scratch)}
                (scratch / RECORD).write_text(json.dumps(record, indent=1))
        except Exception as error:
            # Libraries report a full disk in many ways, some of which do not name it.
            is_full = shutil.disk_usage(scratch).free < 2**16
            _clear(scratch)
            if is_full or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise InputError(
                    f"No space is left in {WORK.parent.resolve()}. Free some, perhaps with "
                    "`leakbench prune`."
                ) from None
            raise
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(out)


def main(order: str, threads: str = "1", gpus: str = "1") -> None:
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = threads
    if gpus == "0":  # a job that was given no GPU must not take another job's
        os.environ["CUDA_VISIBLE_DEVICES"] = ""
    # oneDNN keeps code and buffers for 1,024 shapes, and most utterances bring new ones.
    for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(cache, "256")
    os.environ.setdefault("TQDM_MININTERVAL", "20")
    try:
        run(json.loads(Path(order).read_bytes()))
    except (InputError, OSError) as error:
        sys.exit(f"leakbench: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
