"""A unit of work, named by a digest of everything that decides its result."""

import hashlib
import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from leakbench.study.code_digest import code_digest


@dataclass(frozen=True, eq=False)
class Job:
    """Runs `function(out, **inputs, **params)`, each input replaced by its output folder.

    A job is stale exactly when its digest changes, so neither timestamps nor Snakemake's
    metadata matter.
    """

    rule: str
    name: str
    function: str  # "module:function"
    params: Mapping[str, Any] = field(default_factory=dict)  # JSON values
    inputs: Mapping[str, "Job | Sequence[Job]"] = field(default_factory=dict)
    code: Sequence[str] = ()  # "module:attribute" of code that the function loads by name
    content: Any = None  # hashes of outside files that the function reads
    locations: Mapping[str, Any] = field(default_factory=dict)  # arguments left out of the digest
    restricted: bool = False  # reads data that may not be redistributed

    @cached_property
    def parents(self) -> list["Job"]:
        return [job for value in self.inputs.values() for job in _listed(value)]

    @cached_property
    def private(self) -> bool:
        return self.restricted or any(parent.private for parent in self.parents)

    @cached_property
    def digest(self) -> str:
        inputs = {name: [job.digest for job in _listed(v)] for name, v in self.inputs.items()}
        code = [code_digest(reference) for reference in (self.function, *self.code)]
        recipe = [self.function, self.params, inputs, code, self.content]
        return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def label(self) -> str:
        return f"{re.sub(r'[^A-Za-z0-9_.]+', '-', self.name)}-{self.digest}"


def _listed(value: Job | Sequence[Job]) -> Sequence[Job]:
    return [value] if isinstance(value, Job) else value


def with_ancestors(job: Job, seen: set[Job] | None = None) -> Iterator[Job]:
    """Yield the job and all that it rests on, once each, parents first."""
    seen = set() if seen is None else seen
    if job not in seen:
        seen.add(job)
        for parent in job.parents:
            yield from with_ancestors(parent, seen)
        yield job
