"""Why an evaluation may overstate privacy, and what it lacks, each with the setting to change."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from leakbench.metrics.verdict_shares import (
    ENOUGH_SUBJECTS,
    LEAKS,
    SAMPLES,
    Row,
    Share,
    grouped,
)
from leakbench.metrics.verdict_words import at, listed, secret_words

NOTABLE = 10  # points of leak
# How far the unprotected figure must lie from chance toward perfection: EER 5%, WER 20%.
STRONG = {"speaker": 90, "subject": 90, "link": 90, "words": 80}
STRONG_PROBE = 50
# Whatever these weaker attackers can do, the stronger one could do too.
WEAKER = {
    "semi-informed": ("ignorant", "lazy-informed"),
    "ciphertext-only": ("ignorant",),
    "known-plaintext": ("ignorant", "ciphertext-only"),
    "server": ("ignorant", "ciphertext-only"),
    "known-pairs": ("no-key",),
    "stolen-key": ("no-key", "known-pairs"),
    "known parameters": ("unknown parameters",),
}
# A sound attacker ends so on pure noise. Only the positive control tells that from a failure.
NOTHING_LEARNT = {"collapsed", "untrained", "worse-than-guessing"}

# Each remedy for speech, and for templates.
REMEDIES = {
    "attacks": (
        "Leave speech.attacks and speech.semi_informed at their defaults.",
        "Leave templates.attacks at its default.",
    ),
    "steps": (
        "Raise speech.semi_informed.steps, and steps in speech.attacks.restorer.options.",
        "Raise steps in templates.attacks.NAME.options.",
    ),
    "recipe": ("Run the study `paper`, which needs a GPU.",) * 2,
    "rate": (
        "Lower speech.semi_informed.rate, or give more audio with --training (speech.training).",
        "Give more vectors with --training (templates.training).",
    ),
    "training": (
        "Give real recordings of other speakers with --training (speech.training); for a scheme "
        "given as a folder, also their protected copies (training_folder).",
        "Give real vectors of more subjects with --training (templates.training).",
    ),
    "subjects": (
        "Give DATA (speech.evaluation) more speakers, each with several recordings.",
        "Give DATA (templates.evaluation) more subjects, each with several vectors.",
    ),
    "model": (
        "Check the labels, and add a model that suits the recordings: --verifier "
        "(speech.verifiers) or speech.recogniser.",
        "Check the labels, and use vectors that tell subjects apart better.",
    ),
    "labels": (
        "Give DATA (speech.evaluation) transcripts, speakers and each column that --hides or "
        "--keeps names.",
        "Give DATA subjects with several vectors each, and each column that --hides or --keeps "
        "names.",
    ),
}
RAISED = {
    "improving": ("An attacker was still improving", "Training reached its cap for", "steps"),
    "collapsed": ("An attacker collapsed", "The output is mostly empty for", "rate"),
    "untrained": ("An attacker learnt nothing", "Step 0 was best for", "rate"),
    "small-budget": ("An attacker had a small budget", "It is below the default for", "steps"),
    "short-of-paper": (
        "The paper's attacker is weaker here than in the paper",
        "Matching features replaces the paper's long training for",
        "recipe",
    ),
    "synthetic": (
        "The attackers trained on synthetic data",
        "Real data would strengthen",
        "training",
    ),
    "few-background": (
        "The attackers had few subjects to learn from",
        "More would strengthen",
        "training",
    ),
    "worse-than-guessing": ("An attack did worse than guessing", "That holds for", "training"),
    "spared": ("Some default attackers were left out", "Only these ran:", "attacks"),
    "no-code": ("The attackers could not run the scheme", "No key thief joined", "training"),
    "no-transcripts": (
        "There are no transcripts",
        "The recogniser's transcript of the original stands in for",
        "labels",
    ),
}


@dataclass(frozen=True)
class Flag:
    """A reason to distrust a measurement. It rules out `resists`, and leaves a leak standing."""

    subject: str
    cause: str
    remedy: str

    def __str__(self) -> str:
        return f"{self.subject}. {self.cause} {self.remedy}"


def remedy(name: str, kind: str) -> str:
    return REMEDIES[name][kind == "templates"]


def flags(attacks: Sequence[Share], idle: set[str], kind: str) -> list[Flag]:
    """`idle` names the attacks that are known to work, so that learning nothing is no fault."""
    return [
        *_raised(attacks, idle, kind),
        *_beaten(attacks, kind),
        *_worse_than_chance(attacks),
        *_weak_controls(attacks, kind),
        *_few_subjects(attacks, kind),
        *_some_came_back(attacks),
        *_some_accepted(attacks),
    ]


def _which(rows: Sequence[Row]) -> str:
    rows = sorted(rows, key=lambda row: row["line"])
    attacks = dict.fromkeys(row["attack"] for row in rows)
    return listed(attacks) + at(row["setting"] for row in rows)


def _raised(attacks: Sequence[Share], idle: set[str], kind: str) -> Iterator[Flag]:
    marked: dict[str, list[Row]] = {}
    for row in (share.row for share in attacks):
        for name in filter(None, row["flag"].split(";")):
            if not (name in NOTHING_LEARNT and row["attack"] in idle):
                marked.setdefault(name, []).append(row)
    for name, rows in marked.items():
        subject, cause, usual = RAISED.get(name, (f"An attack is marked {name}", "See", "training"))
        # A row's remedy is a sentence, or else the settings of its attacker's budget.
        given = dict.fromkeys(filter(None, (row["remedy"] for row in rows)))
        own = [r if r.endswith(".") else f"Raise {r}." * (usual == "steps") for r in given]
        advice = " ".join(filter(None, own)) or remedy(usual, kind)
        yield Flag(subject, f"{cause} {_which(rows)}.", advice)


def _beaten(attacks: Sequence[Share], kind: str) -> Iterator[Flag]:
    pairs = []
    for rivals in grouped(attacks, "setting", "dataset", "metric", "held"):
        best = [max(own, key=lambda share: share.percent) for own in grouped(rivals, "threat")]
        pairs += [
            (strong, weak)
            for strong in best
            for weak in best
            if weak.row["threat"] in WEAKER.get(strong.row["threat"], ())
            and weak.shown - strong.shown >= NOTABLE
            and weak.widened[0] > strong.high
        ]
    if pairs:
        strong, weak = max(pairs, key=lambda pair: pair[1].shown - pair[0].shown)
        yield Flag(
            "An attacker did worse than a weaker one",
            f"On {secret_words(weak.secret)}, {_which([strong.row])} gets {strong.shown:.0f}%, "
            f"while {weak.row['attack']}, which knows less, gets {weak.shown:.0f}%.",
            remedy("steps" if strong.row["trained"] else "training", kind),
        )


def _worse_than_chance(attacks: Sequence[Share]) -> Iterator[Flag]:
    # Wrong words and wrong samples tell nothing. Scores that are reliably wrong do.
    scored = (share for share in attacks if share.secret not in ("words", *SAMPLES))
    if rows := [share.row for share in scored if share.percent <= -LEAKS and share.widened[1] < 0]:
        yield Flag(
            "An attacker did worse than chance",
            f"Reversed, its scores reveal {secret_words(rows[0]['secret'])} ({_which(rows)}).",
            "Check the labels and trials of DATA, and that the scheme treats all samples alike.",
        )


def _strength(share: Share) -> float:
    chance = share.row["chance"]
    perfect = 0 if share.plain < chance else 1 if share.plain <= 1 else 100
    return 100 * (share.plain - chance) / (perfect - chance) if perfect != chance else 100


def _weak_controls(attacks: Sequence[Share], kind: str) -> Iterator[Flag]:
    for own in grouped((share for share in attacks if share.secret not in SAMPLES), "secret"):
        usual = [s for s in own if s.row["metric"] == "eer" and s.row["held"] == 1]
        best = max(usual or own, key=_strength)
        if round(_strength(best), 6) < STRONG.get(best.secret, STRONG_PROBE):
            yield Flag(
                "The attacker is weak even on unprotected data",
                f"On {secret_words(best.secret)}, its {best.row['metric']} is {best.plain:.3g} "
                f"with no protection at all, where chance is {best.row['chance']:.3g}.",
                remedy("model", kind),
            )


def _few_subjects(attacks: Sequence[Share], kind: str) -> Iterator[Flag]:
    counts = [
        max((share.row["subjects"] for share in own if share.row["subjects"] > 0), default=0)
        for own in grouped((share for share in attacks if not share.came_back), "secret")
    ]
    if counts and min(counts) < ENOUGH_SUBJECTS:
        yield Flag(
            "Too few subjects were tested",
            f"The trials hold {min(counts):g}, and reliable intervals need {ENOUGH_SUBJECTS}.",
            remedy("subjects", kind),
        )


def _some_came_back(attacks: Sequence[Share]) -> Iterator[Flag]:
    exact = [share for share in attacks if share.row["metric"] == "exact" and share.percent > 0]
    if exact and not any(share.leaks for share in attacks):
        worst = max(exact, key=lambda share: share.percent)
        yield Flag(
            "Some samples came back exactly",
            f"That is {worst.percent:.2g}% of them ({_which([worst.row])}).",
            "Check how the scheme treats those samples, and that DATA holds no empty ones.",
        )


def _some_accepted(attacks: Sequence[Share]) -> Iterator[Flag]:
    """A small share is no small leak to the people whose reconstructions pass."""
    clear = [s for s in attacks if s.row["metric"].startswith("accepted") and s.widened[0] > 0]
    if clear and not any(share.leaks for share in attacks):
        worst = max(clear, key=lambda share: share.percent)
        yield Flag(
            "Some reconstructions were accepted",
            f"That is {worst.row['value']:.2g}% of them, beyond chance ({_which([worst.row])}).",
            "Try stronger settings of the scheme (--set).",
        )
