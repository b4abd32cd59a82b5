"""An audit from its request to its verdicts."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from leakbench.auditing.request import Request, configuration
from leakbench.auditing.saving import check_name, default_name, saving
from leakbench.study.config import load_config, validated
from leakbench.study.display import Display
from leakbench.study.running import Launch, Outcome, execute, inside, prepare, turn


@contextmanager
def _named(content: dict[str, Any], force: bool, display: Display) -> Iterator[str]:
    """Hold the audit's name. While it waits for one, another audit may take that."""
    checked = validated({"name": "audit"} | content, "The audit").name
    while True:
        name = checked if "name" in content else default_name(content)
        with turn(name, display):
            if "name" in content:
                check_name(name, content, force)
            elif name != default_name(content):
                continue
            yield name
            return


def conduct(request: Request, launch: Launch, display: Display) -> Outcome:
    content = configuration(request, launch.directory)
    with inside(launch.directory), _named(content, request.force, display) as name:
        with saving(name, content) as file:
            study = prepare(load_config(file), file, launch.is_cluster)
        return execute(study, file, launch, display)


def rehearse(request: Request, launch: Launch, display: Display) -> int:
    """Let Snakemake list the jobs. No saved audit changes."""
    content = configuration(request, launch.directory)
    with (
        inside(launch.directory),
        _named(content, request.force, display) as name,
        saving(name, content, keep=False) as file,
    ):
        command = [*launch.command(file), "--dry-run"]
        return subprocess.call(command, cwd=launch.origin, env=launch.environment)
