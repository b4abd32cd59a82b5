from pathlib import Path

import pytest

from leakbench.engine.graph import Graph
from leakbench.engine.job import Job
from leakbench.study.display import Display
from leakbench.study.progress import Status, Watcher

ANY = "leakbench.errors:InputError"


def study_of(jobs):
    params = {"study": {"schemes": {"ours": {}}}}
    return Graph("s", Job("decide_control", "all", ANY, params, {"results": jobs}))


def touch(path):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).touch()


@pytest.mark.parametrize("seconds", [5, 600])
@pytest.mark.parametrize("cores", [1, 4])
def test_the_time_left_follows_the_pace_of_finished_jobs(lab, seconds, cores):
    jobs = [Job("recognise", f"ours-{n}", ANY, {"n": n}) for n in range(40)]
    watcher = Watcher(study := study_of(jobs))
    for turn in range(20 // cores):
        folders = [study.folder(job) for job in jobs[turn * cores :][:cores]]
        for folder in folders:
            touch(folder.replace("data", "logs") + ".log")
        assert watcher.look(turn * seconds).doing == "ours: attacking and listening"
        for folder in folders:
            touch(f"{folder}/job.json")
        status = watcher.look((turn + 1) * seconds)
    assert (status.done, status.total) == (20, 41)
    assert status.left == pytest.approx(status.elapsed, rel=0.1)


def test_the_control_counts_only_once_it_is_needed(lab):
    gate = Job("decide_control", "gate", ANY)
    watcher = Watcher(study := study_of([Job("train_attacker", "weak", ANY, when=gate)]))
    before = watcher.look(0).left
    touch(f"{study.folder(gate)}/needed")
    assert watcher.look(0).left > 10 * before


def test_a_log_gets_few_lines_in_an_hour(capsys):
    display = Display()
    for second in range(3600):
        display.update(Status(1, 2, second, 3600 - second, "Scoring"))
    lines = capsys.readouterr().err.splitlines()
    assert 6 <= len(lines) <= 12 and lines[0] == "1/2 jobs, about 60 min left. Scoring"
