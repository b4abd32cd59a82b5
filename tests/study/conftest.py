import json
from contextlib import chdir
from pathlib import Path

import pandas as pd
import pytest
import tiny

from leakbench.engine import worker
from leakbench.metrics.verdict import judge
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study
from leakbench.study.results import read_results


class Finished:
    def __init__(self, root, study):
        self.root, self.study, self.folder = root, study, root / study.folder(study.report)
        self.scored = [root / study.folder(job) for job in study.report.parents]
        self.results = read_results(self.scored)
        schemes = study.report.params["study"]["schemes"]
        self.verdicts = {verdict.scheme: verdict for verdict in judge(self.results, schemes)}

    @property
    def page(self):
        return (self.folder / "report.html").read_text()

    @property
    def speech(self):
        return pd.read_csv(self.folder / "speech.csv")

    def rows(self, **wanted):
        return self.results[self.results[list(wanted)].eq(pd.Series(wanted)).all(axis=1)]

    def value(self, **wanted):
        [value] = self.rows(**{"held": 1} | wanted).value
        return value

    def attacks(self, scheme, metric="eer"):
        return set(self.rows(scheme=scheme, metric=metric, role="attack").attack)

    def jobs(self, rule):
        return {j.name: self.root / f for f, j in self.study.jobs.items() if j.rule == rule}


@pytest.fixture(scope="session")
def run_study():
    """Run a study's jobs in this process. tests/integration runs them through Snakemake."""

    def run(folder, report=False, **content):
        with chdir(folder):
            study = plan_study(load_config(tiny.write_config("study.yaml", **content)))
            for job in study.jobs.values():
                if report or job is not study.report:
                    worker.run(json.loads(Path(study.specify(job)).read_bytes()))
        return Finished(folder, study)

    return run
