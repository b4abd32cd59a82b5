"""Sharing, withdrawing and pruning, with jobs that write one file."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from leakbench.engine import machine, worker
from leakbench.engine.graph import Graph
from leakbench.engine.job import NEEDED, Job, gated
from leakbench.engine.prune import remove, superseded, withdraw


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    code = tmp_path_factory.mktemp("code") / "one_file_jobs.py"
    code.write_text(
        "def write(out, file, text, **inputs):\n"
        "    (out / file).write_text(text)\n"
        "    with open('computed', 'a') as log: print(text, file=log)\n"
    )

    def made(text, *parents, file="result", **more):
        params = {"file": file, "text": text}
        return Job("step", text, f"{code}:write", params, {"parents": parents}, **more)

    return made


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, last, **more):
    """The study, and what it had to compute."""
    Path("computed").write_text("")
    study = Graph(name, last, **more)
    withdraw(study)
    for each in study.jobs.values():
        worker.run(json.loads(study.specify(each).read_bytes()))
    return study, Path("computed").read_text().split()


def test_a_private_study_takes_from_a_public_one_and_never_gives(job):
    run("public", job("a"))
    assert run("private", job("b", job("a"), restricted=True))[1] == ["b"]
    assert run("public", job("b", job("a")))[1] == ["b"]


def test_a_shared_job_does_not_bring_its_name_from_the_other_study(job):
    first, _ = run("first", replace(job("a"), name="oncology"))
    second, computed = run("second", job("a"))
    names = [
        json.loads(Path(study.folder(study.report), "job.json").read_bytes())["name"]
        for study in (first, second)
    ]
    assert not computed and names == ["oncology", "a"]


def test_a_gated_job_runs_only_when_needed_and_once_whatever_the_gate(job):
    def behind(text, file):
        return job("end", *gated([job("y", job("x"))], job(text, file=file)))

    assert run("study", behind("shut", "other"))[1] == ["shut", "end"]
    assert run("study", behind("open", NEEDED))[1] == ["open", "x", "y", "end"]
    assert run("study", behind("also-open", NEEDED))[1] == ["also-open", "end"]
    study, _ = run("study", behind("also-shut", "other"))
    assert not Path(study.folder(study.report.parents[0]), "result").exists()


def test_withdrawn_consent_empties_the_public_area_of_earlier_versions_too(job):
    for _ in ("once", "again"):
        run("study", job("earlier"))
        run("study", job("end", job("corpus"), job("model")))
        study, computed = run("study", job("end", job("corpus", restricted=True), job("model")))
        assert not computed
        assert [file.read_text() for file in Path("data/study").rglob("result")] == ["model"]
    assert len(superseded(study)) == 4


@pytest.mark.parametrize("belonging", ["notes.txt", ".notes", "more/a.wav", "read by the study"])
def test_prune_spares_a_job_that_holds_a_users_file_or_input(job, belonging):
    first, _ = run("study", job("b", job("a")))
    kept, stale = map(Path, first.jobs)
    paths = [kept.resolve() / "result"] * (" " in belonging)
    if not paths:
        (kept / belonging).parent.mkdir(exist_ok=True)
        (kept / belonging).touch()
    assert superseded(run("study", job("c"), paths=paths)[0]) == [stale]
    assert remove(stale) and not stale.exists()


def test_prune_spares_links_and_what_only_looks_like_a_job(job):
    [folder] = map(Path, run("other", job("a"))[0].jobs)
    study, _ = run("study", job("b"))
    Path("data/study/step", folder.name).symlink_to(folder.resolve())
    shutil.copytree(folder, Path("data/study/backup", folder.name))
    Path("data/study/patient/visit-202401151030").mkdir(parents=True)
    assert not superseded(study)


@pytest.mark.parametrize(
    ("partitions", "minutes"),
    [("", 30), ("day", 1500), ("short,hours", 150), ("open", 2000), ("unknown", 2000)],
)
def test_a_job_asks_for_no_more_time_than_its_partition_allows(monkeypatch, partitions, minutes):
    limits = {"short*": "30:00", "hours": "2:30:00", "day": "1-01:00:00", "open": "infinite"}
    monkeypatch.setattr(machine, "_sinfo", lambda field: limits.items())
    assert machine.within_limit(2000, partitions) == minutes
    assert machine.within_limit(5, partitions) == 5
