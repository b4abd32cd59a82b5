"""Slurm, and the resources that jobs ask for."""

import re
import shutil
import sys

import pytest
from integration.lab import PATIENCE, contents, environment, wait_for
from integration.sandbox import slurm

from leakbench.errors import InputError
from leakbench.study.notices import before_jobs

SUBMIT = ("leakbench", "run", "--profile", "slurm", "--seconds-between-status-checks=1")
SUBMIT += ("--slurm-init-seconds-before-status-checks=1",)


def with_cuda_build(lab):
    """Make torch look like its CUDA build, on a node without a GPU. It cannot be imported."""
    (lab.path / "workflow/torch").mkdir()
    (lab.path / "workflow/torch/__init__.py").write_text("raise ImportError")
    (lab.path / "workflow/torch/version.py").write_text("cuda = '12.9'")
    lab.variables["CUDA_VISIBLE_DEVICES"] = ""
    return lab


def submitted(lab):
    """The state and the megabytes of every job so far, by rule."""
    rows = lab("squeue", "--states=all", "--noheader", "--sort=i", "--format=%k %T %m").splitlines()
    jobs = {}
    for comment, state, memory in map(str.split, rows):
        jobs.setdefault(re.match("rule_(.+?)_wildcards", comment)[1], []).append((state, memory))
    return jobs


def test_a_study_goes_through_sbatch_and_gives_the_local_files(finished_gaussian, tmp_path):
    with slurm(with_cuda_build(finished_gaussian.clone(tmp_path / "a lab"))) as lab:
        lab(*SUBMIT)
        jobs = submitted(lab)
        described = lab("scontrol", "--oneliner", "show", "job").splitlines()
    [with_gpu] = [job for job in described if re.search("TresPerJob=gres.gpu", job)]
    assert "rule_reconstruct_templates" in with_gpu
    folders = list(finished_gaussian.path.glob("data/demo/*/*"))
    assert [state for runs in jobs.values() for state, _ in runs] == ["COMPLETED"] * len(folders)
    for results in ("data/demo", "reports"):
        assert contents(lab.path / results) == contents(finished_gaussian.path / results)


def test_a_cancelled_training_job_resumes_with_more_memory(speech, finished_speech, tmp_path):
    for rule in ("train_attacker", "model", "report"):
        shutil.rmtree(speech.path / "data/demo" / rule)
    for name in ("recognise/*semi-informed*", "score_speech/scores-*", "score_speech/training-*"):
        shutil.rmtree(next(speech.path.glob(f"data/demo/{name}")))
    shutil.rmtree(speech.path / "reports")
    with slurm(speech) as lab, lab.started(*SUBMIT, log=tmp_path / "log") as run:
        wait_for(lambda: any(lab.path.glob("data/.work/*/checkpoint")), run)
        lab("scancel", "--partition=tests", "--state=RUNNING")
        assert run.wait(PATIENCE) == 0
        jobs = submitted(lab)
    assert jobs["train_attacker"] == [("CANCELLED", "3500M"), ("COMPLETED", "7000M")]
    assert "model" not in jobs, "downloads belong on the submitting node"
    assert "Resuming from step" in next(lab.path.glob("logs/demo/train_attacker/*")).read_text()
    for results in ("data/demo", "reports"):
        assert contents(lab.path / results) == contents(finished_speech.path / results)


def test_an_environment_that_cluster_jobs_could_not_start_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my studies/.env/bin/python")
    before_jobs([], paper_scale=False)
    with pytest.raises(InputError, match="has a space"):
        before_jobs([], paper_scale=False, cluster=True)


def resources(printed):
    found = re.findall(r"rule (?!all)(\w+):\n(?:    .*\n)*?    resources: (.*)", printed)
    return {rule: dict(pair.split("=") for pair in listed.split(", ")) for rule, listed in found}


def test_every_rule_declares_its_resources_and_takes_a_gpu_only_if_there_is_one(checkout, tmp_path):
    lab = with_cuda_build(checkout.clone(tmp_path / "lab"))
    rules = resources(lab.study("--dry-run"))
    assert all({"mem_mb", "runtime", "gpu"} <= set(declared) for declared in rules.values())
    assert {declared["gpu"] for declared in rules.values()} == {"0"}

    (tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho GPU 0: Stand-in\n")
    (tmp_path / "nvidia-smi").chmod(0o755)
    lab.variables |= {"CUDA_VISIBLE_DEVICES": "0", "PATH": f"{tmp_path}:{environment()['PATH']}"}
    rules = resources(lab.study("--dry-run"))
    assert (rules["recognise"]["gpu"], rules["score_speech"]["gpu"]) == ("1", "0")
    assert resources(lab.study("--dry-run", "--resources", "gpu=0"))["recognise"]["gpu"] == "0"
