"""Running a study through Snakemake, while showing how far it is."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from filelock import Timeout

from leakbench.engine.graph import Graph
from leakbench.engine.ownership import check_owner, claim, run_lock
from leakbench.engine.prune import withdraw
from leakbench.engine.publish import is_intact
from leakbench.engine.sharing import keep_out_of_git
from leakbench.engine.store import check_whole
from leakbench.errors import InputError
from leakbench.project import PROJECT
from leakbench.study.config import Config
from leakbench.study.display import Display
from leakbench.study.notices import after_failure, before_jobs
from leakbench.study.plan import plan_study
from leakbench.study.progress import Watcher
from leakbench.study.scheduler import interrupt_once

LOOK_EVERY, TIME_TO_CANCEL, WORTH_TELLING_EARLY = 0.5, 60, 30  # seconds
LOG_LINES = 12


@dataclass(frozen=True)
class Launch:
    """How Snakemake is started. Relative paths count from `origin`."""

    directory: Path
    profile: str = "local"
    options: Sequence[str] = ()
    verbose: bool = False
    origin: Path = field(default_factory=Path.cwd)

    @property
    def profile_folder(self) -> Path:
        shipped = PROJECT / "workflow/profiles" / self.profile
        return shipped if shipped.is_dir() else Path(self.profile)

    @property
    def is_cluster(self) -> bool:
        files = (self.origin / self.profile_folder).glob("config*.yaml")
        text = " ".join([*self.options, *(file.read_text() for file in files)])
        return bool(re.search(r"executor[:= ] *(?!local)\w", text))

    @property
    def environment(self) -> dict[str, str]:
        # Cluster jobs would inherit the variable, and its path holds only in a checkout.
        return {name: value for name, value in os.environ.items() if name != "SNAKEMAKE_PROFILE"}

    def command(self, file: Path) -> list[str]:
        fixed = {
            "snakefile": PROJECT / "Snakefile",
            "configfile": file,
            "directory": self.origin / self.directory,
            "profile": self.profile_folder,
        }
        named = [f"--{name}={value}" for name, value in fixed.items()]
        return [sys.executable, "-m", "leakbench.study.scheduler", *named, *self.options]


@dataclass(frozen=True)
class Outcome:
    verdicts: dict[str, Any]
    report: Path


@contextmanager
def inside(directory: Path) -> Iterator[None]:
    """Be where the jobs run, and find a plug-in's module there as they do."""
    directory.mkdir(parents=True, exist_ok=True)
    with chdir(directory):
        keep_out_of_git(Path(".snakemake"))
        sys.path.append(here := str(Path.cwd()))
        try:
            yield
        finally:
            sys.path.remove(here)


@contextmanager
def turn(name: str, display: Display) -> Iterator[None]:
    """Wait for other commands on this study. Snakemake's own lock ends before they are done."""
    lock = run_lock(f"{name}.command")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        display.say(f"leakbench: waiting for another run of {name} to end.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def prepare(config: Config, file: Path, cluster: bool = False) -> Graph:
    """Plan in the current directory, and refuse whatever is sure to fail."""
    check_owner(config.name, file)
    study = plan_study(config)
    check_whole(study.jobs)
    before_jobs(study, config.paper_scale, cluster)
    return study


def execute(study: Graph, file: Path, launch: Launch, display: Display) -> Outcome:
    """Run in the current directory."""
    for line in study.read:
        display.say(line)
    lock = claim(study.name, file)  # waits for a plain `snakemake`, and says so
    try:
        withdraw(study)
    finally:
        lock.release()
    if not (study.pending or launch.verbose) and is_intact(study.stamp):
        return _outcome(study)
    for failure in study.failures:
        failure.unlink()
    keep_out_of_git(Path("logs/private"))  # Snakemake repeats what a job says of private data
    log = Path("logs/private", study.name, "snakemake.log")
    log.parent.mkdir(exist_ok=True)
    watcher, told, began = Watcher(study), set[str](), time.monotonic()
    with log.open("w") as logged:
        output = sys.__stderr__ if launch.verbose else logged
        process = subprocess.Popen(
            launch.command(file),
            cwd=launch.origin,
            env=launch.environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        judged = 0
        while not _has_ended(process):
            status = watcher.look(time.monotonic() - began)
            if status.total:
                display.update(status)
            scored = sum(job.rule.startswith("score") for job in watcher.computed)
            if scored > judged and status.left > WORTH_TELLING_EARLY:
                judged = scored
                for scheme in sorted(proven_leaks(study) - told):
                    told.add(scheme)
                    display.say(f"{scheme}: a leak is proven already. The run goes on.")
    except BaseException:
        stop(process)
        display.say("Stopped. Finished jobs are kept: run the same command to go on.")
        raise
    if process.returncode:
        last = [] if study.failures else log.read_text(errors="replace").splitlines()[-LOG_LINES:]
        said = "\n".join([f"Snakemake stopped. The end of {log.resolve()}:", *last])
        raise InputError(said if last else after_failure(study).removeprefix("leakbench: "))
    return _outcome(study)


def _outcome(study: Graph) -> Outcome:
    folder = study.stamp.parent.resolve()
    return Outcome(json.loads((folder / "verdicts.json").read_bytes()), folder / "report.html")


def _has_ended(process: subprocess.Popen) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(LOOK_EVERY)
    return process.returncode is not None


def proven_leaks(study: Graph) -> set[str]:
    """The schemes whose leak is so clear that no result yet to come can put it in doubt."""
    from leakbench.metrics.verdict import judge
    from leakbench.study.results import read_results

    table = read_results(Path(f) for f, job in study.jobs.items() if job.rule.startswith("score"))
    verdicts = judge(table, study.report.params["study"]["schemes"])
    return {v.scheme for v in verdicts if v.attacks and v.attacks[0].among(10**6).leaks}


def stop(process: subprocess.Popen) -> None:
    """Interrupt a process, and leave none of its descendants."""
    family: list[psutil.Process] = []
    try:
        with suppress(psutil.Error):
            family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        deadline = time.monotonic() + TIME_TO_CANCEL
        while time.monotonic() < deadline and process.poll() is None:
            with suppress(psutil.Error):
                family += set(psutil.Process(process.pid).children(recursive=True)) - set(family)
            for member in family:  # Snakemake would wait for its local jobs
                with suppress(psutil.Error):
                    if "leakbench.engine.worker" in member.cmdline():
                        member.terminate()
            _has_ended(process)
    finally:
        process.kill()
        for member in family:
            with suppress(psutil.Error):
                member.kill()
        process.wait()


@contextmanager
def interruptible() -> Iterator[None]:
    """Take `kill` and a closed terminal for Ctrl-C, so that the jobs stop too."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    numbers += [signal.SIGHUP] * (signal.getsignal(signal.SIGHUP) != signal.SIG_IGN)  # nohup
    before = {number: signal.signal(number, interrupt_once) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
