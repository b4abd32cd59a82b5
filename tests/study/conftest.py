import json
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import tiny

from leakbench.engine import worker
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study


class Report:
    def __init__(self, folder, study):
        self.root, self.study, self.folder = folder, study, folder / study.folder(study.report)
        self.page = (self.folder / "report.html").read_text()
        self.speech = pd.read_csv(self.folder / "speech.csv")

    def conditions(self, metric, scheme="orthogonal"):
        return set(self.speech.query("metric == @metric and scheme == @scheme").condition)

    def values(self, condition, metric):
        return self.speech.query("condition == @condition and metric == @metric").value.tolist()


@pytest.fixture(scope="session")
def run_study():
    """Run a study's jobs in this process. tests/integration runs them through Snakemake."""

    def run(folder, **content):
        with chdir(folder):
            study = plan_study(load_config(tiny.write_config("study.yaml", **content)))
            for job in study.jobs.values():
                worker.run(json.loads(Path(study.write_order(job)).read_bytes()))
        return Report(folder, study)

    return run
