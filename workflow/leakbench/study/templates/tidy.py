"""Measurements with their intervals, written as templates.csv and defences.csv."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from leakbench.metrics.bootstrap import eer_interval, ratio_interval
from leakbench.metrics.distortion import squared_errors
from leakbench.metrics.verification import eer
from leakbench.study.templates.conditions import Condition, System, stream
from leakbench.study.templates.folders import Part

RESAMPLES = 400


class Measure(NamedTuple):
    value: float
    low: float = np.nan
    high: float = np.nan


@dataclass
class Sheet:
    """Intervals resample the speakers if the sources have any, and the sources otherwise."""

    dataset: str
    system: System
    truth: Part
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def identities(self) -> np.ndarray:
        if self.truth.enrol is None or self.truth.labels is None:
            return np.arange(len(self.truth.vectors))
        return self.truth.labels

    def ratio(self, above: np.ndarray, below: np.ndarray, rows: np.ndarray) -> Measure:
        rng = stream(self.system.seed, "bootstrap")
        interval = ratio_interval(above, below, self.identities[rows], rng, RESAMPLES)
        return Measure(float(above.sum() / below.sum()), *interval)

    def nmse(self, estimates: np.ndarray) -> Measure:
        rows = np.arange(len(estimates))
        sources = self.truth.vectors[rows]
        baseline = squared_errors(sources, self.system.mean)
        return self.ratio(squared_errors(sources, estimates), baseline, rows)

    def percent(self, hits: np.ndarray, rows: np.ndarray | None = None) -> Measure:
        rows = np.arange(len(hits)) if rows is None else rows
        return self.ratio(100.0 * hits, np.ones(len(hits)), rows)

    def eer(self, scores: np.ndarray, first: np.ndarray, second: np.ndarray) -> Measure:
        """From the scores between the identities `first` (rows) and `second` (columns)."""
        sides = [side.ravel() for side in np.meshgrid(first, second, indexing="ij")]
        trials, rng = (scores.ravel(), sides[0] == sides[1]), stream(self.system.seed, "bootstrap")
        low, high = eer_interval(*trials, sides[0], sides[1], rng, RESAMPLES // 4)
        return Measure(100 * eer(*trials), 100 * low, 100 * high)

    def add(
        self,
        attack: str,
        role: str,
        condition: Condition,
        measures: dict[str, Measure],
        **more: str,
    ) -> None:
        for metric, measure in measures.items():
            self.rows.append(
                {"dataset": self.dataset, "attack": attack}
                | {name: getattr(condition, name) for name in ("s_x", "s_ns", "templates")}
                | {"metric": metric, **measure._asdict(), "role": role, "threat": "", **more}
                | {
                    name: getattr(condition, name)
                    for name in ("scheme", "projections", "source_noise", "s_y", "probe_noise")
                }
                | {
                    "samples": min(condition.samples, len(self.truth.vectors)),
                    "dimension": len(self.system.mean),
                    "length": self.system.length,
                    "matrix": self.system.kind,
                }
            )

    def write(self, out: Path, defended: list[list[int]]) -> None:
        """The defences' table repeats the paper's scheme at the (S_x, S_ns) of `defended`."""
        table = pd.DataFrame(self.rows)
        plain = table["scheme"] == "stca"
        compared = table[["s_x", "s_ns"]].apply(list, axis=1).map(defended.__contains__)
        baseline = compared & (table["templates"] == 1) & (table["s_y"] == 0)
        for name, rows in (("templates", plain), ("defences", ~plain | baseline)):
            table[rows].to_csv(out / f"{name}.csv", index=False, float_format="%.6g")
