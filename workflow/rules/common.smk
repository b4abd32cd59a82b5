import os
import sys

from leakbench.errors import InputError
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study

try:
    settings = load_config(
        (workflow.config_settings.configfiles or ["demo"])[-1], workflow.config_settings.config
    )
    study = plan_study(settings)
except InputError as error:
    print(f"leakbench: {error}", file=sys.stderr)
    sys.exit(1)

# Every rule runs this. Progress goes to the terminal as well as the log.
WORK = "{params.python:q} -m leakbench.study.worker {params.order:q} {threads} 2>&1 | tee {log:q}"


wildcard_constraints:
    area=f"(private/)?{study.name}",
    label="[^/]+",


def folder(rule):
    return directory(f"data/{{area}}/{rule}/{{label}}")


def log_file(rule):
    return f"logs/{{area}}/{rule}/{{label}}.log"


def folders(jobs):
    """Inputs are ancient: a job's digest decides whether it is stale, never a timestamp."""
    return [ancient(study.folder(job)) for job in jobs]


def parents(rule):
    return lambda w: folders(study.jobs[f"data/{w.area}/{rule}/{w.label}"].parents)


# Snakemake does not track parameters that derive from `output`, so a moved folder reruns nothing.
ORDER = {
    "python": lambda wildcards, output: sys.executable,
    "order": lambda wildcards, output: str(study.write_order(study.jobs[output[0]])),
}


def needs(memory, minutes, gpu=False):
    """A job's resources. Each retry gets more memory and time."""
    return {
        "mem_mb": lambda wildcards, attempt: memory * attempt,
        "runtime": lambda wildcards, attempt: minutes * attempt,
        "gpu": int(gpu and os.environ.get("LEAKBENCH_GPU") == "1"),
    }
