"""What jobs can use here, found without the seconds that importing torch takes."""

import os
import runpy
import shutil
import subprocess
from functools import cache
from importlib.machinery import PathFinder
from pathlib import Path


@cache
def torch_has_cuda() -> bool:
    torch = PathFinder.find_spec("torch")
    version = Path(torch.origin).with_name("version.py") if torch and torch.origin else None
    return bool(version and runpy.run_path(str(version))["cuda"])


@cache
def has_gpu() -> bool:
    if not shutil.which("nvidia-smi") or os.environ.get("CUDA_VISIBLE_DEVICES") == "":
        return False
    return subprocess.run(["nvidia-smi", "-L"], capture_output=True).stdout.startswith(b"GPU")


def uses_gpu(cluster: bool = False) -> bool:
    """A cluster's submitting node has no GPU of its own, so there the build of torch decides."""
    return torch_has_cuda() and (cluster or has_gpu())
