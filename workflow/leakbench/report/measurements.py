"""Tables of any study's measurements. A table with nothing to show is None."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from leakbench.metrics.verdict_flags import NOTHING_LEARNT
from leakbench.metrics.verdict_shares import SAMPLES, Row, complete, shares
from leakbench.metrics.verdict_words import THREATS, capital, threat_order
from leakbench.report.labels import attack_order, condition_label, metric_label, setting_label
from leakbench.report.numbers import interval
from leakbench.report.parts import Section, Table, section
from leakbench.study.results import COLUMNS

LABELS = ["dataset", "scheme", "setting", "role", "attack", "model", "key_scope", "held", "seed"]
FAILED_MARK = "†"
MAIN = ["wer", "wer_listener", "eer", "exact", "snr"]
# Each further table's name, its title, the pattern of its metrics, and its note.
DETAILS = {
    "groups": (
        "EER by group, and how well labels are inferred",
        r"eer_.*|.*_accuracy",
        "Accuracies are balanced: guessing between two classes gives 50%.",
    ),
    "verification": (
        "Other verification metrics",
        r"top1|singling_out|rocch_eer|min_dcf|(min_)?cllr|linkability",
        "With no leak, minDCF and minCllr are 1 and linkability is 0. Cllr also reflects that the "
        "scores are not calibrated.",
    ),
    "other": ("Other measurements", r".*", ""),
}


def cell(row: Row, bounds: bool = True) -> str:
    decimals = 1 if re.search("wer|eer", row["metric"]) else None
    text = interval(row["value"], row["low"] if bounds else None, row["high"], decimals)
    return f"{text} {FAILED_MARK}" if NOTHING_LEARNT & set(row["flag"].split(";")) else text


def pivot(
    name: str,
    title: str,
    cells: Iterable[tuple[Mapping[str, Any], str, str]],
    note: str = "",
    always: Sequence[str] = ("Condition",),
) -> Table | None:
    """Each cell comes with its line's labels and its heading. The first for a place is kept.

    The labels that are the same on every line are dropped, unless they are in `always`.
    """
    lines: dict[tuple[Any, ...], dict[str, Any]] = {}
    for labels, heading, text in cells:
        lines.setdefault(tuple(labels.values()), dict(labels)).setdefault(heading, text)
    if not lines:
        return None
    frame, names = pd.DataFrame(lines.values()), list(labels)
    frame = frame.drop(columns=[n for n in names if n not in always and frame[n].nunique() < 2])
    group = [heading.rpartition(": ")[0] or heading for heading in frame]
    frame = frame.iloc[:, sorted(range(len(group)), key=lambda i: group.index(group[i]))]
    texts = frame.to_csv()
    note += " Brackets give 95% intervals from resampling subjects." * (" [" in texts)
    note += f" {FAILED_MARK} The attacker learnt nothing." * (FAILED_MARK in texts)
    return Table(name, title, frame, note.strip())


def by_condition(
    name: str, title: str, rows: pd.DataFrame, study: Mapping[str, Any], note: str = ""
) -> Table | None:
    """A line for each condition, and a column for each metric."""
    rows = rows.dropna(subset="value")
    keys = [*LABELS, "threat", "metric"]
    extra: list[str] = []
    for column in rows.columns.difference(list(COLUMNS), sort=False):
        if rows.duplicated([*keys, *extra, column]).sum() < rows.duplicated([*keys, *extra]).sum():
            extra.append(column)
    if len(named := set(rows.model) - {"", "fusion"}) <= 1:
        rows = rows.assign(model="")
    # Where few metrics rest on the model, each model gets a column, and otherwise a line.
    by_model = rows.groupby("metric").model.nunique().loc[lambda count: count > 1]
    across = len(by_model) == 1 and len(named) <= 4
    places = {
        c: {v: i for i, v in enumerate(rows[c].unique())} for c in ("dataset", "scheme", "setting")
    }

    def order(row: Row) -> tuple[int, ...]:
        data, *setting = (places[column][row[column]] for column in places)
        return data, row["scheme"] != "none", *setting, attack_order(row["attack"])

    def placed(row: Row) -> tuple[dict[str, Any], str, str]:
        labels = {"Data": row["dataset"], "Scheme": setting_label(row)}
        labels |= {column: "" if pd.isna(row[column]) else row[column] for column in extra}
        labels |= {"Model": "" if across else row["model"]}
        labels |= {"Threat": row["threat"] if row["kind"] == "templates" else ""}
        model = f": {row['model']}" if across and row["metric"] in by_model else ""
        heading = metric_label(row["metric"], study) + model
        return labels | {"Condition": condition_label(row)}, heading, cell(row)

    return pivot(name, title, map(placed, sorted(rows.to_dict("records"), key=order)), note)


def headline_table(kind: str, rows: pd.DataFrame, study: Mapping[str, Any]) -> Table | None:
    hidden = {secret for own in study.get("schemes", {}).values() for secret in own["hides"]}
    attacks = [
        share
        for share in shares(complete(rows))
        if share.row["role"] == "attack"
        and (share.row["metric"] in MAIN[:3] or (kind != "speech" and share.secret in hidden))
        and not (share.secret in SAMPLES and pd.isna(share.plain))
    ]
    attacks.sort(key=lambda s: (s.secret != "words", threat_order(s.row["threat"]), -s.percent))
    # Lines and headings stand in the order of their first cell, so the controls go first.
    ranks = {
        key: rank
        for rank, key in enumerate(dict.fromkeys(zip(rows.scheme, rows.setting, strict=True)))
    }
    by_line = sorted(attacks, key=lambda share: ranks[share.row["scheme"], share.row["setting"]])
    controls = [
        {**s.row, "scheme": "None (control)", "setting": "", "value": s.plain, "flag": ""}
        for s in attacks
    ]
    cells = [
        (
            {"Data": row["dataset"], "Scheme": setting_label(row)},
            f"{metric_label(row['metric'].removesuffix('_listener'), study)}: {row['threat']}",
            cell(row, False),
        )
        for row in [*controls, *(share.row for share in by_line)]
    ]
    note = (
        "The nearer to the control, the more comes through: a leak if the scheme should hide it. "
        "Each cell is the worst case over that threat model's attacks, models, seeds and keys."
    )
    return pivot(
        f"{kind}-headline", "The strongest attack under each threat model", cells, note, ["Scheme"]
    )


def _slug(scheme: str, schemes: Sequence[str]) -> str:
    """A file name: the scheme's own where that is safe, and otherwise its place in the list."""
    safe = re.fullmatch("[a-z][a-z0-9_-]{0,40}", scheme)
    return scheme if safe else str(schemes.index(scheme) + 1)


def sections(kind: str, rows: pd.DataFrame, study: Mapping[str, Any]) -> Iterator[Section | None]:
    plain, control = rows.scheme == "none", rows.role == "positive-control"
    served = rows.role == "authorised"
    main = rows.metric.isin(MAIN) if kind == "speech" else rows.secret != ""
    schemes = list(rows.scheme[~plain & ~control].unique())

    def beside_plain(name: str, title: str, own: pd.Series) -> Table | None:
        measured = rows.metric.isin(rows.metric[own]) & rows.dataset.isin(rows.dataset[own])
        return by_condition(f"{kind}-{name}", title, rows[own | (plain & measured)], study)

    attacked = main & ~served & ~control
    threats = sorted(set(rows.threat) & set(THREATS), key=threat_order)
    yield section(
        f"{capital(kind)}: attacks and costs",
        " ".join(f"{capital(threat)}: {THREATS[threat]}." for threat in threats)
        + "\n\nEER is how often a matcher errs on whether two samples are of one person: 50% is "
        "guessing."
        + " WER is the share of words that a recogniser gets wrong."
        * (kind == "speech"),
        headline_table(kind, rows, study),
        beside_plain("utility", "What the authorised user gets", served & (rows.secret != "")),
        *(
            beside_plain(
                f"scheme-{_slug(s, schemes)}", f"Attacks on {s}", attacked & (rows.scheme == s)
            )
            for s in schemes
        ),
        beside_plain("positive-control", "The same attackers on a weak scheme", control & main),
        summary=[f"{kind}-headline"],
    )
    tables, left = [], ~main & ~control
    for name, (title, pattern, note) in DETAILS.items():
        own = left & rows.metric.str.fullmatch(pattern)
        tables.append(by_condition(f"{kind}-{name}", title, rows[own], study, note))
        left &= ~own
    yield section(f"{capital(kind)}: further measurements", "", *tables)
