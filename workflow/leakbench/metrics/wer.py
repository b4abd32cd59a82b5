"""Word error rate, whatever the case and punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import jiwer
import numpy as np

from leakbench.errors import InputError

_SPELLING = str.maketrans("‘’‛ʼ´`", "''''''", "\0\u00ad\u200b\ufeff")
_INITIALS = re.compile(r"(?<=\b[^\W\d])\.(?='?[^\W\d]\b)")
_QUOTATION = re.compile(r"(?<!\w)'(\w.*?)'(?!\w)", re.DOTALL)
_MARK = re.compile(r"(?P<inner>(?<=\w)'(?=\w)|(?<=\wS)'|(?<=\d)[.,:](?=\d))|[^\w\s]|_")


@dataclass(frozen=True)
class WordErrors:
    wer: float  # a fraction; the number of errors if the references have no words
    errors: int  # substitutions, deletions and insertions
    words: int  # in the references


def normalise(text: str) -> str:
    """Return capitals without punctuation, but for what spells a word: DON'T, BOYS', 3.5."""
    text = unicodedata.normalize("NFKC", text.translate(_SPELLING)).casefold().upper()
    text = _QUOTATION.sub(r" \1 ", _INITIALS.sub("", text))
    return " ".join(_MARK.sub(_blank_punctuation, text).split())


def _blank_punctuation(mark: re.Match[str]) -> str:
    return " " if unicodedata.category(mark[0])[0] == "P" and not mark["inner"] else mark[0]


def error_counts(
    references: Iterable[str], hypotheses: Iterable[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the errors and the reference words of each utterance."""
    references, hypotheses = _normalised(references), _normalised(hypotheses)
    if len(references) != len(hypotheses):
        raise InputError(
            f"There are {len(references)} references but {len(hypotheses)} hypotheses. "
            "Give one of each for every utterance."
        )
    alignments = map(jiwer.process_words, references, hypotheses)
    errors = [found.substitutions + found.deletions + found.insertions for found in alignments]
    words = [len(reference.split()) for reference in references]
    return np.array(errors, dtype=np.int64), np.array(words, dtype=np.int64)


def _normalised(texts: Iterable[str]) -> list[str]:
    return [normalise(text) for text in ([texts] if isinstance(texts, str) else texts)]


def word_errors(references: Iterable[str], hypotheses: Iterable[str]) -> WordErrors:
    """Pool the errors of all utterances. An empty reference's insertions count."""
    errors, words = (int(counts.sum()) for counts in error_counts(references, hypotheses))
    return WordErrors(errors / max(words, 1), errors, words)
