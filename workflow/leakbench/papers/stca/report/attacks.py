"""Every attack on one template, then on several, and on linking them."""

from collections.abc import Iterator

import pandas as pd

from leakbench.papers.stca.report.rows import (
    DATASETS,
    METRICS,
    at_main_sparsity,
    cell,
    datasets,
    enrolments,
    grid,
    records,
    single,
    strongest,
    value_of,
    where,
)
from leakbench.report import style
from leakbench.report.parts import Figure, Table

LEAKS = ("nmse", "accuracy", "accepted")


def headline_table(rows: pd.DataFrame) -> Table | None:
    """The paper's decoders beside the strongest attack, on MNIST."""
    errors, digits = (single(rows, dataset="mnist", metric=m) for m in ("nmse", "accuracy"))
    if errors.empty:
        return None
    lines = []
    for best in records(strongest(errors)):
        line = {"S_ns": best.s_ns}
        for metric, own in (("NMSE", errors), ("Digits recognised (%)", digits)):
            attacks = {"pseudo-inverse": "pseudo-inverse", "CNN": "cnn", "strongest": best.attack}
            for name, attack in attacks.items():
                for row in records(where(own, attack=attack, s_ns=best.s_ns)):
                    line[f"{metric}: {name}"] = cell(row, bounds=False)
        lines.append(line | {"Strongest attack": best.attack})
    return Table(
        "stca-headline",
        "What one STCA template of an MNIST digit gives away",
        pd.DataFrame(lines),
        f"S_x = {best.s_x} of m = {best.length}, on {best.samples} test images. The pseudo-inverse "
        "and the CNN are the paper's decoders. An NMSE of 1 is no better than having no template.",
    )


def attack_tables(rows: pd.DataFrame) -> Iterator[Table]:
    for dataset in datasets(rows):
        for metric in (*LEAKS, "inferred"):
            if (own := single(rows, dataset=dataset, metric=metric)).empty:
                continue
            own, first = own.sort_values("s_ns", kind="stable"), own.iloc[0]
            labels = {"Attack": own["attack"], "Parameters": own["threat"].str.split().str[0]}
            note = f"S_x = {first.s_x}, m = {first.length}, {first.samples} sources; 95% intervals."
            control = value_of(rows, dataset=dataset, attack="control-original", metric=metric)
            if control > 0:
                note += f" The unprotected originals score {control:.1f}."
            if metric == "inferred":
                note += " The likeliest digit under the mixture prior, with no judge."
            yield Table(
                f"stca-{dataset}-{metric}",
                f"{METRICS[metric]} from one template: {DATASETS[dataset]}",
                grid(own, labels, "S_ns: " + own["s_ns"].astype(str)),
                note,
            )


def attack_figure(rows: pd.DataFrame) -> Figure | None:
    errors = single(rows, dataset="mnist", metric="nmse")
    if errors["s_ns"].nunique() < 2:
        return None
    lines = errors.pivot_table("value", "attack", "s_ns", sort=False).dropna()
    shown = lines.index[~lines.round(2).duplicated()]
    figure, axes = style.panels(1, 2, height=3.4)
    for panel, metric in zip(axes, ("nmse", "accuracy"), strict=True):
        for index, attack in enumerate(shown):
            line = where(single(rows, dataset="mnist", metric=metric), attack=attack).sort_values(
                "s_ns"
            )
            label = style.literal(attack)
            panel.plot(line["s_ns"], line["value"], label=label, **style.series(index))
        panel.set(xlabel="Ambiguization S_ns", ylabel=METRICS[metric], ylim=(0, None))
    style.legend_below(figure, 4)
    note = "Attacks whose curves coincide with an earlier one are drawn once."
    return Figure("stca-attacks", "Attacks on one MNIST template", figure, note)


def several(rows: pd.DataFrame, dataset: str, metrics: tuple[str, ...]) -> pd.DataFrame:
    own = where(at_main_sparsity(rows), dataset=dataset, role="attack")
    own = own[own["metric"].isin(metrics) & (own["templates"] > 1)]
    order = ["s_ns", "projections", "source_noise", "metric", "templates"]
    return own.sort_values(order, ascending=[True, False, True, False, True], kind="stable")


def tables_of_several(rows: pd.DataFrame) -> Iterator[Table]:
    for dataset in datasets(rows):
        if len(own := several(rows, dataset, LEAKS)):
            headings = own["metric"].map(METRICS) + own["templates"].map(": {} templates".format)
            yield Table(
                f"stca-{dataset}-reenrolment",
                f"Several templates of one source: {DATASETS[dataset]}",
                grid(own, enrolments(own) | {"Attack": own["attack"]}, headings, bounds=False),
                f"{own['samples'].iloc[0]} sources. Each template has fresh noise. A noisy source "
                "differs at each enrolment, by the stated share of the data's variance.",
            )
        if len(own := several(rows, dataset, ("link_eer", "link_d_sys"))):
            headings = own["metric"].map(METRICS) + ": " + own["attack"]
            yield Table(
                f"stca-{dataset}-links",
                f"Linking templates across two databases: {DATASETS[dataset]}",
                grid(own, enrolments(own), headings, bounds=False),
                f"Each of {own['samples'].iloc[0]} sources has a template in both. Each template "
                "is reconstructed alone, and all pairs are scored by cosine. With the "
                "pseudo-inverse that amounts to comparing the templates directly. Unlinkable "
                "templates would have an EER of 50 and a D_sys of 0.",
            )
