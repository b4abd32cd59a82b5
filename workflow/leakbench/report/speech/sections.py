"""The order of the speech half, and the prose between its parts."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from leakbench.report.numbers import listed
from leakbench.report.parts import Figure, Listening, Section, Table
from leakbench.report.results import Results
from leakbench.report.speech import figures, tables
from leakbench.report.speech.examples import examples
from leakbench.report.speech.labels import THREATS
from leakbench.report.speech.measurements import NEVER_REPEATING, ORTHOGONAL, Rows, measurements
from leakbench.report.speech.sweep import sweep_section
from leakbench.report.speech.training import Run, training_runs
from leakbench.report.speech.verdicts import verdict

SCALE_CAVEAT = (
    "Corpus, model size and training budget differ from the paper's, so only trends compare."
)
PLAIN = ["plain", "plain-xvector", "plain-statistics"]
PAPER_TABLES = {
    "speech-table-1": (
        "The encrypted model with the correct and a wrong key (the paper's Table 1)",
        [*PLAIN, "correct-key", "wrong-key"],
    ),
    "speech-table-2": (
        "The ignorant attacker (the paper's Table 2)",
        ["ignorant", "ignorant-lowpass"],
    ),
    "speech-table-3": (
        "The semi-informed attacker (the paper's Table 3)",
        ["semi-informed", NEVER_REPEATING],
    ),
}


def sections(results: Results) -> list[Section]:
    runs = training_runs(results)
    rows = measurements(results, runs)
    if not rows:
        return []
    caveat = _caveat(results.study)
    sweep = results.table("sweep.csv")
    others = [
        _section(
            "Listen",
            "One utterance, at equal playing levels. An attacker's version carries the transcript "
            "that the attacker got.",
            *examples(results),
        ),
        _paper(rows.where(scheme=["none", ORTHOGONAL]), caveat)
        if ORTHOGONAL in rows.schemes
        else None,
        _beyond_the_paper(rows.attacks(ORTHOGONAL)),
        sweep_section(sweep) if len(sweep) else None,
        _other_schemes(rows),
        _verification(results, rows),
        _section(
            "Attacker training",
            "A badly trained attacker overstates privacy. The flags under each verdict are "
            "computed from these curves.",
            figures.training_figure(runs),
            tables.seeds_table(rows),
        ),
    ]
    return [_overview(results, rows, runs, caveat), *filter(None, others)]


def _section(title: str, intro: str, *parts: Table | Figure | Listening | None) -> Section | None:
    return Section(title, intro, present) if (present := list(filter(None, parts))) else None


def _caveat(study: Mapping[str, Any]) -> str:
    """What a reader must know before comparing with the paper, wherever a table travels."""
    attacker = (study.get("config", {}).get("speech") or {}).get("semi_informed") or {}
    aligns = attacker.get("align") and attacker.get("recipe") == "matching"
    aligned = "Unlike the paper's, our semi-informed attacker first aligns the classes of blocks."
    return " ".join([SCALE_CAVEAT] * (not study.get("paper_scale")) + [aligned] * bool(aligns))


def _overview(results: Results, rows: Rows, runs: Sequence[Run], caveat: str) -> Section:
    threats = [THREATS[threat] for threat in rows.threats if threat in THREATS]
    paragraphs = [
        _corpus(results.record("corpus.json")),
        " ".join(f"{name}: {attacker}." for name, attacker in threats),
    ]
    return Section(
        "Speech at a glance",
        "\n\n".join(filter(None, paragraphs)),
        list(filter(None, [tables.headline_table(rows), figures.headline_figure(rows, caveat)])),
        [verdict(results, rows, runs, scheme) for scheme in rows.schemes],
        dict(_metrics(rows)),
        summary=["speech-headline"],
    )


def _corpus(corpus: dict[str, Any]) -> str:
    def sentence(opening: str, **units: str) -> str:
        sizes = [
            f"{round(corpus[key], 1):,.10g} {unit}"
            for key, unit in units.items()
            if corpus.get(key)
        ]
        return f"{opening} {listed(sizes)}." if sizes else ""

    sentences = [
        sentence(
            "The evaluation set has",
            utterances="utterances",
            speakers="speakers",
            minutes="minutes of speech",
        ),
        sentence("Verification uses", target_trials="target", nontarget_trials="non-target trials"),
        sentence(
            "The training set has", training_speakers="other speakers", training_minutes="minutes"
        ),
    ]
    return " ".join(filter(None, sentences))


def _metrics(rows: Rows) -> Iterator[tuple[str, float]]:
    for metric in ("wer", "eer"):
        if plain := rows.plain(metric):
            yield f"speech.plain.{metric}", plain.value
        for scheme in rows.schemes:
            attacks = rows.attacks(scheme)
            for threat in attacks.threats:
                for n in attacks.n_keys:
                    if row := attacks.where(threat=threat, n_keys=n).strongest(metric):
                        setting = scheme if n is None else f"{scheme}.n{n}"
                        yield f"speech.{setting}.{threat}.{metric}", row.value


def _paper(rows: Rows, caveat: str) -> Section | None:
    def with_shared(conditions: list[str]) -> Rows:
        return rows.where(condition=[*conditions, *(c + tables.SHARED for c in conditions)])

    return _section(
        "Beside the paper",
        "The published values are from “Voice Privacy Preservation with Multiple Random "
        f"Orthogonal Secret Keys: Attack Resistance Analysis”. {caveat}",
        *(
            tables.rates_table(name, title, with_shared(conditions), caveat)
            for name, (title, conditions) in PAPER_TABLES.items()
        ),
        tables.metrics_table(
            "speech-exactness",
            "The encrypted model against the plain one",
            rows,
            ["same_transcripts", "logit_gap", "score_gap"],
            "End to end, in float32, on a subset of the utterances.",
        ),
    )


def _beyond_the_paper(attacks: Rows) -> Section | None:
    in_paper = re.compile(r"(ignorant(-lowpass)?|semi-informed(-seed-\d+)?)(-shared-key)?")
    rows = Rows([row for row in attacks if not in_paper.fullmatch(row.condition)])
    return _section(
        "Attacks beyond the paper",
        "The paper evaluates none of these attackers. Where one returns audio, the plain "
        "recogniser and verifier score it.",
        tables.rates_table("speech-recovery", "Words and speakers after the attack", rows),
        tables.metrics_table(
            "speech-recovery-signal",
            "How exactly the audio and the key come back",
            rows,
            ["exact", "claimed", "snr", "key_error"],
            "“Exact” allows for polarity and level. “Claimed” is what the attack reported as "
            "recovered, without seeing the truth.",
        ),
    )


def _other_schemes(rows: Rows) -> Section | None:
    schemes = [scheme for scheme in rows.schemes if scheme != ORTHOGONAL]
    return _section(
        "Other speech schemes" if ORTHOGONAL in rows.schemes else "Results by attack",
        "For a scheme that should keep the words, the ignorant WER is the cost to its user, "
        "and only EER measures privacy.",
        *(
            tables.rates_table(
                f"speech-scheme-{_slug(scheme, schemes)}",
                f"Attacks on {scheme}",
                Rows([*rows.where(condition="plain"), *rows.where(scheme=scheme)]),
            )
            for scheme in schemes
        ),
    )


def _slug(scheme: str, schemes: list[str]) -> str:
    """A file name: the scheme's own where that is safe, and otherwise its place in the list."""
    return (
        scheme if re.fullmatch("[a-z][a-z0-9_-]{0,40}", scheme) else str(schemes.index(scheme) + 1)
    )


def _verification(results: Results, rows: Rows) -> Section | None:
    return _section(
        "Speaker identity in detail",
        "EER is one point on a curve, and an average over speakers.",
        figures.det_figure(results, rows),
        tables.exposed_table(results, rows),
        tables.metrics_table(
            "speech-groups",
            "EER by gender and across sessions, and how well gender is inferred",
            rows,
            ["eer_female", "eer_male", "eer_cross_session", "gender_accuracy"],
            "“Across sessions” counts the speakers with several. Gender accuracy is balanced, so "
            "guessing gives 50%.",
        ),
        tables.metrics_table(
            "speech-verification",
            "Other verification metrics",
            rows,
            ["rocch_eer", "min_dcf", "cllr", "min_cllr", "linkability"],
            "With no leak, minDCF and minCllr are 1 and linkability is 0. Cllr also reflects "
            "that the scores are not calibrated.",
        ),
    )
