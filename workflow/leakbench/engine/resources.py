"""What a Snakemake rule asks of the machine or the cluster."""

import os
from typing import Any

from leakbench.engine.machine import uses_gpu, within_limit

_ALLOCATED = ("SLURM_GPUS", "SLURM_GPUS_ON_NODE", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS")


def gpus_asked(workflow: Any) -> int:
    """A compute node plans the job again, and must not ask for a GPU that it was not given."""
    if not workflow.remote_exec:
        return int(uses_gpu(workflow.non_local_exec))
    return int("SLURM_JOB_ID" not in os.environ or any(map(os.environ.get, _ALLOCATED)))


def gpus_given(resources: Any) -> int:
    return resources.gpu or int("gpu" in resources.get("gres", ""))


def fit_to_cluster(rule: Any) -> None:
    """Keep within the partition's time limit, and ask for no `--gpus` beside a profile's `gres`."""
    workflow, stated = rule.workflow, rule.resources.copy()

    def value(name: str, wildcards: Any, **job: Any) -> Any:
        job |= {"rulename": rule.name, "async_run": workflow.async_run}
        return stated.get(name).evaluate(wildcards, **job).value

    def runtime(wildcards: Any, input: Any, attempt: int, threads: int) -> Any:
        job = {"input": input, "attempt": attempt, "threads": threads}
        minutes = value("runtime", wildcards, **job)
        if workflow.remote_exec or not workflow.non_local_exec or not isinstance(minutes, int):
            return minutes
        return within_limit(minutes, str(value("slurm_partition", wildcards, **job) or ""))

    def gpu(wildcards: Any, input: Any, attempt: int, threads: int) -> Any:
        job = {"input": input, "attempt": attempt, "threads": threads}
        is_asked = "gpu" in (value("gres", wildcards, **job) or "")
        return 0 if is_asked else value("gpu", wildcards, **job)

    rule.resources.update({"runtime": runtime, "gpu": gpu})
