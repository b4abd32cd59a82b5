"""Privacy against utility: speaker templates, and the decoy defence."""

from collections.abc import Iterator

import pandas as pd

from leakbench.papers.stca.report.rows import (
    DATASETS,
    LEAK,
    METRICS,
    at_main_sparsity,
    cell,
    datasets,
    grid,
    records,
    strongest,
    where,
)
from leakbench.report import style
from leakbench.report.parts import Figure, Table

SCHEMES = {"stca": "STCA", "centred": "STCA, centred", "decoys": "Decoys"}


def leak_and_cost(rows: pd.DataFrame, dataset: str) -> Iterator[tuple[pd.Series, pd.DataFrame]]:
    """For each scheme and S_ns: the strongest attack's row, and the authorised user's rows."""
    own = where(rows, dataset=dataset, templates=1)
    leaks = strongest(where(own, role="attack", metric=LEAK[dataset]), ["scheme", "s_ns"])
    for scheme in SCHEMES:
        for _, leak in where(leaks, scheme=scheme).iterrows():
            if len(cost := where(own, attack="authorised", scheme=scheme, s_ns=leak.s_ns)):
                yield leak, cost.set_index("metric", drop=False)


def _summary(rows: pd.DataFrame, dataset: str) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Scheme": SCHEMES[leak.scheme],
            "S_ns": str(leak.s_ns),
            **{f"Authorised: {METRICS[row.metric]}": cell(row) for row in records(cost)},
            f"Attacker: {METRICS[leak.metric]}": cell(leak),
            "Attacker: strongest": leak.attack,
        }
        for leak, cost in leak_and_cost(rows, dataset)
    )


def speaker_table(rows: pd.DataFrame) -> Table | None:
    if (frame := _summary(at_main_sparsity(rows), "speakers")).empty:
        return None
    sides = {"accepted": "Attacker", "eer": "Authorised", "rank1": "Authorised"}
    plain = [
        row
        for row in records(where(rows, dataset="speakers", role="control"))
        if row.metric in sides
    ]
    control = {f"{sides[row.metric]}: {METRICS[row.metric]}": cell(row) for row in plain}
    frame = pd.concat([frame, pd.DataFrame([{"Scheme": "Unprotected (control)"} | control])])
    frame["Attacker: identified by the matcher (%)"] = frame["Authorised: Rank-1 (%)"]
    return Table(
        "stca-speakers",
        "Speaker embeddings as templates",
        frame,
        "The authorised system matches a new recording against the sum of a speaker's enrolment "
        "templates. The attacker reconstructs one template and presents it to the unprotected "
        "verifier, enrolled from other recordings and set to 1% false accepts. Few accepted does "
        "not mean that the speaker is hidden: matching needs no secret, so whoever has the "
        "projection and one more recording identifies speakers as well as the authorised system "
        "does. Intervals resample speakers.",
    )


def defence_tables(defences: pd.DataFrame) -> Iterator[Table]:
    for dataset in datasets(defences):
        yield Table(
            f"stca-{dataset}-defence",
            f"The decoy defence: {DATASETS[dataset]}",
            _summary(defences, dataset),
            "Decoys replace the random signs with the codes of other samples. They need centred "
            "data, so centring alone is shown too. Each attack is retrained for each scheme.",
        )
        own = where(defences, dataset=dataset, role="attack")
        own = own[own["metric"].str.removeprefix("shortlist_").isin(list(METRICS))]
        own = own.sort_values(["scheme", "s_ns"], key=_scheme_order, kind="stable")
        shortlist = own["metric"].str.startswith("shortlist_").map({True: ", shortlist", False: ""})
        held = [
            ""
            if row.templates == 1
            else f", {row.templates} templates" + (" of a noisy source" if row.source_noise else "")
            for row in records(own)
        ]
        labels = {"Scheme": own["scheme"].map(SCHEMES), "Attack": own["attack"] + shortlist + held}
        metrics = own["metric"].str.removeprefix("shortlist_").map(METRICS)
        yield Table(
            f"stca-{dataset}-defence-attacks",
            f"Each attack on the defence: {DATASETS[dataset]}",
            grid(own, labels, "S_ns = " + own["s_ns"].astype(str) + ": " + metrics, bounds=False),
            "The separator lists a candidate for the source and for each decoy. Its own row "
            "judges the first. The shortlist row judges the one nearest to the source, which the "
            "attacker could tell only with outside knowledge.",
        )


def _scheme_order(column: pd.Series) -> pd.Series:
    return column.map(list(SCHEMES).index) if column.name == "scheme" else column


def privacy_utility_figure(rows: pd.DataFrame, defences: pd.DataFrame) -> Figure | None:
    both = pd.concat([at_main_sparsity(rows), defences[defences["scheme"] != "stca"]])
    points = {name: list(leak_and_cost(both, name)) for name in ("mnist", "speakers")}
    if not (points := {name: found for name, found in points.items() if found}):
        return None
    figure, axes = style.panels(1, len(points), height=3.5)
    for panel, (dataset, found) in zip(axes, points.items(), strict=True):
        for index, (scheme, label) in enumerate(SCHEMES.items()):
            line = [
                (c.value["eer"], leak.value, leak.s_ns)
                for leak, c in found
                if leak.scheme == scheme
            ]
            if line:
                panel.plot(*list(zip(*line, strict=True))[:2], label=label, **style.series(index))
            for cost, leak, s_ns in line[:1] + line[1:][-1:]:
                offset = (4, 4) if index == 0 else (4, -10)
                colour = style.series(index)["color"]
                panel.annotate(
                    s_ns, (cost, leak), offset, textcoords="offset points", size=7, c=colour
                )
        panel.set(title=DATASETS[dataset], ylim=(0, 108), xlabel="Authorised user's EER (%)")
        panel.set_ylabel(f"Attacker: {METRICS[LEAK[dataset]].lower()}")
        panel.margins(x=0.1)
    style.legend_below(figure)
    return Figure(
        "stca-privacy-utility",
        "Privacy against utility",
        figure,
        "Each point is the strongest attack on one template. A line's ends bear their S_ns. "
        "Lower left is better.",
    )
