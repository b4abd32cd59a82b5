"""Evidence as rows of the results, each with its value by chance."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from leakbench.metrics.metric import Evidence, Metric, measure
from leakbench.metrics.templates import ACCEPTED, D_SYS, ratio
from leakbench.study.templates.folders import stream
from leakbench.study.templates.trials import Trials

Row = dict[str, Any]


@dataclass(frozen=True)
class Sheet:
    """Turns evidence into rows of the results."""

    trials: Trials
    extra: Sequence[Metric]  # a user's, on reconstructions

    @cached_property
    def noise(self) -> Evidence:
        rng = stream(self.trials.seed, "noise")
        return self.trials.linking(lambda rows, _: rng.standard_normal(len(rows)))

    @cached_property
    def noise_floor(self) -> float:
        """A histogram of so many random scores links a little."""
        return next(measure([D_SYS], self.noise))["value"]

    def rows(self, metrics: Iterable[Metric], evidence: Evidence, **label: Any) -> list[Row]:
        """Acceptance is worth only what it has over presenting the same as the wrong subject."""
        assert evidence.trials is not None
        wrong, far = evidence.trials[~evidence.trials["target"]], self.trials.false_accepts
        chance = {"top1": 100 / (self.trials.truth.labels.max() + 1)}
        for name in ("accepted", "accepted_same", "accepted_renewed"):
            if (column := name.removesuffix("_same")) in wrong:
                chance[name] = max(far, 100 * wrong[column].mean())
        chance["link_d_sys"] = self.noise_floor
        label |= {"subjects": evidence.samples["subject"].nunique(), "false_accepts": far}
        return [
            row | label | {"chance": chance.get(row["metric"], row["chance"])}
            for row in measure(metrics, evidence)
        ]

    def wrong_subject(self, evidence: Evidence) -> Row:
        assert evidence.trials is not None
        wrong = evidence.trials[~evidence.trials["target"]]
        hits = 100.0 * wrong["accepted"].to_numpy()
        found = ratio(hits, np.ones(len(hits)), wrong["subject"], evidence.rng)
        label = {"role": "control", "attack": "wrong-subject", "metric": ACCEPTED.name}
        return label | dict(zip(("value", "low", "high"), found, strict=True))
