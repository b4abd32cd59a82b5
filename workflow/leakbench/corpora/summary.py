"""What was read from a corpus, in a line or two."""

from collections import Counter

from leakbench.corpora.corpus import Corpus
from leakbench.faults import some


def describe(corpus: Corpus, names: bool = True, seconds: float | None = None) -> str:
    """Without `names`, the text names no speaker, file or column, and can be shared.

    The first call on a corpus opens every audio file, unless its total `seconds` are given.
    """
    utterances = corpus.utterances
    minutes = (corpus.seconds if seconds is None else seconds) / 60
    genders = {one.speaker: one.gender for one in utterances if one.speaker is not None}
    speakers = _count(len(genders), "speaker")
    if names and genders:
        speakers += f" ({some([name[:20] for name in sorted(genders)], 3)})"
    marks = Counter(genders.values() if genders else (one.gender for one in utterances))
    labels = sorted({name for one in utterances for name in one.labels})
    parts = [
        f"{_count(len(utterances), 'utterance')}, {minutes:,.1f} minutes",
        speakers,
        f"{marks['f']:,} female, {marks['m']:,} male" if marks["f"] + marks["m"] else "no genders",
        _count(sum(one.text is not None for one in utterances), "transcript"),
    ]
    if labels:
        parts.append(f"labels: {some(labels, 8)}" if names else _count(len(labels), "label column"))
    if corpus.trials:
        targets = corpus.trials.table["target"]
        parts.append(f"{_count(len(targets), 'listed trial')}, {targets.sum():,} of them targets")
    # A reader of one's own is named by its file.
    format = "own reader" if ":" in corpus.format and not names else corpus.format
    text = (f"{format}: " if format else "") + "; ".join(parts) + "."
    if corpus.skipped:
        counts = [f"{what}: {count:,}" for what, count in sorted(corpus.skipped.items())]
        text += f"\nSkipped {'; '.join(counts)}."
    return text


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}" if number else f"no {noun}s"
