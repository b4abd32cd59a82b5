"""The one description of a metric, for the built-in ones and a user's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Estimate = float | tuple[float, float, float]  # a value, perhaps with its 95% interval


@dataclass(frozen=True, eq=False)
class Evidence:
    """What one attacker, control or authorised user got, beside the truth."""

    samples: "pd.DataFrame"  # one row each: `subject`, and for speech `reference` and `text`
    trials: "pd.DataFrame | None" = None  # `score`, `target`, claimed `subject`, tried `other`
    seed: int = 0
    arrays: dict[str, Any] = field(default_factory=dict)  # such as `embeddings`, row by row
    found: dict[str, Any] = field(default_factory=dict)  # for metrics that share a computation

    @property
    def rng(self) -> np.random.Generator:
        """The same for every condition, so that all intervals rest on the same resamples."""
        return np.random.default_rng(self.seed)


@dataclass(frozen=True)
class Metric:
    """`compute` returns None where it does not apply. Only a metric with a `secret` is judged."""

    name: str
    label: str
    chance: float | None
    lower_leaks: bool
    compute: Callable[[Evidence], Estimate | None]
    secret: str = ""  # what it shows: words, speaker, subject, ...


def measure(metrics: Iterable[Metric], evidence: Evidence) -> Iterator[dict[str, Any]]:
    """The cells of each metric's row in the results."""
    for metric in metrics:
        if (estimate := metric.compute(evidence)) is not None:
            numbers = map(float, estimate if isinstance(estimate, tuple) else (estimate,))
            yield dict(zip(("value", "low", "high"), numbers, strict=False)) | {
                "metric": metric.name,
                "secret": metric.secret,
                "chance": np.nan if metric.chance is None else metric.chance,
            }
