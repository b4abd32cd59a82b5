import sys
import time
from pathlib import Path

from leakbench.engine.ownership import check_owner, claim
from leakbench.engine.preloading import preload
from leakbench.engine.prune import withdraw
from leakbench.engine.publish import is_intact
from leakbench.engine.resources import fit_to_cluster, gpus_asked, gpus_given
from leakbench.engine.store import check_whole
from leakbench.errors import InputError
from leakbench.project import config_file
from leakbench.study.config import load_config
from leakbench.study.notices import after_failure, before_jobs, note_failure
from leakbench.study.ordering import priorities
from leakbench.study.plan import plan_study


def stop(message):
    """End with this message, and without Snakemake's traceback."""
    print(message, file=sys.stderr)
    sys.exit(1)


try:
    source = config_file((workflow.config_settings.configfiles or ["demo"])[-1])
    settings = load_config(source, workflow.config_settings.config)
    check_owner(settings.name, source)
    study = plan_study(settings)
    if workflow.is_main_process and not workflow.output_settings.dryrun:
        run_lock = claim(settings.name, source)
        withdraw(study)
    check_whole(study.jobs)
except (InputError, OSError) as error:
    stop(f"leakbench: {error}")


priority_of = priorities(study)
servers = []  # each lives for as long as it is held here


wildcard_constraints:
    area=f"(private/)?{study.name}",
    label="[^/]+",


onstart:
    try:
        before_jobs(study, settings.paper_scale, cluster=workflow.non_local_exec)
    except InputError as error:
        stop(f"leakbench: {error}")
    for failure in study.failures:
        failure.unlink()
    if workflow.non_local_exec:
        logger.addFilter(lambda record: note_failure(study, record))
    else:
        servers.append(preload(study.pending))


onsuccess:
    # A killed run may leave a whole output marked as incomplete, which would stop `--report`.
    for job in workflow.dag.jobs:
        for output in job.output:
            if not workflow.persistence.metadata(output):
                workflow.persistence.cleanup_metadata(output)


onerror:
    stop(after_failure(study))


def folders(jobs):
    """Inputs are ancient: a job's digest decides whether it is stale, never a timestamp."""
    return [ancient(study.folder(job)) for job in jobs]


def planned(output):
    """A cluster job plans the study anew, and may find that it has changed meanwhile."""
    if output not in study.jobs:
        stop(f"leakbench: the study's settings, data and code no longer lead to {output}.")
    return study.jobs[output]


def step(name, purpose, memory, minutes, gpu=False, local=False, marked=lambda output: output):
    """A rule for one kind of job, given its needs with a Base model and an hour of speech.

    Each retry gets more memory, and more time up to the two days that clusters commonly allow.
    """
    memory *= 4 if settings.paper_scale and gpu else 1

    def folder(wildcards):
        return f"data/{wildcards.area}/{name}/{wildcards.label}"

    def parents(wildcards):
        output = folder(wildcards)
        listed = folders(planned(output).parents)
        # Snakemake would redo a finished job if one of its inputs were deleted and made again.
        return [f for f in listed if Path(f).is_dir()] if Path(output).is_dir() else listed

    rule:
        name:
            name
        input:
            parents,
        output:
            marked(directory(f"data/{{area}}/{name}/{{label}}")),
        log:
            f"logs/{{area}}/{name}/{{label}}.log",
        priority: lambda wildcards: priority_of[folder(wildcards)]
        threads: 1
        resources:
            mem_mb=lambda wildcards, attempt: memory * attempt,
            runtime=lambda wildcards, attempt: min(minutes * study.scale * attempt, 2880),
            gpu=lambda wildcards: gpus_asked(workflow) if gpu else 0,
        params:
            # Snakemake does not track what derives from `output`, so a moved folder reruns nothing.
            python=lambda wildcards, output: sys.executable,
            job=lambda wildcards, output: str(study.specify(planned(output[0]))),
            gpus=lambda wildcards, resources: gpus_given(resources),
        shell:
            "{params.python:q} -m leakbench.engine.worker {params.job:q} {threads} {params.gpus}"
            " 2>&1 | tee {log:q}"

    fit_to_cluster(workflow.get_rule(name))
    workflow.get_rule(name).docstring = purpose
    if local:
        workflow.localrules(name)
