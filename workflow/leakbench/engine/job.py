"""A unit of work, named by a digest of everything that decides its result."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from leakbench.engine.code_digest import code_digest

NEEDED = "needed"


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
    has_options: bool = False  # gets a user's options, which its output may hold
    wording: bool = False  # the sentences in its code are part of its result
    when: "Job | None" = None  # it leaves an empty folder unless that job leaves the file NEEDED

    @cached_property
    def parents(self) -> list["Job"]:
        return [job for value in self.inputs.values() for job in _listed(value)] + (
            [self.when] if self.when else []
        )

    @cached_property
    def private(self) -> bool:
        return self.restricted or any(parent.private for parent in self.parents)

    @cached_property
    def may_hold_options(self) -> bool:
        return self.has_options or any(parent.may_hold_options for parent in self.parents)

    @cached_property
    def code_digests(self) -> dict[str, str]:
        return {name: code_digest(name, self.wording) for name in (self.function, *self.code)}

    def _hashed(self, of_input: Callable[["Job"], str], gate: str | None) -> str:
        inputs = {name: list(map(of_input, _listed(v))) for name, v in self.inputs.items()}
        code = list(self.code_digests.values())
        recipe = [self.function, self.params, inputs, code, self.content, gate]
        return hashlib.sha256(json.dumps(recipe, sort_keys=True).encode()).hexdigest()[:12]

    @cached_property
    def digest(self) -> str:
        return self._hashed(lambda job: job.digest, self.when.digest if self.when else None)

    @cached_property
    def work(self) -> str:
        """The digest without the gate, which decides whether it runs but not what comes out."""
        return self._hashed(lambda job: job.work, None) if self.when else self.digest

    @cached_property
    def label(self) -> str:
        name = re.sub(r"[^A-Za-z0-9_.]+", "-", self.name)[:100]
        return "-".join([name, *dict.fromkeys([self.work, self.digest])])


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


def gated(jobs: Sequence[Job], gate: Job) -> list[Job]:
    """Make these jobs wait for the gate's word, with all their ancestors that it does not share."""
    done = {job: job for job in with_ancestors(gate)}
    shared = {job.digest: job for job in done}
    for job in (ancestor for last in jobs for ancestor in with_ancestors(last)):
        inputs = {
            name: done[value] if isinstance(value, Job) else [done[each] for each in value]
            for name, value in job.inputs.items()
        }
        done.setdefault(job, shared.get(job.digest) or replace(job, inputs=inputs, when=gate))
    return [done[job] for job in jobs]


def indexed(value: Any) -> tuple[Any, list[Job]]:
    """Lists and mappings that hold jobs, as JSON with their places in a list of inputs."""
    jobs: dict[Job, int] = {}

    def replaced(item: Any) -> Any:
        if isinstance(item, Job):
            return jobs.setdefault(item, len(jobs))
        if isinstance(item, Mapping):
            return {name: replaced(each) for name, each in item.items()}
        return list(map(replaced, item)) if isinstance(item, list | tuple) else item

    return replaced(value), list(jobs)
