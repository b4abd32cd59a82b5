"""Slurm, and the resources that jobs ask for."""

import re
import shutil
import sys
from types import SimpleNamespace

import pytest
from integration.lab import PATIENCE, contents, environment, wait_for
from integration.sandbox import SUBMIT, slurm, submitted

from leakbench.errors import InputError
from leakbench.study.notices import before_jobs

CUDA_BUILD = """
from types import SimpleNamespace as _
version, cuda = _(cuda="12.9"), _(device_count=lambda: 1)
"""
WITNESS = """
import atexit, os, pathlib, sys
if "leakbench.engine.worker" in sys.orig_argv:
    note = pathlib.Path(sys.orig_argv[3]).parent.name + ".gpus"
    atexit.register(lambda: open(note, "w").write(os.environ.get("CUDA_VISIBLE_DEVICES", "all")))
"""


def with_cuda_build(lab):
    """Make torch look like its CUDA build, and each worker note the GPUs that it could see."""
    (lab.path / "stand-ins").mkdir()
    (lab.path / "stand-ins/torch.py").write_text(CUDA_BUILD)
    (lab.path / "stand-ins/sitecustomize.py").write_text(WITNESS)
    lab.variables["PYTHONPATH"] = f"{lab.path}/workflow:{lab.path}/stand-ins"
    return lab


def test_a_study_fits_its_partitions_survives_a_cancellation_and_gives_the_local_files(
    finished_gaussian, tmp_path
):
    with slurm(with_cuda_build(finished_gaussian.clone(tmp_path / "a lab"))) as lab:
        further = ("--set-resources", "score_templates:slurm_partition=long", "report:runtime=2h")
        with lab.started(*SUBMIT, *further, log=tmp_path / "log") as run:
            running = ("squeue", "--noheader", "--states=RUNNING", "--format=%i")
            lab("scancel", wait_for(lambda: lab(*running).split(), run)[0])
            assert run.wait(PATIENCE) == 0
        jobs = submitted(lab)
    [cancelled] = [job for job in jobs if job.state != "COMPLETED"]
    [retried] = [job for job in jobs if job.name == cancelled.name and job is not cancelled]
    assert (cancelled.memory, retried.memory) == ("2000M", "4000M")
    assert len(jobs) == len(list(finished_gaussian.path.glob("data/demo/*/*"))) + 1
    limits = {job.rule: job.limit for job in jobs if job is not retried}
    assert (limits["create_templates"], limits["score_templates"]) == ("20:00", "30:00")
    assert limits["reconstruct_templates"] == limits["report"] == "25:00"
    assert [job.rule for job in jobs if job.gpus] == ["reconstruct_templates"]
    assert (lab.path / "reconstruct_templates.gpus").read_text()
    assert not (lab.path / "report.gpus").read_text()
    for results in ("data/demo", "reports"):
        assert contents(lab.path / results) == contents(finished_gaussian.path / results)


def test_a_profile_with_gres_gets_that_gpu_and_no_other(gaussian):
    [folder] = gaussian.path.glob("data/demo/reconstruct_templates/*")
    shutil.rmtree(folder)
    shutil.copytree(gaussian.path / "workflow/profiles/slurm", gaussian.path / "ours")
    with (gaussian.path / "ours/config.yaml").open("a") as file:
        file.write("set-resources: {reconstruct_templates: {gres: \"'gpu:1'\"}}\n")
    with slurm(with_cuda_build(gaussian)) as lab:
        lab(*SUBMIT, "--profile=ours", folder.relative_to(lab.path))
        [job] = submitted(lab)
    assert job.gres and not job.gpus
    assert (lab.path / "reconstruct_templates.gpus").read_text()


def test_a_refused_submission_ends_with_the_words_of_sbatch(finished_gaussian, tmp_path):
    with slurm(finished_gaussian.clone(tmp_path / "lab")) as lab:
        printed = lab(*SUBMIT, "--retries=0", "--default-resources=slurm_partition=x", fails=True)
    assert "invalid partition specified: x" in "".join(printed.splitlines()[-4:])
    assert "logs/" not in "".join(printed.splitlines()[-4:])


def test_an_environment_that_cluster_jobs_could_not_start_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/my studies/.env/bin/python")
    study = SimpleNamespace(pending=[])
    before_jobs(study, paper_scale=False)
    with pytest.raises(InputError, match="has a space"):
        before_jobs(study, paper_scale=False, cluster=True)


def resources(printed):
    found = re.findall(r"rule (?!all)(\w+):\n(?:    .*\n)*?    resources: (.*)", printed)
    return {rule: dict(pair.split("=") for pair in listed.split(", ")) for rule, listed in found}


def test_every_rule_declares_its_resources_and_takes_a_gpu_only_if_there_is_one(checkout, tmp_path):
    lab = checkout.clone(tmp_path / "lab")
    lab.variables["CUDA_VISIBLE_DEVICES"] = ""
    rules = resources(lab.study("--dry-run"))
    del rules["publish"]
    assert {declared["gpu"] for declared in rules.values()} == {"0"}
    assert all(int(each["runtime"]) <= 60 and each["mem_mb"] for each in rules.values())

    (tmp_path / "nvidia-smi").touch(0o755)
    with_cuda_build(lab).variables["PATH"] = f"{tmp_path}:{environment()['PATH']}"
    rules = resources(lab.study("--dry-run"))
    assert (rules["recognise"]["gpu"], rules["score_speech"]["gpu"]) == ("1", "0")
