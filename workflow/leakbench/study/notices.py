"""What the user is told before the first job, and after a failed one."""

import sys
from collections.abc import Iterable
from pathlib import Path

from leakbench.errors import InputError
from leakbench.study.job import Job
from leakbench.study.machine import torch_has_cuda, uses_gpu
from leakbench.study.speech.public_corpora import voxceleb_folder

NO_GPU = (
    "leakbench: this study is at the papers' scale, and {cause}. On CPUs, `paper` takes an "
    "estimated 65 to 300 core-days (see docs/cluster.md). `--config mini` suits a laptop."
)


def before_jobs(pending: Iterable[Job], paper_scale: bool, cluster: bool = False) -> None:
    """Say now what would otherwise come out after hours of work."""
    pending = list(pending)
    if pending and paper_scale and not uses_gpu(cluster):
        cause = "this machine has no GPU" if torch_has_cuda() else "torch has no GPU support here"
        print(NO_GPU.format(cause=cause), file=sys.stderr)
    if cluster and " " in sys.executable:
        raise InputError(
            f"Snakemake cannot start cluster jobs with {sys.executable}, because that path has a "
            "space. Install the environment in a folder without one."
        )
    if any(job.params.get("voxceleb") for job in pending):
        voxceleb_folder()


def failures(logs: Iterable[Path], since: float) -> str:
    """The message that each failed job left at the end of its log, or else where that log is."""
    messages = []
    for log in logs:
        if log.is_file() and log.stat().st_mtime >= since:
            _, found, message = log.read_text(errors="replace").rpartition("leakbench: ")
            unexplained = f"A job stopped without a message. Its log is {log}."
            messages.append(f"leakbench: {message.strip() if found else unexplained}")
    return "\n".join(
        [*dict.fromkeys(messages), "Finished jobs are kept: run the same command to go on."]
    )
