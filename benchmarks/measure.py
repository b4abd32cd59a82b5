"""Timing, shared by the benchmarks."""

import json
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# The command is started from a small process, or its peak memory would include this one's.
_MEASURE = """
import json, resource, subprocess, sys, time
start = time.perf_counter()
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
if done.returncode:
    sys.exit(done.stderr)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(json.dumps([time.perf_counter() - start, peak, done.stdout]))
"""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float  # of the largest process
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


def command(*arguments: object) -> Cost:
    """Run `leakbench` with these arguments."""
    line = [sys.executable, "-c", _MEASURE, sys.executable, "-m", "leakbench", *map(str, arguments)]
    seconds, peak, output = json.loads(subprocess.check_output(line))
    return Cost(seconds, peak / (1e6 if sys.platform == "darwin" else 1e3), output)


def utterances(corpus: Path, count: int) -> list[Any]:
    """A fixed sample of a corpus."""
    from leakbench import read_corpus
    from leakbench.study.speech.sampling import select

    return select(read_corpus(corpus).utterances, {"sample": count})
