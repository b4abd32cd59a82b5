"""Attacking a weak scheme too, when that is all that stands between another and `resists`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.engine.job import NEEDED, Job, gated
from leakbench.study.results import read_results


def decide(out: Path, results: Sequence[Path], schemes: Mapping[str, Any]) -> None:
    from leakbench.metrics.verdict import at_stake

    if at_stake(read_results(results), schemes):
        (out / NEEDED).touch()


def if_at_stake(
    control: Sequence[Job], results: Sequence[Job], schemes: Mapping[str, Any]
) -> list[Job]:
    """The control's jobs, which do nothing unless `results` call for them."""
    claims = {name: scheme | {"about": ""} for name, scheme in schemes.items()}
    function = "leakbench.study.positive_control:decide"
    gate = Job("decide_control", "positive", function, {"schemes": claims}, {"results": results})
    return gated(control, gate)
