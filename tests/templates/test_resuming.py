"""A job that is killed while it trains goes on where it stopped."""

import json
from pathlib import Path

import numpy as np
import pytest
import torch

from leakbench.engine import worker
from leakbench.engine.job import with_ancestors
from leakbench.papers.stca.recognise import fit_judge
from leakbench.study.templates.folders import Vectors
from leakbench.templates import checkpoint, training


class Killed(BaseException):
    pass


@pytest.fixture
def steps(monkeypatch):
    """Counts the optimiser's steps, and kills the job at the one numbered `fatal`."""
    count, step = {"done": 0, "fatal": None}, torch.optim.AdamW.step

    def counted(optimiser):
        if count["done"] == count["fatal"]:
            count["fatal"] = None
            raise Killed
        count["done"] += 1
        step(optimiser)

    monkeypatch.setattr(torch.optim.AdamW, "step", counted)
    return count


def check(run, steps, monkeypatch):
    """Kill `run` late in its training. It must end as an unbroken run does, repeating no step."""
    unbroken, total = run("unbroken"), steps["done"]
    monkeypatch.setattr(checkpoint, "EVERY", 0)
    steps.update(done=0, fatal=total - 2)
    with pytest.raises(Killed):
        run("broken")
    torch.manual_seed(1)
    np.testing.assert_equal(run("broken"), unbroken)
    assert steps["done"] == total


@pytest.fixture
def study(plan, tmp_path, monkeypatch):
    """Run a study in the named folder, and return the files of its attacks."""

    def run(folder, **settings):
        (tmp_path / folder).mkdir(exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        graph, found = plan(**settings), {}
        for job in with_ancestors(graph.report):
            if job.rule.startswith(("score", "report")):
                continue
            worker.run(json.loads(graph.specify(job).read_bytes()))
            if job.rule.startswith("reconstruct"):
                for file in Path(graph.folder(job)).glob("*.np[yz]"):
                    arrays = np.load(file)
                    found[job.name, file.name] = dict(arrays) if file.suffix == ".npz" else arrays
                found[job.name] = Path(graph.folder(job), "attack.json").read_text()
        assert found
        return found

    return run


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("cnn", {"steps": 4, "further_steps": 4}),
        ("mlp", {"steps": 4, "further_steps": 4}),
        ("generative", {"steps": 6, "iterations": 2}),
        ("bayes", {"steps": 4, "chains": 2, "rank": 4}),
    ],
)
def test_an_attack_on_stca_resumes_with_the_same_result(name, options, study, steps, monkeypatch):
    gaussian = {"dimension": 36, "sparsity": 5, "ambiguization": [10], "background": 200}
    gaussian |= {"samples": 8, "sweep_samples": 8, "defence_ambiguization": [10]}
    gaussian["attacks"] = {name: {"options": options, "experiments": ["single", "defence"]}}
    check(lambda folder: study(folder, gaussian=gaussian), steps, monkeypatch)


def test_an_audits_network_resumes_with_the_same_result(
    study, people, steps, monkeypatch, tmp_path
):
    people(subjects=12, each=3)
    attacks = dict.fromkeys(["as-is", "known-pairs", "learnt-linear", "search", "sampling"])
    attacks["learnt-network"] = {"options": {"steps": 4, "draws": 5}}
    settings = {"evaluation": str(tmp_path / "people.csv"), "keys": 2, "attacks": attacks}
    check(lambda folder: study(folder, schemes={"biohash": {}}, **settings), steps, monkeypatch)


def test_the_judge_resumes_with_the_same_result(tmp_path, steps, monkeypatch):
    rng = np.random.default_rng(0)
    Vectors(rng.random((50, 784), np.float32), rng.integers(10, size=50)).save(tmp_path, "part")

    def run(folder):
        (out := tmp_path / folder).mkdir(exist_ok=True)
        fit_judge(out, tmp_path, steps=5, seed=0)
        return {name: own.numpy() for name, own in torch.load(out / "judge.pt", "cpu").items()}

    check(run, steps, monkeypatch)


def test_training_asks_cuda_for_algorithms_that_repeat():
    network, seen = torch.nn.Linear(1, 1).to(training.DEVICE), []

    def loss():
        seen.append(torch.backends.cudnn.deterministic)
        return network.weight.sum()

    training.train(network, loss, 1, 0.1, np.random.default_rng(0))
    assert seen == [True] and not torch.backends.cudnn.deterministic
