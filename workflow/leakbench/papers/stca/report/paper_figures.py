"""The paper's Figure 2, rate against distortion, and Figure 3, example digits."""

from collections.abc import Mapping
from string import ascii_lowercase

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from leakbench.papers.stca.report.rows import (
    DATASETS,
    PAPER_DECODERS,
    datasets,
    records,
    single,
    strongest,
    value_of,
    where,
)
from leakbench.report import style
from leakbench.report.parts import Figure
from leakbench.templates.theory import rate, shannon_bound


def with_rates(rows: pd.DataFrame) -> pd.DataFrame:
    """Add the clean code's rate, in bits per component of the source."""
    rates = [rate(row.s_x, row.length) * row.length / row.dimension for row in records(rows)]
    return rows.assign(rate=rates).sort_values("rate", kind="stable")


def _curves(
    axes: Axes, groups: Mapping[str, pd.DataFrame], seen: dict[str, int], prefix: str = ""
) -> None:
    """A colour and marker for each label, kept in `seen`. The CNN is dashed and hollow."""
    for label, rows in groups.items():
        index = seen.setdefault(label, len(seen))
        for attack, name in PAPER_DECODERS.items():
            if len(line := where(rows, attack=prefix + attack)):
                look = style.series(index)
                look.update(linestyle="-")
                if attack == "cnn":
                    look.update(linestyle="--", markerfacecolor="white")
                axes.plot(line["rate"], line["value"], label=f"{name}{label}", **look)


def _authorised(axes: Axes, rows: pd.DataFrame, seen: dict[str, int]) -> None:
    purified = rows[rows["s_y"] > 0]
    # Ranks, not ratios, because S_y is capped at m.
    ranks = purified.groupby("s_x")["s_y"].rank(method="dense")
    groups = {
        f", S_y = {(group['s_y'] / group['s_x']).max():.2g} S_x": group
        for _, group in purified.groupby(ranks)
    }
    _curves(axes, groups, seen, "authorised-")
    axes.axhline(value_of(rows, attack="control-probe"), color="k", ls=":", label="Probe alone")
    fused = where(rows, attack="authorised-fusion", s_ns=purified["s_ns"].max())
    axes.plot(fused["rate"], fused["value"], "k*-", lw=0.8, label="Probe fused with template")


def figure_2(rows: pd.DataFrame) -> Figure | None:
    rows = with_rates(where(rows, metric="nmse", templates=1))
    shown = [name for name in datasets(rows[rows["s_y"] > 0]) if name != "speakers"]
    if not shown:
        return None
    figure, axes = style.panels(3, len(shown), height=8, width=8.6, sharex=True)
    titles = ("clean codes", "attacker", "authorised user")
    seen: list[dict[str, int]] = [{}, {}, {}]
    for column, dataset in enumerate(shown):
        own, panels = where(rows, dataset=dataset), axes[column :: len(shown)]
        swept = own[own["attack"].isin(list(PAPER_DECODERS))]
        swept = swept[swept.groupby("s_ns")["s_x"].transform("nunique") == swept["s_x"].nunique()]
        _curves(panels[0], {"": where(swept, s_ns=0)}, seen[0])
        noisy = swept[swept["s_ns"] > 0].groupby("s_ns")
        _curves(panels[1], {f", S_ns = {s_ns}": group for s_ns, group in noisy}, seen[1])
        _authorised(panels[2], own, seen[2])
        bits = np.linspace(0, own["rate"].max(), 100)
        for place, (panel, title) in enumerate(zip(panels, titles, strict=True)):
            panel.plot(bits, shannon_bound(bits), label="Shannon (Gaussian)", **style.REFERENCE)
            letter = ascii_lowercase[place * len(shown) + column]
            panel.set(title=f"({letter}) {DATASETS[dataset]}: {title}", ylim=(0, None))
        panels[2].set_xlabel("Rate (bits per component)")
    for line in axes.reshape(3, -1):
        line[0].set_ylabel("NMSE")
        entries = {curve.get_label(): curve for panel in line for curve in panel.get_lines()}
        line[-1].legend(
            handles=entries.values(), loc="upper left", bbox_to_anchor=(1, 1), fontsize=7
        )
    return Figure(
        "stca-figure-2",
        "Figure 2: distortion against rate",
        figure,
        "The rate is that of the clean code, and grows with S_x. The authorised user keeps the "
        f"entries of a template with S_ns = {rows[rows['s_y'] > 0]['s_ns'].max()} that lie on the "
        "S_y largest of a noisy probe's. Shannon's curve bounds only decoders of Gaussian data "
        "that have no probe. The paper prints no values to compare with.",
    )


def figure_3(examples: Mapping[str, np.ndarray], rows: pd.DataFrame) -> Figure | None:
    best = strongest(single(rows, dataset="mnist", metric="nmse"))
    if not (blocks := records(best[best["s_ns"] > 0])):
        return None
    figure, axes = style.panels(1, len(blocks), height=4.6)
    for letter, panel, row in zip(ascii_lowercase, axes, blocks, strict=False):
        columns = {"Original": examples["original"]}
        for attack in dict.fromkeys(["cnn", "pseudo-inverse", row.attack]):
            if (key := f"{row.s_ns} {attack}") in examples:
                columns[PAPER_DECODERS.get(attack, style.literal(attack))] = examples[key]
        count, (height, width) = min(map(len, columns.values())), examples["original"].shape[1:]
        if "Pseudo-inverse" in columns:
            faint = columns["Pseudo-inverse"]
            columns["Pseudo-inverse"] = faint / faint.max(axis=(1, 2), keepdims=True)
        strips = [column.reshape(-1, width)[: count * height] for column in columns.values()]
        panel.imshow(np.hstack(strips), vmin=0, vmax=1)
        panel.set_xticks(width * (np.arange(len(columns)) + 0.5), list(columns), rotation=90)
        panel.set(yticks=[], title=f"({letter}) S_ns = {row.s_ns}")
        panel.grid(False)
    return Figure(
        "stca-figure-3",
        "Figure 3: reconstructed digits",
        figure,
        f"The first test images drawn, not a selection, at S_x = {blocks[0].s_x}. The paper shows "
        "its two decoders at S_ns = 25 and 100. The strongest attack here is added beside them. "
        "The pseudo-inverse's images are brightened to full scale.",
    )
