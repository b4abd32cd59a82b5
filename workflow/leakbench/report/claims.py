"""A paper's claims as a table, each with its outcome."""

from collections.abc import Iterable, Sequence

import pandas as pd

from leakbench.report.parts import Table

Outcome = tuple[str, str]  # the word, and the numbers that decide it
Claim = tuple[str, str, str, str]  # in words, its outcome, and the rule
NOT_RUN = ("not run", "")


def outcome(cases: Iterable[bool | None]) -> str:
    """A claim holds in a case, or fails, or the measurement cannot tell: None."""
    holds = list(cases)
    if any(holds):
        return "reproduced" if all(holds) else "partly"
    return "inconclusive" if all(case is None for case in holds) else "not reproduced"


def claims_table(name: str, claims: Sequence[Claim], note: str) -> Table:
    frame = pd.DataFrame(claims, columns=["Claim", "Outcome", "Deciding numbers", "Rule"])
    note = f"The paper states these in words, so the rules are ours. {note}"
    return Table(name, "The paper's claims", frame, note)
