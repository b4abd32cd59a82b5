"""What the template results come to, in words."""

from collections.abc import Iterator

import pandas as pd

from leakbench.report.parts import Level, Verdict
from leakbench.report.templates.attacks import several
from leakbench.report.templates.flags import defence_flags, scheme_flags
from leakbench.report.templates.rows import (
    DATASETS,
    at_main_sparsity,
    cell,
    datasets,
    single,
    strongest,
    value_of,
    where,
)
from leakbench.report.templates.trade_off import LEAK, leak_and_cost

USUAL_NOISE = 100  # the paper's larger S_ns; findings use the measured level nearest to it


def _usual(rows: pd.DataFrame) -> pd.DataFrame:
    return where(rows, s_ns=min(rows["s_ns"], key=lambda s_ns: abs(s_ns - USUAL_NOISE), default=0))


def _phrase(row: pd.Series) -> str:
    wording = {
        "nmse": "an NMSE of {}",
        "accuracy": "{}% of digits recognised",
        "accepted": "{}% of reconstructions accepted as the speaker",
    }
    return wording[row.metric.removeprefix("shortlist_")].format(cell(row, bounds=False))


def _level(row: pd.Series) -> Level:
    """Broken if most sources are recognised, and leaking if the interval excludes chance."""
    if row.metric == "nmse":
        return "broken" if row.value < 0.5 else "leaks" if row.high < 1 else "undecided"
    chance = 100 / 9 if row.metric == "accuracy" else 1  # the commonest digit is one in nine
    return "broken" if row.value > 50 else "leaks" if row.low > chance else "undecided"


def _findings(rows: pd.DataFrame, dataset: str) -> Iterator[str]:
    name, leaks = DATASETS[dataset], _usual(single(rows, dataset, LEAK[dataset]))
    for _, row in strongest(leaks, "threat").iterrows():
        yield (
            f"{name[0].upper()}{name[1:]}, {row.threat}: at S_ns = {row.s_ns} the strongest "
            f"attack, {row.attack}, gets {_phrase(row)}."
        )
    if dataset == "gaussian":
        return
    own = _usual(where(at_main_sparsity(rows), dataset=dataset, attack="authorised"))
    if len(own):
        plain = value_of(rows, dataset=dataset, attack="control-original", metric="eer")
        yield (
            f"Authorised user, {name}: the EER at S_ns = {own['s_ns'].iloc[0]} is "
            f"{value_of(own, metric='eer'):.2f}%"
            + (f", against {plain:.2f}% unprotected." if pd.notna(plain) else ".")
        )
    if len(repeated := several(rows, dataset, (LEAK[dataset],))):
        row = strongest(repeated).iloc[-1]
        held = f"{row.templates} templates at S_ns = {row.s_ns}"
        yield f"Re-enrolment, {name}: {held} give {_phrase(row)} in the attacker's best case."
    if len(links := where(several(rows, dataset, ("link_eer",)), projections="different")):
        row = strongest(_usual(links)).iloc[0]
        yield (
            f"Linkability, {name}: under different projections, templates at S_ns = {row.s_ns} "
            f"are linked with an EER of {row.value:.2f}%."
        )


def _telling(rows: pd.DataFrame) -> str:
    """The data set that a headline speaks of."""
    return min(datasets(rows), key=["mnist", "speakers", "gaussian"].index)


def scheme_verdict(rows: pd.DataFrame, curves: pd.DataFrame) -> Verdict:
    dataset = _telling(rows)
    best = strongest(single(rows, dataset, LEAK[dataset]))
    usual, most = _usual(best).iloc[0], best.iloc[-1]
    headline = f"On {DATASETS[dataset]}, one template at S_ns = {usual.s_ns} gives {_phrase(usual)}"
    if most.s_ns != usual.s_ns:
        headline += f", and at S_ns = {most.s_ns} it gives {_phrase(most)}"
    findings = [finding for name in datasets(rows) for finding in _findings(rows, name)]
    flags = list(scheme_flags(rows, curves))
    return Verdict("STCA templates", f"{headline}.", findings, flags, _level(usual))


def _defence_findings(own: pd.DataFrame, dataset: str) -> Iterator[str]:
    name, found = (
        DATASETS[dataset],
        {leak.scheme: (leak, c) for leak, c in leak_and_cost(own, dataset)},
    )
    if {"stca", "decoys"} <= set(found):
        (before, old), (after, new) = found["stca"], found["decoys"]
        unit = "" if before.metric == "nmse" else "%"
        yield (
            f"One template, {name}: at S_ns = {after.s_ns} the strongest attack gets "
            f"{_phrase(after)}, against {cell(before, False)}{unit} with random signs. "
            f"The authorised EER goes from {old.value['eer']:.2f}% to {new.value['eer']:.2f}%."
        )
    for _, row in strongest(where(own, metric=f"shortlist_{LEAK[dataset]}")).iterrows():
        size = value_of(own, attack=row.attack, metric="shortlist_size")
        yield f"Separating them, {name}: the nearest of {size:.0f} candidates gives {_phrase(row)}."
    for _, row in strongest(where(own, metric=LEAK[dataset], templates=2)).iterrows():
        yield f"A second template, {name}: with other decoys, the two give {_phrase(row)}."


def defence_verdicts(rows: pd.DataFrame, defences: pd.DataFrame) -> Iterator[Verdict]:
    if (attacked := where(defences, scheme="decoys", role="attack", templates=1)).empty:
        return
    dataset = _telling(attacked)
    row = strongest(_usual(where(attacked, dataset=dataset, metric=LEAK[dataset]))).iloc[0]
    findings = [
        finding
        for name in datasets(attacked)
        for finding in _defence_findings(_usual(where(defences, dataset=name)), name)
    ]
    yield Verdict(
        "STCA templates with decoys",
        f"On {DATASETS[dataset]}, one template at S_ns = {row.s_ns} gives {_phrase(row)}.",
        findings,
        list(defence_flags(rows, defences)),
        _level(row),
    )
