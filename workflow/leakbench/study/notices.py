"""What the user is told before the first job, and after a failed one."""

import re
import sys
from logging import LogRecord

from leakbench.engine.graph import Graph
from leakbench.engine.machine import uses_gpu
from leakbench.errors import InputError
from leakbench.study.speech.public_corpora import voxceleb_folder

NEEDS = (
    "leakbench: this study is at the papers' scale. `paper` needs an estimated 15 to 60 GPU-hours, "
    "or 65 to 300 core-days without a GPU, 24 GB of memory and 135 GB of disk (docs/cluster.md)."
)
NO_GPU = "Jobs get no GPU here. `--config mini` suits a laptop."


def before_jobs(study: Graph, paper_scale: bool, cluster: bool = False) -> None:
    """Say now what would otherwise come out after hours of work."""
    pending = study.pending
    if pending and paper_scale:
        print(NEEDS, "Jobs can use a GPU here." if uses_gpu(cluster) else NO_GPU, file=sys.stderr)
    if cluster and " " in sys.executable:
        raise InputError(
            f"Snakemake cannot start cluster jobs with {sys.executable}, because that path has a "
            "space. Install the environment in a folder without one."
        )
    if any(job.params.get("voxceleb") for job in pending):
        voxceleb_folder()


def note_failure(study: Graph, record: LogRecord) -> bool:
    """A log filter that keeps the cluster's word on a job that it refused or killed."""
    if message := getattr(record, "rule_msg", None):
        cause = re.split("sbatch call:|Detailed failure|For further", message)[0].strip()
        logs = getattr(record, "log", [])[1:]  # Slurm's own, which a refused job lacks
        for job in filter(None, map(study.jobs.get, getattr(record, "output", ()))):
            if record.levelname == "ERROR" and not study.failure(job).exists():
                study.failure(job).write_text(" ".join([cause, *(f"See {log}." for log in logs)]))
    return True


def after_failure(study: Graph) -> str:
    texts = (file.read_text() for file in study.failures)
    messages = list({text.partition(" (in the job ")[0]: text for text in texts}.values())
    unexplained = f"A job stopped without a message. The logs of {study.name} are under logs/."
    lines = [f"leakbench: {message}" for message in messages or [unexplained]]
    return "\n".join([*lines, "Finished jobs are kept: run the same command to go on."])
