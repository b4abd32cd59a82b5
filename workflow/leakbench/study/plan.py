"""A configuration as a graph of jobs, and the place of each job's output."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from leakbench.files import atomic
from leakbench.study.code_digest import code_digest
from leakbench.study.config import Config
from leakbench.study.content import folder_hash
from leakbench.study.job import Job, with_ancestors
from leakbench.study.project import PACKAGE
from leakbench.study.sharing import keep_out_of_git
from leakbench.study.speech.plan import SpeechPlan, plan_speech
from leakbench.study.templates.plan import plan as plan_templates

ORDERS = Path(".snakemake/leakbench/orders")


@dataclass(frozen=True)
class Study:
    name: str
    report: Job
    speech: Sequence[Job]
    templates: Sequence[Job]  # without those that rest on the speech half

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """Every job, by its output folder."""
        return {self.folder(job): job for job in with_ancestors(self.report)}

    def folder(self, job: Job) -> str:
        return f"data/{'private/' * job.private}{self.name}/{job.rule}/{job.label}"

    @property
    def stamp(self) -> Path:
        """Marks its folder as a copy of the current report.

        git or DVC may keep reports/<name>, so a report with private recordings does not go there.
        """
        plays_private = any(job.rule == "listen" and job.private for job in self.report.parents)
        area = "reports/private" if plays_private else "reports"
        return Path(area, self.name, f".stamp-{self.report.digest}")

    @property
    def pending(self) -> list[Job]:
        """The jobs that the report waits for. What a finished job rested on is not needed again."""
        missing = [] if Path(self.folder(self.report)).is_dir() else [self.report]
        for job in missing:
            parents = dict.fromkeys(job.parents)
            missing += [
                p for p in parents if p not in missing and not Path(self.folder(p)).is_dir()
            ]
        return list({self.folder(job): job for job in missing}.values())

    def write_order(self, job: Job) -> Path:
        """Write what the worker needs to run the job, and return that file."""
        inputs = {
            name: self.folder(v) if isinstance(v, Job) else [self.folder(each) for each in v]
            for name, v in job.inputs.items()
        }
        order = {
            "rule": job.rule,
            "name": job.name,
            "function": job.function,
            "code": {name: code_digest(name) for name in (job.function, *job.code)},
            "out": self.folder(job),
            "inputs": inputs,
            "arguments": {**job.params, **job.locations},
        }
        path = ORDERS / self.name / job.rule / f"{job.label}.json"
        content = json.dumps(order, indent=1)
        if not path.is_file() or path.read_text() != content:
            with atomic(path) as scratch:
                scratch.write_text(content)
        return path


def _portable(value: Any) -> Any:
    """Cut paths to their last part: they differ between machines, and reports get passed on."""
    if isinstance(value, dict):
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    return Path(value).name if isinstance(value, str) and Path(value).is_absolute() else value


def plan_study(config: Config) -> Study:
    keep_out_of_git(Path(".snakemake"))  # orders hold the transcripts and paths of a user's corpus
    speech = plan_speech(config.speech, config.seed) if config.speech else SpeechPlan()
    templates = (
        plan_templates(config.templates, config.seed, speech.embeddings) if config.templates else []
    )
    results = [*speech.results, *templates]
    study = {
        "name": config.name,
        "description": config.description,
        "private": any(job.private for job in results),
        "config": _portable(config.model_dump(mode="json")),
        "paper_scale": config.paper_scale,
        "models": speech.models,
        "data": speech.data,
        "schemes": speech.schemes,
    }
    report = Job(
        "report",
        config.name,
        "leakbench.report.build:build",
        {"study": study},
        {"results": results},
        content=folder_hash(PACKAGE / "report/assets"),
    )
    alone = [job for job in templates if speech.embeddings not in set(with_ancestors(job))]
    return Study(config.name, report, speech.results, alone)
