"""What stands beside the verdicts: the plot of leak against utility, the findings and the data."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from leakbench.metrics.verdict import TITLES, Verdict
from leakbench.metrics.verdict_shares import BROKEN, CAME_BACK, LEAKS, USABLE, Share, grouped
from leakbench.metrics.verdict_words import at, capital, listed, threat_order
from leakbench.report import style
from leakbench.report.labels import condition_label, metric_label, setting_label
from leakbench.report.measurements import cell
from leakbench.report.numbers import interval
from leakbench.report.parts import Figure, Table

UNMEASURED = -14  # where a setting with no measured utility is drawn
APART = 3  # points of leak that the eye can tell apart
ZONES = (  # label, colour, utility from and to, leak from and to
    (TITLES["broken"], "#f6dde2", -25, 106, BROKEN, 112),
    (TITLES["leaks"], "#fbeedd", -25, 106, LEAKS, BROKEN),
    (TITLES["unusable"], "#ececf1", -5, USABLE, -6, LEAKS),
    ("The goal", "#dff0e7", USABLE, 106, -6, LEAKS),
)
UNITS = (  # of corpus.json's counts: the data, its trials, the training data, dropped trials
    {f"{unit}s": unit for unit in ("speaker", "subject", "utterance", "sample", "minute")}
    | {"dimension": "dimension"},
    {"target_trials": "target trial", "nontarget_trials": "non-target trial"},
    {f"training_{unit}s": f"other {unit}" for unit in ("speaker", "subject")}
    | {"training_minutes": "minute"},
    {"dropped_trials": "trial"},
)


def _label(verdict: Verdict) -> str:
    return setting_label({"scheme": verdict.scheme, "setting": verdict.setting})


def leak_utility_figure(verdicts: Sequence[Verdict]) -> Figure:
    """Settings are named in the legend, since many may lie on one spot."""
    figure, (axes,) = style.panels(height=3.2, width=4.2)
    for label, colour, left, right, bottom, top in ZONES:
        axes.fill_between([left, right], bottom, top, color=colour, linewidth=0)
        place = (max(left, 0) + 2, top - 2)
        axes.annotate(label, place, va="top", color="#555555", style="italic", fontsize=8.5)
    said: list[str] = []
    edge, dotted = -4.0, ""
    for index, scheme in enumerate(verdicts):
        for own in (own for own in scheme.settings if own.attacks):
            worst, x = own.attacks[0], UNMEASURED if own.utility is None else own.utility
            look = {
                "color": style.series(index)["color"],
                "marker": style.series(len(said))["marker"],
            }
            axes.vlines(x, max(worst.low, 0), min(max(worst.high, 0), 100), look["color"], lw=0.8)
            # A low leak from weak attackers must not pass for having reached the goal.
            label = style.literal(_label(own) + " (no verdict)" * (own.verdict == "undecided"), 25)
            axes.plot(x, worst.shown, ls="", ms=8, fillstyle="none", mew=1.4, label=label, **look)
            alone = next((share for share in own.attacks if share.row["held"] == 1), worst)
            if worst.shown - alone.shown > APART:
                axes.plot([x, x], [worst.shown, alone.shown], ":", ms=4, markevery=[1], **look)
                dotted = " A dotted line leads to the leak from one sample alone."
            utility = "not measured" if own.utility is None else f"{own.utility:.0f}%"
            said.append(f"{_label(own)}: leak {worst.shown:.0f}%, utility {utility}.")
            edge = min(edge, x - 10)
    ticks = {UNMEASURED: "not\nmeasured"} | {x: str(x) for x in range(0, 101, 25)}
    axes.set_xticks(list(ticks), list(ticks.values()))
    axes.set(xlim=(edge, 106), ylim=(-6, 112), yticks=range(0, 101, 25))
    axes.set(xlabel="Utility: what its user keeps (%)", ylabel="Leak: what an attacker gets (%)")
    axes.grid(False)
    style.legend_below(figure, columns=2, handlelength=1, columnspacing=1)
    note = "100% is as if unprotected. Upright lines are 95% intervals." + dotted
    if any(own.verdict == "undecided" for scheme in verdicts for own in scheme.settings):
        note += " Where there is no verdict, the true leak may be far higher."
    return Figure("leak-utility", "Leak against utility", figure, note, " ".join(said))


def verdict_table(verdicts: Sequence[Verdict]) -> Table | None:
    def figure(found: Sequence[Share]) -> str | None:
        return interval(found[0].percent, found[0].low, found[0].high, 1) if found else None

    records = [
        {
            "Scheme": _label(own),
            "Verdict": TITLES[own.verdict],
            "Strongest attack": condition_label(own.attacks[0].row) if own.attacks else None,
            "Leak (%)": figure(own.attacks),
            "Utility (%)": figure(own.kept),
        }
        for scheme in verdicts
        for own in scheme.settings
    ]
    note = (
        "0% is chance and 100% is as if unprotected; noise can take a figure past either. "
        "Brackets give 95% intervals."
    )
    return Table("verdicts", "Every setting", pd.DataFrame(records), note) if records else None


def findings(verdict: Verdict, study: Mapping[str, Any]) -> Iterator[str]:
    """The measurements behind a verdict: each attacker's best, and what the user pays."""
    several = len({share.row["dataset"] for share in verdict.attacks}) > 1

    def figure(share: Share, value: float) -> str:
        label, text = (
            metric_label(share.row["metric"], study),
            cell({**share.row, "value": value, "flag": ""}, False),
        )
        name = "Exactly recovered" if share.row["metric"] == "exact" else label.replace(" (%)", "")
        return f"{name} {text}{'%' * ('(%)' in label)}"

    def said(share: Share, how: str = "") -> str:
        where = at([share.row["setting"]]) + f" on {share.row['dataset']}" * several
        return f"{figure(share, share.row['value'])}{how}{where}"

    def worst(found: Sequence[Share]) -> list[Share]:
        return [own[0] for own in grouped(found, "secret")]

    by_threat = {own[0].row["threat"]: own for own in grouped(verdict.attacks, "threat")}
    shown = [share for own in (*by_threat.values(), verdict.kept) for share in worst(own)]
    from_one = {s.plain for s in (*verdict.attacks, *verdict.kept) if s.row["held"] == 1}
    if controls := dict.fromkeys(
        f"{figure(s, s.plain)}{f' from {held:g} samples' * (s.plain not in from_one)}"
        f"{f' on {name}' * several} (guessing gives {s.row['chance']:.3g})"
        for s in shown
        if s.row["metric"] not in CAME_BACK
        for name, held in [(s.row["dataset"], s.row["held"])]
    ):
        yield f"With no protection: {'; '.join(controls)}."
    for threat in sorted(by_threat, key=threat_order):
        best = (said(s, f" by “{condition_label(s.row)}”") for s in worst(by_threat[threat]))
        yield f"{capital(threat or 'other')} attacker: {'; '.join(best)}."
    yield f"Authorised user: {'; '.join(map(said, worst(verdict.kept))) or 'not measured'}."


def _counts(facts: Mapping[str, Any], units: Mapping[str, str], said: str = "") -> str:
    """Write "40 speakers and 1 minute", less the numbers that were `said` already."""
    counts = {
        unit: f"{round(facts[key], 1):,.10g}" for key, unit in units.items() if facts.get(key)
    }
    news = [f"{n} {unit}{'s' * (n != '1')}" for unit, n in counts.items() if n not in said.split()]
    return listed(news or [""])


def data_sentences(corpus: Mapping[str, Any], study: Mapping[str, Any]) -> Iterator[str]:
    """One paragraph for each data set: what it is, and what the attackers trained on."""
    for name in sorted({*corpus, *study.get("data", {})}, key=lambda n: (n not in corpus, n)):
        facts, about = corpus.get(name, {}), study.get("data", {}).get(name, {}).get("about") or ""
        trials, training, dropped = (_counts(facts, units) for units in UNITS[1:])
        if facts.get("cross_fitted"):
            training = "one half of these subjects to attack the other, and then swapped"
        sentences = [
            about,
            _counts(facts, UNITS[0], about),
            trials and f"Verification uses {trials}",
            training and f"The attackers trained on {training}",
            dropped and f"{dropped} crossed the halves and had to be dropped",
            facts.get("note"),
        ]
        yield f"{name}: {' '.join(s.rstrip('.') + '.' for s in sentences if s)}"
