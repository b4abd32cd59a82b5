"""The fine-tuned attackers' learning curves, and what they say about each attacker."""

from dataclasses import dataclass

import pandas as pd

from leakbench.report.results import Results, count

MOSTLY_BLANK = 0.5
NOTABLE_GAIN = 0.03  # relative, between the last two checks
ALREADY_GOOD_WER = 20  # an attacker that starts here has not failed by staying here


@dataclass(frozen=True, eq=False)
class Run:
    scheme: str
    condition: str
    n_keys: int | None
    checks: pd.DataFrame  # by step

    @property
    def measure(self) -> str:
        has_wer = self.checks.validation_wer.notna().all()
        return "validation_wer" if has_wer else "validation_loss"

    @property
    def kept(self) -> pd.Series:
        kept = self.checks[self.checks.kept.eq(True)]
        return (kept if len(kept) else self.checks).iloc[-1]

    @property
    def failure(self) -> str:
        """Why this is a failed attack; empty if it is not."""
        first, kept = self.checks.iloc[0], self.kept
        if kept.blank_share >= MOSTLY_BLANK:
            return "gives mostly empty transcripts"
        no_better = first.step == 0 and not kept[self.measure] < first[self.measure]
        if no_better and not kept.validation_wer < ALREADY_GOOD_WER:
            return "is no better than before training"
        return ""

    @property
    def last_gain(self) -> float:
        """The relative gain of the last check, if that is the one kept."""
        if len(self.checks) < 2 or self.kept.step != self.checks.step.iloc[-1]:
            return 0.0
        pairs = (self.checks[measure].iloc[-2:] for measure in (self.measure, "validation_loss"))
        return max((1 - last / before for before, last in pairs if before > 0), default=0.0)


def training_runs(results: Results) -> list[Run]:
    table = results.table("training.csv")
    if table.empty:
        return []
    groups = table.groupby(["scheme", "condition", "n_keys", "seed"], dropna=False)
    return [
        Run(str(scheme), str(condition), count(n), checks.sort_values("step"))
        for (scheme, condition, n, _), checks in groups
    ]
