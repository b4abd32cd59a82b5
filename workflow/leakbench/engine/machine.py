"""What this machine or its Slurm cluster offers to jobs."""

import shutil
import subprocess
from functools import cache


@cache
def _sinfo(field: str) -> list[list[str]]:
    """Each partition's name and that field. The default one's name ends in an asterisk."""
    if not shutil.which("sinfo"):
        return []
    command = ["sinfo", "--all", "--noheader", f"--format=%P {field}"]
    answer = subprocess.run(command, capture_output=True, text=True).stdout
    return [line.split(maxsplit=1) for line in answer.splitlines()]


@cache
def uses_gpu(cluster: bool = False) -> bool:
    """A cluster's submitting node has no GPU of its own, so there the build of torch decides."""
    if cluster:
        may_have_one = not _sinfo("%G") or any("gpu" in gres for _, gres in _sinfo("%G"))
    else:
        may_have_one = bool(shutil.which("nvidia-smi"))
    if not may_have_one:  # importing torch takes seconds
        return False
    import torch

    return bool(torch.version.cuda) if cluster else torch.cuda.device_count() > 0


def _minutes(limit: str) -> int:
    """Of [[days-]hours:]minutes:seconds."""
    fields = limit.replace("-", ":").split(":")[-2::-1]
    return sum(int(field) * unit for field, unit in zip(fields, (1, 60, 1440), strict=False))


def within_limit(minutes: int, partitions: str) -> int:
    """Slurm accepts a job that asks for more time than its partition allows, and never runs it."""
    limits = [
        _minutes(limit) if ":" in limit else minutes
        for name, limit in _sinfo("%l")
        if (name.rstrip("*") in partitions.split(",") if partitions else name.endswith("*"))
    ]
    return min(minutes, max(limits, default=minutes))
