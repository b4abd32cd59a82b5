"""The rows of speech.csv, and the worst case among them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from leakbench.report.numbers import interval
from leakbench.report.results import Results, count
from leakbench.report.speech.labels import THREATS
from leakbench.report.speech.published import with_published
from leakbench.report.speech.training import Run

ORTHOGONAL = "orthogonal"
NEVER_REPEATING = "semi-informed-never-repeating"
FAILED_MARK = "†"
_COPIED = ("scheme", "condition", "metric", "value", "low", "high", "published", "threat", "role")


@dataclass(frozen=True)
class Row:
    scheme: str
    condition: str
    n_keys: int | None
    metric: str
    value: float
    low: float
    high: float
    published: float
    threat: str
    role: str
    failed: bool  # the attacker's training failed, so a high error rate means nothing

    @property
    def bounds(self) -> tuple[float, float]:
        has_interval = pd.notna(self.low) and pd.notna(self.high)
        return (self.low, self.high) if has_interval else (self.value, self.value)

    def cell(self, bounds: bool = True) -> str:
        decimals = 1 if "wer" in self.metric or "eer" in self.metric else None
        text = interval(self.value, self.low if bounds else None, self.high, decimals)
        return f"{text} {FAILED_MARK}" if self.failed else text


@dataclass(frozen=True)
class Rows:
    rows: Sequence[Row]

    def __iter__(self) -> Iterator[Row]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, **wanted: Any) -> "Rows":
        """Keep the rows whose fields equal the values given, or are in the lists given."""
        rows = self.rows
        for name, value in wanted.items():
            allowed = value if isinstance(value, list) else [value]
            rows = [row for row in rows if getattr(row, name) in allowed]
        return Rows(rows)

    def get(self, **wanted: Any) -> Row | None:
        return next(iter(self.where(**wanted)), None)

    def distinct(self, name: str) -> list[Any]:
        return list(dict.fromkeys(getattr(row, name) for row in self))

    def plain(self, metric: str) -> Row | None:
        return self.get(condition="plain", metric=metric)

    def attacks(self, scheme: str) -> "Rows":
        """A key that never repeats is another scheme, so it does not count."""
        rows = self.where(scheme=scheme, role="attack")
        return Rows([row for row in rows if not row.condition.startswith(NEVER_REPEATING)])

    def strongest(self, metric: str) -> Row | None:
        """The lowest "wer" or "eer", over attacks, listeners, seeds and shared keys."""
        rows = self.where(metric=[metric, f"{metric}_listener"])
        return min(rows, key=lambda row: row.value, default=None)

    @property
    def schemes(self) -> list[str]:
        names = [name for name in self.distinct("scheme") if name != "none"]
        return sorted(names, key=lambda name: (name != ORTHOGONAL, name))

    @property
    def n_keys(self) -> list[int | None]:
        return sorted(self.distinct("n_keys"), key=lambda n: n or 0)

    @property
    def threats(self) -> list[str]:
        return sorted(self.distinct("threat"), key=lambda name: [*THREATS, name].index(name))


def measurements(results: Results, runs: Iterable[Run]) -> Rows:
    failed = {(run.scheme, run.condition, run.n_keys) for run in runs if run.failure}
    return Rows(
        [
            Row(
                **{name: row[name] for name in _COPIED},
                n_keys=count(row.n_keys),
                failed=row.metric == "wer"
                and (row.scheme, row.condition, count(row.n_keys)) in failed,
            )
            for _, row in with_published(results.table("speech.csv")).iterrows()
            if pd.notna(row.value)
        ]
    )
