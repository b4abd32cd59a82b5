"""The one rule that turns the results table into a verdict on each scheme."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

from leakbench.metrics import verdict_words as words
from leakbench.metrics.verdict_flags import Flag, flags, remedy
from leakbench.metrics.verdict_shares import (
    CAME_BACK,
    LEAKS,
    USABLE,
    Row,
    Share,
    complete,
    grouped,
    shares,
)

if TYPE_CHECKING:
    import pandas as pd

Level = Literal["broken", "leaks", "unusable", "undecided", "resists"]
ORDER: tuple[Level, ...] = ("broken", "leaks", "unusable", "undecided", "resists")  # worst first
TITLES: dict[Level, str] = {
    "broken": "Does not protect",
    "leaks": "Leaks",
    "unusable": "Unusable",
    "undecided": "No verdict",
    "resists": "Resisted these attacks",
}
Schemes = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Verdict:
    """On a scheme at one setting, or on a whole scheme, which is as bad as its worst setting."""

    scheme: str
    setting: str
    verdict: Level
    paragraphs: Sequence[str]  # one for each verdict among its settings
    flags: Sequence[Flag]
    attacks: Sequence[Share]  # every judged row, the worst first
    kept: Sequence[Share]  # the authorised user's figure for each thing to keep, the worst first
    settings: Sequence["Verdict"] = ()

    @property
    def headline(self) -> str:
        return " ".join(self.paragraphs)

    @property
    def leaks(self) -> list[Share]:
        """The worst case for each secret."""
        return [own[0] for own in grouped(self.attacks, "secret")]

    @property
    def leak(self) -> float | None:
        """In percent: 0 is nothing, and 100 is as if unprotected."""
        return self.attacks[0].shown if self.attacks else None

    @property
    def utility(self) -> float | None:
        return self.kept[0].shown if self.kept else None

    def record(self) -> dict[str, Any]:
        figures = {"leak": self.leak, "utility": self.utility}
        return {
            "verdict": self.verdict,
            "headline": self.headline,
            "flags": list(map(str, self.flags)),
            **{name: None if x is None else round(x, 1) for name, x in figures.items()},
            "settings": {own.setting: own.record() for own in self.settings if own.setting},
        }


@dataclass(frozen=True)
class _Case:
    """The evidence on one scheme."""

    scheme: str
    kind: str
    hides: Sequence[str]
    keeps: Sequence[str]
    rows: Sequence[Row]
    attacks: Sequence[Share]
    authorised: Sequence[Share]
    control: Sequence[Share] | None  # None supposes that the positive control would succeed

    def at(self, setting: str) -> "_Case":
        return replace(
            self,
            rows=[row for row in self.rows if row["setting"] == setting],
            attacks=[share for share in self.attacks if share.row["setting"] == setting],
            authorised=[share for share in self.authorised if share.row["setting"] == setting],
        )


def judge(table: "pd.DataFrame", schemes: Schemes) -> list[Verdict]:
    """`schemes` gives the `kind` of each, and what it `hides` and `keeps`."""
    return [_scheme_verdict(case) for case in _cases(table, schemes)]


def at_stake(table: "pd.DataFrame", schemes: Schemes) -> bool:
    """Whether some setting lacks nothing for `resists` but the positive control."""
    verdicts = (_scheme_verdict(replace(case, control=None)) for case in _cases(table, schemes))
    return any(own.verdict == "resists" for verdict in verdicts for own in verdict.settings)


def _severity(share: Share) -> tuple[int, bool, bool, int, int, float]:
    """Among equal leaks, the attacker who knows least is the worst news."""
    knows = words.threat_order(share.row["threat"])
    closeness = share.came_back * (2 if share.row["metric"] == "exact" else 1)
    return closeness, share.breaks, share.leaks, round(share.shown), -knows, share.percent


def _cases(table: "pd.DataFrame", schemes: Schemes) -> Iterator[_Case]:
    rows = complete(table)
    scaled = shares(rows)
    tested = [row for row in rows if row["role"] in ("attack", "authorised")]
    for scheme in dict.fromkeys([*(row["scheme"] for row in tested), *sorted(schemes)]):
        own, entry = [row for row in tested if row["scheme"] == scheme], schemes.get(scheme, {})
        if scheme == "none":
            continue
        kind = entry.get("kind") or (own[0]["kind"] if own else "speech")
        hides = entry.get("hides") or ["speaker" if kind == "speech" else "subject"]
        judged = [
            share
            for share in scaled
            if share.secret in hides or (share.row["metric"] in CAME_BACK and share.percent > 0)
        ]
        attacks = [s for s in judged if (s.row["scheme"], s.row["role"]) == (scheme, "attack")]
        attacks = sorted((s.among(len(attacks)) for s in attacks), key=_severity, reverse=True)
        served = [s for s in scaled if (s.row["scheme"], s.row["role"]) == (scheme, "authorised")]
        control = [
            s for s in judged if (s.row["kind"], s.row["role"]) == (kind, "positive-control")
        ]
        # A cipher keeps nothing in the open: its utility is what `restore` gives back.
        keeps = entry.get("keeps") or []
        served = [s for s in served if s.secret in (keeps or ("words", "verification"))]
        yield _Case(scheme, kind, hides, keeps, own, attacks, served, control)


def _kept(authorised: Sequence[Share]) -> list[Share]:
    """The user picks the best model, and has no say in the data or in who else has the key."""

    def percent(share: Share) -> float:
        return share.percent

    found = []
    for own in grouped(authorised, "secret"):
        by_data = [
            max((min(same, key=percent) for same in grouped(data, "model")), key=percent)
            for data in grouped(own, "dataset", "key_scope")
        ]
        found.append(min(by_data, key=percent))
    return sorted(found, key=percent)


def _control_holds(case: _Case) -> bool:
    """The same attackers, trained ones among them, broke a scheme that is known to be weak."""
    if case.control is None:
        return True
    clear = [share for share in case.control if share.leaks]
    return (
        any(share.breaks for share in clear)
        and any(share.row["trained"] for share in clear)
        and all(any(s.came_back or s.secret == secret for s in clear) for secret in case.hides)
    )


def _flags(case: _Case) -> list[Flag]:
    failed = {
        own[0].row["attack"]
        for own in grouped(case.control or [], "attack")
        if not any(share.leaks for share in own)
    }
    sound = {row["attack"] for row in case.rows} - failed if _control_holds(case) else set()
    return flags(case.attacks, sound, case.kind)


def _untrained(case: _Case) -> list[str]:
    """The secrets that no trained attacker went for.

    An attack that proved idle in training has no rows, but shows itself on the positive control.
    """
    if not any(row["trained"] for row in case.rows):
        return list(case.hides)
    if case.control is None:
        return []
    trained = [*case.attacks, *(share for share in case.control if share.leaks)]
    shown = {share.secret for share in trained if share.row["trained"]}
    return [secret for secret in case.hides if secret not in shown]


def _gaps(case: _Case, kept: Sequence[Share]) -> Iterator[Flag]:
    """What `resists` still lacks, apart from flags and the positive control."""

    def named(secrets: Sequence[str]) -> str:
        return words.listed(map(words.secret_words, secrets))

    if unmeasured := [s for s in case.hides if s not in {share.secret for share in case.attacks}]:
        yield Flag(
            "A leak could not be measured",
            f"Even without protection, no attack could make out {named(unmeasured)}, or none ran.",
            f"{remedy('labels', case.kind)} {remedy('model', case.kind)}",
        )
    if untrained := [secret for secret in _untrained(case) if secret not in unmeasured]:
        yield Flag(
            "No attacker trained on this scheme",
            f"Only unprepared attackers tried to make out {named(untrained)}.",
            remedy("training", case.kind),
        )
    if not kept or set(case.keeps) - {share.secret for share in kept}:
        yield Flag(
            "Its usefulness was not measured",
            "A scheme that destroys its input would hide as much.",
            remedy("labels", case.kind)
            if case.keeps
            else "Give the scheme as code with a restore method (--scheme), or name what it "
            "should keep with --keeps.",
        )
    doubts = [share for share in case.attacks if share.high >= LEAKS]
    doubts += [share for share in kept if share.percent < USABLE]
    if doubts or (case.attacks and not any(share.has_evidence for share in case.attacks)):
        most = max((share.high for share in case.attacks), default=0)
        yield Flag(
            "The figures are too uncertain",
            f"The leak may be as high as {min(most, 100):.0f}%, and must be surely below {LEAKS}%."
            if most >= LEAKS
            else "There are too few trials for an interval.",
            remedy("subjects", case.kind),
        )


def _control_gap(case: _Case) -> Flag:
    return Flag(
        "The attackers have not proved themselves",
        "With the same data and budget, they "
        f"{'failed to break' if case.control else 'were not tried on'} a scheme known to be weak.",
        f"{remedy('training', case.kind)} {remedy('steps', case.kind)}"
        if case.control
        else "Leave positive_control on, and give the attackers data to train on (--training).",
    )


def _setting_verdict(case: _Case, setting: str) -> Verdict:
    kept, raised = _kept(case.authorised), _flags(case)
    level: Level
    if case.attacks and case.attacks[0].leaks:
        level = "broken" if case.attacks[0].breaks else "leaks"
    elif any(share.percent < USABLE and share.has_evidence for share in kept):
        level = "unusable"
    else:
        raised = [*raised, *_gaps(case, kept)]
        # The control runs only when all else is in order, so only then is its absence a gap.
        hopeful = replace(case, control=None)
        in_order = not (_flags(hopeful) or list(_gaps(hopeful, kept)))
        if not _control_holds(case) and (case.control or in_order):
            raised.append(_control_gap(case))
        level = "undecided" if raised else "resists"
    return Verdict(case.scheme, setting, level, (), raised, case.attacks, kept)


def _scheme_verdict(case: _Case) -> Verdict:
    names = dict.fromkeys(row["setting"] for row in case.rows) or {"": None}
    settings = [_setting_verdict(case.at(name), name) for name in names]
    settings = [replace(own, paragraphs=[_headline(case, [own])]) for own in settings]
    groups = [own for level in ORDER if (own := [s for s in settings if s.verdict == level])]
    headlines = [
        f"{TITLES[own[0].verdict]}{words.at(s.setting for s in own)}. " * any(names)
        + _headline(case, own)
        for own in groups
    ]
    raised = {flag.subject: flag for own in settings for flag in own.flags}
    return Verdict(
        case.scheme,
        "",
        groups[0][0].verdict,
        headlines,
        list((raised | {flag.subject: flag for flag in _flags(case)}).values()),
        case.attacks,
        sorted((share for own in settings for share in own.kept), key=lambda s: s.percent),
        settings,
    )


def _headline(case: _Case, same: Sequence[Verdict]) -> str:
    """On settings that have the same verdict."""
    level, kept = same[0].verdict, [share for own in same for share in own.kept]
    deciding = [own.attacks[0] for own in same if own.attacks]
    cost = words.cost_sentence(kept)
    if level in ("broken", "leaks"):
        leaks = [share for own in same for share in own.leaks if share.leaks]
        leaks.sort(key=_severity, reverse=True)
        name_data = len({row["dataset"] for row in case.rows}) > 1
        order = [own.setting for own in same]
        sentences = [*words.leak_sentences(leaks, order, case.hides, name_data), cost]
        kept = []  # its limit does not bear on these verdicts
    elif level == "unusable":
        sentences = [f"{cost} That is under half, so it matters little that no leak was clear."]
    elif level == "resists":
        most = max(share.high for own in same for share in own.attacks)
        sentences = [
            f"No attacker made out {words.listed(map(words.secret_words, case.hides), 'or')} "
            f"more than {max(most, 1):.0f}% as well as with no protection, though the same "
            "attackers broke a weak scheme. That is evidence, not proof.",
            cost,
        ]
    else:
        reasons = list({flag.subject: flag for own in same for flag in own.flags}.values())
        most = max((share.shown for share in deciding), default=0)
        seen = (
            f"A leak of {most:.0f}% was seen but may be luck"
            if most >= LEAKS
            else f"The largest leak seen was {most:.0f}%"
            if deciding
            else "No leak was measured"
        )
        sentences = [
            f"{seen}. Privacy is not shown: "
            f"{'; '.join(flag.subject[0].lower() + flag.subject[1:] for flag in reasons)}.",
            reasons[0].remedy,
            *[cost] * bool(kept),
        ]
    return " ".join([*sentences, *words.close_calls(deciding, kept, len(same) > 1)])
