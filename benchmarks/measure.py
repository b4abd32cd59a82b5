"""Timing, shared by the benchmarks."""

import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from subprocess import PIPE
from typing import Any

import psutil


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # the peak of all its processes together
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:,.0f} MB"


def timed(function: Callable[..., Any], *arguments: Any, repeats: int = 3) -> tuple[float, Any]:
    """The best wall time of a few calls, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def _memory(process: psutil.Process) -> int:
    """On Linux, pages that processes share are divided between them."""
    return process.memory_full_info().pss if psutil.LINUX else process.memory_info().rss


def command(*arguments: object) -> Cost:
    """Run `leakbench` with these arguments."""
    line = [sys.executable, "-m", "leakbench", *map(str, arguments)]
    start, peak = time.perf_counter(), 0
    process = psutil.Popen(line, stdout=PIPE, stderr=PIPE, text=True)
    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(process.communicate)
        while wait([done], min(0.02 + (time.perf_counter() - start) / 20, 3)).not_done:
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(map(_memory, family)))
    output, errors = done.result()
    if process.returncode:
        sys.exit(errors)
    return Cost(time.perf_counter() - start, peak / 1e6, output)


def utterances(corpus: Path, count: int) -> list[Any]:
    """A fixed sample of a corpus."""
    from leakbench import read_corpus
    from leakbench.study.speech.sampling import select

    return select(read_corpus(corpus).utterances, {"sample": count})
