import json
import os
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from leakbench.engine import fork_server
from leakbench.engine.graph import Graph
from leakbench.engine.job import Job
from leakbench.engine.worker import limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its jobs")

JOBS = """
import json, os, signal, sys, time
import numpy as np

def describe(out):
    print("a line")
    facts = {"parent": os.getppid(), "key": np.random.rand(), "note": os.environ.get("NOTE")}
    (out / "facts").write_text(json.dumps(facts | {"threads": os.environ["OMP_NUM_THREADS"]}))

def fail(out):
    raise OSError("No such thing.")

def die(out):
    os.kill(os.getpid(), signal.SIGKILL)

def linger(out):
    print(os.getpid(), flush=True)
    time.sleep(400)
"""


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(fork_server.ADDRESS, "")
    Path("jobs.py").write_text(JOBS)
    with fork_server.start(["numpy.random"], limits("1", "0")) as process:
        yield process


def started(function, name="a", threads="1", gpus="0"):
    job = Job("keygen", name, f"jobs.py:{function}", content=name)
    specification = Graph("study", job).specify(job)
    command = [sys.executable, "-m", "leakbench.engine.worker", specification, threads, gpus]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def facts(name, **given):
    worker = started("describe", name, **given)
    printed = worker.communicate()[0]
    assert worker.returncode == 0, printed
    assert printed.startswith("a line\nTook ") and " s of CPU" in printed
    return json.loads(next(Path("data/study/keygen").glob(f"{name}-*/facts")).read_text())


def test_copies_have_their_workers_output_and_environment_and_keys_of_their_own(
    server, monkeypatch
):
    monkeypatch.setenv("NOTE", "later")
    first, second = facts("a"), facts("b")
    assert (first["parent"], first["note"]) == (server.pid, "later")
    assert first["key"] != second["key"]


def test_a_job_with_more_threads_or_a_gpu_starts_afresh(server):
    wide = facts("a", threads="2")
    assert (wide["parent"], wide["threads"]) == (os.getpid(), "2")
    assert facts("b", gpus="1")["parent"] == os.getpid()


def test_jobs_go_on_when_the_server_has_ended(server):
    server.stdin.close()
    server.wait()
    assert facts("a")["parent"] == os.getpid()


@pytest.mark.parametrize(("function", "words"), [("fail", "No such thing"), ("die", "was killed")])
def test_a_copy_that_fails_or_is_killed_fails_its_worker(server, function, words):
    worker = started(function)
    assert words in worker.communicate()[0]
    assert worker.returncode == 1
    assert facts("b")["parent"] == server.pid


def test_a_copy_ends_with_its_worker(server):
    with started("linger") as worker:
        copy = psutil.Process(int(worker.stdout.readline()))
        assert copy.ppid() == server.pid
        worker.kill()
    copy.wait(200)
