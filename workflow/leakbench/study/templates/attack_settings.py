"""An entry of `attacks`, and handing that attack to a job."""

from typing import Literal

from pydantic import Field

from leakbench.engine.job import Job
from leakbench.errors import InputError
from leakbench.study.plugins import check_options, describe, is_built_in, with_plugin
from leakbench.study.settings import Options, Settings
from leakbench.templates.attacks.catalogue import resolve

Experiment = Literal["single", "reenrolment", "links"]


class AttackSettings(Settings):
    use: str | None = None  # a built-in attack or "file.py:Class"; the entry's name by default
    experiments: tuple[Experiment, ...] = ("single",)
    options: Options = Field(default_factory=dict)

    def attach(self, name: str, job: Job) -> Job:
        """Give the job the arguments `attack` and `attack_options`."""
        reference, options = resolve(self.use or name, self.options)
        if not is_built_in(reference):
            found = describe(reference)
            if "reconstruct" not in found["methods"]:
                raise InputError(f"{self.use} is no attack: it has no method `reconstruct`.")
            check_options(reference, list(options), supplied=found["settings"][:1])
        return with_plugin(job, "attack", reference, options, "attack_options")
