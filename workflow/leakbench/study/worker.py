"""Runs one job: `python -m leakbench.study.worker ORDER THREADS`."""

import json
import os
import shutil
import sys
from importlib.metadata import version
from pathlib import Path
from typing import Any

from filelock import FileLock

from leakbench import plugins
from leakbench.errors import InputError

LIBRARIES = (
    "leakbench",
    "numpy",
    "scipy",
    "sklearn",
    "torch",
    "transformers",
    "speechbrain",
    "jiwer",
)
WORK = Path("data/.work")


def provenance(order: dict[str, Any]) -> dict[str, Any]:
    """What may differ between machines without making a result stale."""
    used = [name.replace("sklearn", "scikit-learn") for name in LIBRARIES if name in sys.modules]
    device, precision = "cpu", None
    if "torch" in sys.modules:
        from leakbench.speech.models.hardware import choose_hardware

        hardware = choose_hardware(order["arguments"].get("precision", "auto"))
        device, precision = hardware.device.type, str(hardware.dtype).removeprefix("torch.")
    versions = {"python": sys.version.split()[0]} | {name: version(name) for name in used}
    record = {"device": device, "precision": precision, "versions": versions}
    return {"rule": order["rule"], "name": order["name"]} | record


def _keep_out_of_git(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / ".gitignore").write_text("*\n")


def run(order: dict[str, Any]) -> None:
    """Build the output aside and rename it into place, so that it is whole or absent.

    A killed job leaves only its `checkpoint` file for the next attempt to find.
    """
    out = Path(order["out"])
    _keep_out_of_git(WORK)
    if out.is_relative_to("data/private"):
        _keep_out_of_git(Path("data/private"))
    scratch = WORK / "-".join(out.parts[1:])
    inputs = {
        name: Path(value) if isinstance(value, str) else [Path(each) for each in value]
        for name, value in order["inputs"].items()
    }
    with FileLock(f"{scratch}.lock"):
        if (out / "job.json").is_file():  # another run made it while this one waited
            return
        scratch.mkdir(exist_ok=True)
        for left in scratch.iterdir():
            if left.name != "checkpoint":
                shutil.rmtree(left) if left.is_dir() and not left.is_symlink() else left.unlink()
        plugins.load(order["function"])(scratch, **inputs, **order["arguments"])
        (scratch / "job.json").write_text(json.dumps(provenance(order), indent=1))
        (scratch / "checkpoint").unlink(missing_ok=True)
        out.parent.mkdir(parents=True, exist_ok=True)
        scratch.replace(out)


def main(order: str, threads: str = "1") -> None:
    for library in ("OMP", "MKL", "OPENBLAS"):
        os.environ[f"{library}_NUM_THREADS"] = threads
    os.environ.setdefault("TQDM_MININTERVAL", "20")
    try:
        run(json.loads(Path(order).read_bytes()))
    except (InputError, OSError) as error:
        sys.exit(f"leakbench: {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
