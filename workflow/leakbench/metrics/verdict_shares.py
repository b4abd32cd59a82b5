"""Measurements on one scale: 0% is chance, and 100% is the unprotected figure."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

if TYPE_CHECKING:
    import pandas as pd

LEAKS, BROKEN, USABLE = 20, 90, 50  # a WER of 80% or an EER of 40% is a leak of about 20%
FEWEST_SUBJECTS, ENOUGH_SUBJECTS = 5, 20
FALSE_ALARMS = 0.025  # half of one in twenty, since bootstrap intervals run narrow in their tails
SAMPLES = ("recording", "vector")
CAME_BACK = {"exact": 50, "snr": 20}
_ERRORS, _HITS = re.compile("wer|eer|nmse"), re.compile("accuracy|accepted|top1|singling")

Row = Mapping[str, Any]
_TEXT = ("kind", "dataset", "scheme", "setting", "key_scope", "role", "threat", "attack", "secret")
_DEFAULTS = dict.fromkeys((*_TEXT, "metric", "model", "flag", "remedy"), "") | {
    **dict.fromkeys(("value", "low", "high", "chance", "subjects"), math.nan),
    "held": 1,
    "trained": False,
}


@dataclass(frozen=True, eq=False)
class Share:
    """The percentage of the unprotected advantage that one row keeps, with its 95% interval."""

    row: Row
    plain: float
    percent: float
    low: float
    high: float
    looks: int = 1  # how many rows the strongest was picked from

    @property
    def secret(self) -> str:
        return self.row["secret"]

    @property
    def shown(self) -> float:
        return min(max(self.percent, 0.0), 100.0)

    @property
    def came_back(self) -> bool:
        limit = CAME_BACK.get(self.row["metric"], math.inf)
        return self.secret in SAMPLES and self.row["value"] >= limit

    @property
    def has_evidence(self) -> bool:
        return not (self.row["subjects"] < FEWEST_SUBJECTS or math.isnan(self.row["low"]))

    @property
    def widened(self) -> tuple[float, float]:
        """Bounds that hold for all the looks at once, by Bonferroni's and Student's corrections.

        Resampling gives no width where every subject agrees, so each side is at least one
        subject's worth.
        """
        from scipy.special import ndtri, stdtrit

        if not self.has_evidence:
            return -math.inf, math.inf
        n = ENOUGH_SUBJECTS if math.isnan(self.row["subjects"]) else self.row["subjects"]
        factor = stdtrit(n - 1, FALSE_ALARMS / self.looks) / ndtri(0.025) * math.sqrt(n / (n - 1))
        below, above = (
            max(s, 100 / n) for s in (self.percent - self.low, self.high - self.percent)
        )
        return self.percent - factor * below, self.percent + factor * above

    @property
    def leaks(self) -> bool:
        return self.came_back or (self.percent >= LEAKS and self.widened[0] > 0)

    @property
    def breaks(self) -> bool:
        return self.percent >= BROKEN and self.leaks

    def straddles(self, limit: float) -> bool:
        return self.low < limit <= self.high

    def among(self, looks: int) -> Self:
        return replace(self, looks=looks)


def complete(table: "pd.DataFrame") -> list[Row]:
    """The rows that have a value, with every column that the rule reads and their `line`."""
    columns = table.reindex(columns=list(_DEFAULTS)).astype(object)
    return [
        {name: _DEFAULTS[name] if cell is None else cell for name, cell in row.items()}
        | {"line": line}
        for line, row in enumerate(columns.where(columns.notna(), None).to_dict("records"))
        if row["value"] is not None
    ]


def shares(rows: Sequence[Row]) -> list[Share]:
    """A measure that does not beat chance on unprotected data shows nothing, and is left out."""
    controls: dict[tuple[str, str, str], list[Row]] = {}
    for row in rows:
        if (row["scheme"], row["attack"]) == ("none", "plain"):
            controls.setdefault((row["kind"], row["dataset"], row["metric"]), []).append(row)
    found = []
    for row in (row for row in rows if row["secret"] and row["scheme"] != "none"):
        if row["secret"] in SAMPLES and row["metric"] in CAME_BACK:
            found += _recovered(row)
        elif plain := _plain(row, controls):
            found.append(_share(row, row["chance"], plain["value"]))
    return found


def _recovered(row: Row) -> list[Share]:
    if row["value"] >= CAME_BACK[row["metric"]]:
        return [Share(row, math.nan, 100, 100, 100)]
    return [_share(row, 0, 100)] if row["metric"] == "exact" else []


def _plain(row: Row, controls: Mapping[tuple[str, str, str], list[Row]]) -> Row | None:
    """The best unprotected figure, from as many samples as the attacker holds if there is one."""
    names = row["metric"], row["metric"].removesuffix("_listener")
    own = next(filter(None, (controls.get((row["kind"], row["dataset"], n)) for n in names)), [])
    chance = row["chance"]
    own = [control for control in own if _beats(control, chance)]
    return max(
        own, key=lambda c: (c["held"] == row["held"], abs(c["value"] - chance)), default=None
    )


def _beats(control: Row, chance: float) -> bool:
    """A recogniser of another language gets a WER above 100%, which is no advantage."""
    words = control["metric"].split("_")
    lower, higher = (any(map(kind.fullmatch, words)) for kind in (_ERRORS, _HITS))
    is_better = (control["value"] < chance and not higher) or (
        control["value"] > chance and not lower
    )
    return is_better and not control["low"] <= chance <= control["high"]


def _share(row: Row, chance: float, plain: float) -> Share:
    bounds = (row["value"] if math.isnan(row[side]) else row[side] for side in ("low", "high"))
    percent, *ends = (100 * (chance - x) / (chance - plain) for x in (row["value"], *bounds))
    return Share(row, plain, percent, min(ends), max(ends))


def grouped(found: Iterable[Share], *columns: str) -> list[list[Share]]:
    groups: dict[tuple[Any, ...], list[Share]] = {}
    for share in found:
        groups.setdefault(tuple(share.row[column] for column in columns), []).append(share)
    return list(groups.values())
