"""How far a run is, told from its jobs' logs and folders, which works on a cluster too."""

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from leakbench.engine.graph import Graph
from leakbench.engine.job import NEEDED, Job
from leakbench.engine.store import RECORD

# What each rule does, and its rough seconds. Only their ratios count once jobs have finished.
STEPS = {
    "download": ("fetching data", 10),
    "download_model": ("fetching a model", 5),
    "corpus": ("listing the recordings", 1),
    "labels": ("reading the labels", 1),
    "keygen": ("making a key", 1),
    "encrypt": ("encrypting", 1),
    "train_verifier": ("training the speaker verifier", 10),
    "train_attacker": ("training an attacker", 60),
    "recognise": ("attacking and listening", 25),
    "equivalence": ("checking the encrypted model", 10),
    "sweep": ("recovering keys", 30),
    "record_examples": ("recording examples", 10),
    "score_speech": ("scoring", 4),
    "speaker_embeddings": ("collecting embeddings", 2),
    "template_data": ("splitting the vectors", 2),
    "create_templates": ("making templates", 2),
    "train_template_attacker": ("training an attacker", 20),
    "reconstruct_templates": ("attacking", 8),
    "recognise_digits": ("reading digits", 8),
    "score_templates": ("scoring", 4),
    "decide_control": ("weighing the evidence", 1),
    "report": ("writing the report", 8),
}
IDLE_SECONDS = 0.5  # of a job that its gate does not let through
TRUSTED_AFTER = 20  # rough seconds of finished jobs, which then count as much as the guess


@dataclass(frozen=True)
class Status:
    done: int
    total: int
    elapsed: float
    left: float  # seconds, estimated
    doing: str

    @property
    def share(self) -> float:
        return self.elapsed / (self.elapsed + self.left) if self.left else 1.0

    def __str__(self) -> str:
        minutes = round(self.left / 60)
        hours = f"{minutes / 60:.1f} h" if minutes >= 100 else f"{minutes} min"
        left = f"about {hours}" if minutes else "under a minute"
        return f"{self.done}/{self.total} jobs, {left} left. {self.doing}".strip()


def guess_seconds(job: Job) -> float:
    return STEPS.get(job.rule, ("", 5))[1]


class Watcher:
    """Times are in seconds since the run began."""

    def __init__(self, study: Graph) -> None:
        self.study, self.jobs = study, study.pending
        self.schemes = sorted(study.report.params["study"]["schemes"], key=len, reverse=True)
        self.earlier = {job: self._logged(job) for job in self.jobs}
        self.began: dict[Job, float] = {}
        self.took: dict[Job, float] = {}
        self.computed: dict[Job, float] = {}  # neither skipped nor taken from another study

    def _logged(self, job: Job) -> int | None:
        with suppress(OSError):
            return Path(f"logs{self.study.folder(job).removeprefix('data')}.log").stat().st_mtime_ns
        return None

    def _is_idle(self, job: Job) -> bool:
        return bool(job.when and not Path(self.study.folder(job.when), NEEDED).exists())

    def look(self, now: float) -> Status:
        for job in (job for job in self.jobs if job not in self.took):
            if (record := Path(self.study.folder(job), RECORD)).is_file():
                self.took[job] = now - self.began.get(job, now)
                files = (file for file in record.parent.iterdir() if file.is_file())
                if not (self._is_idle(job) or any(file.stat().st_nlink > 1 for file in files)):
                    self.computed[job] = self.took[job]
            elif job not in self.began and self._logged(job) not in (None, self.earlier[job]):
                self.began[job] = now
        running = {job: now - at for job, at in self.began.items() if job not in self.took}
        doing = self.words(max(running, key=guess_seconds)) if running else ""
        if self.study.failures:
            doing = "A job failed; waiting for the others"
        return Status(len(self.took), len(self.jobs), now, self._left(now, running), doing)

    def _left(self, now: float, running: dict[Job, float]) -> float:
        """A job is expected to take as long as the finished ones that are most like it."""

        def paces(kind: Callable[[Job], Hashable]) -> dict[Hashable, tuple[float, float]]:
            sums: dict[Hashable, tuple[float, float]] = {}
            for job, seconds in self.computed.items():
                took, guessed = sums.get(kind(job), (0, 0))
                sums[kind(job)] = took + seconds, guessed + guess_seconds(job)
            return sums

        kinds: Iterable[Callable[[Job], Hashable]] = (
            lambda job: None,
            lambda job: job.function,
            lambda job: (job.function, *(name for name in job.code if "attack" in name)),
        )
        known = [(kind, paces(kind)) for kind in kinds]

        def rest(job: Job) -> float:
            pace, weight = 1.0, float(TRUSTED_AFTER)
            for kind, sums in known:
                took, guessed = sums.get(kind(job), (0, 0))
                pace, weight = (took + pace * weight) / (guessed + weight), guess_seconds(job) / 4
            spent = running.get(job, 0)
            return (
                IDLE_SECONDS
                if self._is_idle(job)
                else max(pace * guess_seconds(job) - spent, spent / 4)
            )

        rests = [rest(job) for job in self.jobs if job not in self.took]
        busy = sum(self.took.values()) + sum(running.values())
        abreast = max(busy / max(now, 1), len(running) if now < TRUSTED_AFTER else 0, 1)
        return max([sum(rests) / abreast, *rests])

    def words(self, job: Job) -> str:
        action = STEPS.get(job.rule, (job.rule.replace("_", " "),))[0]
        named = (s for s in self.schemes if re.search(rf"(^|-){re.escape(s)}($|-)", job.name))
        if job.when:
            return f"A weak scheme, as a control: {action}"
        if job is not self.study.report and (scheme := next(named, None)):
            return f"{scheme}: {action}"
        return "Listening to the originals" if job.rule == "recognise" else action.capitalize()
