from leakbench.engine.graph import Graph
from leakbench.engine.job import Job
from leakbench.study.ordering import priorities


def job(rule, name, *parents):
    return Job(rule, name, "leakbench.errors:InputError", inputs={"all": parents}, content=name)


def test_the_cheapest_score_comes_first_and_then_the_longest_chain():
    heard = job("recognise", "heard")
    late = job("recognise", "adapted", job("train_attacker", "trained"))
    full = job("score_speech", "full", heard, job("recognise", "other"), late)
    parts = job("record_examples", "examples"), full, job("score_speech", "early", heard)
    study = Graph("study", job("report", "report", *parts))
    order = sorted(study.jobs, key=priorities(study).get, reverse=True)
    names = [study.jobs[folder].name for folder in order]
    assert names[:3] == ["heard", "early", "trained"]
    assert names[-3:] == ["full", "examples", "report"]
