import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import yaml

from leakbench.engine import worker
from leakbench.engine.job import with_ancestors
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.results import read_results


@pytest.fixture
def plan(tmp_path, monkeypatch):
    """Plan a template study in a folder of its own."""
    monkeypatch.chdir(tmp_path)

    def planned(top=None, **templates):
        content = {"extends": None, "templates": templates} | (top or {})
        Path("study.yaml").write_text(yaml.safe_dump(content))
        return plan_study(load_config("study.yaml"))

    return planned


@pytest.fixture
def audit(plan):
    """Run a study's jobs in this process. Drawing the report takes longest, so it is optional."""
    from leakbench.metrics.verdict import judge

    def run(top=None, report=False, **templates):
        graph = plan(top, **templates)
        for job in list(with_ancestors(graph.report))[: None if report else -1]:
            worker.run(json.loads(graph.specify(job).read_bytes()))
        table = read_results(map(graph.folder, graph.report.inputs["results"]))
        verdicts = {v.scheme: v for v in judge(table, graph.report.params["study"]["schemes"])}
        folder = Path(graph.folder(graph.report))
        return SimpleNamespace(table=table, verdicts=verdicts, folder=folder, graph=graph)

    return run


@pytest.fixture
def people(tmp_path):
    """Write a table of made-up subjects' vectors, and return it."""

    def write(name="people.csv", subjects=30, each=5, size=24, seed=0):
        rng, labels = np.random.default_rng(seed), np.arange(subjects).repeat(each)
        vectors = rng.standard_normal((subjects, size))[labels]
        table = pd.DataFrame(3 + vectors + 0.3 * rng.standard_normal(vectors.shape))
        table = table.add_prefix("v").assign(subject=[f"p{seed}-{label}" for label in labels])
        table.to_csv(tmp_path / name, index=False)
        return table

    return write
