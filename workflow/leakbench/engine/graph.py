"""The jobs of one study, and the place of each one's output."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from leakbench.engine.content import STATE
from leakbench.engine.job import Job, with_ancestors
from leakbench.files import atomic


@dataclass(frozen=True)
class Graph:
    name: str
    report: Job
    targets: Mapping[str, Sequence[Job]] = field(default_factory=dict)  # parts that can run alone
    confidential: bool = False  # the report shows private recordings or names
    all_private: bool = False  # data/<name> is the user's, so no job may write there
    show_options: bool = False
    scale: int = 1  # how many times longer its jobs take than on an hour of speech
    paths: Sequence[Path] = ()  # what the configuration names
    read: Sequence[str] = ()  # what was read, for the user's terminal only

    @cached_property
    def jobs(self) -> dict[str, Job]:
        """Every job, by its output folder."""
        return {self.folder(job): job for job in with_ancestors(self.report)}

    def folder(self, job: Job) -> str:
        is_secret = job.may_hold_options and not self.show_options and job is not self.report
        area = "private/" * (job.private or is_secret or self.all_private)
        return f"data/{area}{self.name}/{job.rule}/{job.label}"

    @property
    def stamp(self) -> Path:
        """Marks its folder as a copy of the current report. git or DVC may keep reports/<name>."""
        area = "reports/private" if self.confidential else "reports"
        return Path(area, self.name, f".stamp-{self.report.digest}")

    @property
    def pending(self) -> list[Job]:
        """The jobs that the report waits for. What a finished job rested on is not needed again."""
        missing: dict[str, Job] = {}
        queue = [self.report]
        for job in queue:
            if (folder := self.folder(job)) not in missing and not Path(folder).is_dir():
                missing[folder] = job
                queue += job.parents
        return list(missing.values())

    @property
    def specifications(self) -> Path:
        return STATE / "jobs" / self.name

    @property
    def failures(self) -> list[Path]:
        """Each holds the message of a job that failed."""
        return sorted(self.specifications.glob("*/*.failed"))

    def failure(self, job: Job) -> Path:
        return self.specifications / job.rule / f"{job.label}.failed"

    def specify(self, job: Job) -> Path:
        """Write what the worker needs to run the job, and return that file."""
        inputs = {
            name: self.folder(v) if isinstance(v, Job) else [self.folder(each) for each in v]
            for name, v in job.inputs.items()
        }
        specification = {
            "rule": job.rule,
            "name": job.name,
            "function": job.function,
            "code": job.code_digests,
            "wording": job.wording,
            "work": job.work,
            "when": job.when and self.folder(job.when),
            "out": self.folder(job),
            "inputs": inputs,
            "arguments": {**job.params, **job.locations},
        }
        path = self.specifications / job.rule / f"{job.label}.json"
        content = json.dumps(specification, indent=1)
        if not path.is_file() or path.read_text() != content:
            with atomic(path) as scratch:
                scratch.write_text(content)
        return path
