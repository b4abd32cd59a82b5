"""What the user is told before the first job, and after a failed one."""

import sys

from leakbench.engine.graph import Graph
from leakbench.engine.machine import uses_gpu
from leakbench.errors import InputError
from leakbench.study.speech.public_corpora import voxceleb_folder

NO_GPU = (
    "leakbench: this study is at the papers' scale, and torch finds no GPU here. On CPUs, `paper` "
    "takes an estimated 65 to 300 core-days (see docs/cluster.md). `--config mini` suits a laptop."
)


def before_jobs(study: Graph, paper_scale: bool, cluster: bool = False) -> None:
    """Say now what would otherwise come out after hours of work."""
    pending = study.pending
    if pending and paper_scale and not uses_gpu(cluster):
        print(NO_GPU, file=sys.stderr)
    if cluster and " " in sys.executable:
        raise InputError(
            f"Snakemake cannot start cluster jobs with {sys.executable}, because that path has a "
            "space. Install the environment in a folder without one."
        )
    if any(job.params.get("voxceleb") for job in pending):
        voxceleb_folder()


def after_failure(study: Graph) -> str:
    messages = [file.read_text() for file in study.failures]
    unexplained = f"A job stopped without a message. The logs of {study.name} are under logs/."
    lines = [f"leakbench: {message}" for message in dict.fromkeys(messages or [unexplained])]
    return "\n".join([*lines, "Finished jobs are kept: run the same command to go on."])
