import shutil
import sys
import time
from pathlib import Path

from leakbench.errors import InputError
from leakbench.study.config import load_config
from leakbench.study.finished import check_whole
from leakbench.study.machine import uses_gpu
from leakbench.study.notices import before_jobs, failures
from leakbench.study.plan import plan_study
from leakbench.study.publish import is_intact


def stop(message):
    """End with this message, and without Snakemake's traceback."""
    print(message, file=sys.stderr)
    sys.exit(1)


try:
    settings = load_config(
        (workflow.config_settings.configfiles or ["demo"])[-1], workflow.config_settings.config
    )
    study = plan_study(settings)
    check_whole(study.jobs)
except (InputError, OSError) as error:
    stop(f"leakbench: {error}")

STARTED = time.time()
# Every rule runs this. Progress goes to the terminal as well as the log.
WORK = (
    "{params.python:q} -m leakbench.study.worker {params.order:q} {threads} {resources.gpu}"
    " 2>&1 | tee {log:q}"
)
# What `snakemake --report` shows.
REPORTED = ["report.html", "{kind,figures}/{part}.png", "{kind,tables}/{part}.csv"]


wildcard_constraints:
    area=f"(private/)?{study.name}",
    label="[^/]+",


onstart:
    outputs = (output for job in workflow.dag.needrun_jobs() for output in job.output)
    try:
        before_jobs(
            [study.jobs[output] for output in outputs if output in study.jobs],
            settings.paper_scale,
            cluster=workflow.non_local_exec,
        )
    except InputError as error:
        stop(f"leakbench: {error}")


onsuccess:
    # A killed run may leave a whole output marked as incomplete, which would stop `--report`.
    shutil.rmtree(".snakemake/incomplete", ignore_errors=True)


onerror:
    unfinished = (job for job in workflow.dag.needrun_jobs() if job.log)
    stop(failures([Path(job.log[0]) for job in unfinished], since=STARTED))


def folder(rule):
    return directory(f"data/{{area}}/{rule}/{{label}}")


def log_file(rule):
    return f"logs/{{area}}/{rule}/{{label}}.log"


def folders(jobs):
    """Inputs are ancient: a job's digest decides whether it is stale, never a timestamp."""
    return [ancient(study.folder(job)) for job in jobs]


def planned(output):
    """A cluster job plans the study anew, and may find that it has changed meanwhile."""
    if output not in study.jobs:
        stop(f"leakbench: the study's settings, data and code no longer lead to {output}.")
    return study.jobs[output]


def parents(rule):
    def inputs(wildcards):
        output = f"data/{wildcards.area}/{rule}/{wildcards.label}"
        listed = folders(planned(output).parents)
        # Snakemake would redo a finished job if one of its inputs were deleted and made again.
        return [f for f in listed if Path(f).is_dir()] if Path(output).is_dir() else listed

    return inputs


def republish():
    """An output that cannot exist yet, if the published files are not the stamp's any more."""
    if not study.stamp.is_file() or is_intact(study.stamp):
        return []
    return [temp(touch(f".snakemake/leakbench/republish-{STARTED}"))]


# Snakemake does not track parameters that derive from `output`, so a moved folder reruns nothing.
ORDER = {
    "python": lambda wildcards, output: sys.executable,
    "order": lambda wildcards, output: str(study.write_order(planned(output[0]))),
}


def needs(memory, minutes, gpu=False):
    """A job's resources, given the memory that it needs with a Base model.

    Each retry gets more memory, and more time up to the two days that clusters commonly allow.
    """
    scale = 4 if settings.paper_scale and gpu else 1
    return {
        "mem_mb": lambda wildcards, attempt: memory * scale * attempt,
        "runtime": lambda wildcards, attempt: min(minutes * attempt, 2880),
        "gpu": lambda wildcards: int(
            gpu and uses_gpu(workflow.non_local_exec or workflow.remote_exec)
        ),
    }
