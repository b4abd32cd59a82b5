"""Reading and pairing files of "id text" rows, or of sclite's "text (id)"."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from leakbench.errors import InputError
from leakbench.faults import refuse, some
from leakbench.tabular import (
    TEXT_NAMES,
    UTTERANCE_NAMES,
    find_columns,
    find_delimiter,
    read_lines,
    read_rows,
)

_TITLE_ROWS = 20
_TRN = re.compile(r"(.*?)\(([^\s()]+)(?: -?\d+)?\)\s*")  # Sphinx adds a score after the id
_ALTERNATIVES = re.compile(r"\{[^{}]*/[^{}]*\}")
_TIMED = {
    "ctm": re.compile(r"\s*(\S+\s+){2}(\d*\.\d+\s+){2}\S"),
    "stm": re.compile(r"\s*(\S+\s+){3}\d*\.\d+\s+\d*\.\d+"),
}
_COLUMNS = {
    "id": [*UTTERANCE_NAMES, "utterance"],
    "text": [*TEXT_NAMES, "reference", "ref", "hypothesis", "hyp"],
}


def read_pairs(reference: str | Path, hypothesis: str | Path) -> tuple[list[str], list[str]]:
    """Return the references, and the hypotheses in the same order. The ids must be the same."""
    references, hypotheses = read_transcripts(reference), read_transcripts(hypothesis)
    faults = [
        f"{path} has no row for {some(missing)}. Both files need the same ids; for an empty "
        "transcript, write the id alone."
        for path, own, other in (
            (hypothesis, hypotheses, references),
            (reference, references, hypotheses),
        )
        if (missing := [name for name in other if name not in own])
    ]
    refuse("The pair of files", faults)
    return list(references.values()), [hypotheses[name] for name in references]


def read_transcripts(path: str | Path) -> dict[str, str]:
    texts, faults = {}, []
    for line, name, text in _table(path) if _is_table(path) else _lines(path):
        name = unicodedata.normalize("NFC", name.strip())
        if not name:
            faults.append(f"{path}, line {line} has no id. Write: id text")
        elif name in texts:
            faults.append(f"{path}, line {line}: {name} is listed twice. Remove or rename one.")
        texts[name] = text
    refuse(path, faults)
    if not texts:
        raise InputError(f"{path} is empty. Write one row for each utterance: id text")
    return texts


def _is_table(path: str | Path) -> bool:
    """Tell a table from lines of "id text" whose sentences happen to hold commas."""
    delimiter = find_delimiter(path)
    if Path(path).suffix.lower() in (".csv", ".xlsx") or delimiter is None:
        return delimiter is not None
    top = [text.split(delimiter) for _, text in read_lines(path)[:_TITLE_ROWS]]
    return any(len(find_columns(cells, _COLUMNS)) == 2 for cells in top)


def _lines(path: str | Path) -> Iterator[tuple[int, str, str]]:
    lines = [(line, text) for line, text in read_lines(path) if not text.startswith(";;")]
    suffix = Path(path).suffix.lower()
    repeats = len({text.split()[0] for _, text in lines}) < len(lines)
    for name, shape in _TIMED.items():
        if suffix == f".{name}" or (repeats and all(shape.match(text) for _, text in lines)):
            raise InputError(
                f"{path} is in NIST's {name} format, which is aligned by time and is not read. "
                "Score it with sclite, or write one row for each utterance: id text"
            )
    endings = {found[2] for _, text in lines if (found := _TRN.fullmatch(text))}
    is_trn = suffix == ".trn" or 2 * len(endings) > len(lines)
    return _id_last(path, lines) if is_trn else _id_first(lines)


def _id_last(path: str | Path, lines: list[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
    for line, text in lines:
        if not (found := _TRN.fullmatch(text)):
            raise InputError(f"{path}, line {line} has no id. In sclite's trn, write: text (id)")
        if _ALTERNATIVES.search(text):
            raise InputError(
                f"{path}, line {line} has sclite's alternatives, {{ a / b }}, which are not read. "
                "Keep one of them, or score with sclite."
            )
        yield line, found[2], found[1]


def _id_first(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str, str]]:
    # An id may hold spaces if tabs end the ids, as in the output of `leakbench transcribe`.
    tabbed = 2 * sum("\t" in text.lstrip() for _, text in lines) >= len(lines)
    for place, (line, text) in enumerate(lines):
        name, *words = text.strip(" ").split("\t" if tabbed else None, maxsplit=1)
        if place or len(find_columns([name, *words], _COLUMNS)) < 2:
            yield line, name, "".join(words)


def _table(path: str | Path) -> Iterator[tuple[int, str, str]]:
    rows = read_rows(path)
    for place, (_, header) in enumerate(rows[:_TITLE_ROWS]):
        if len(columns := find_columns(header, _COLUMNS)) == 2:
            for line, cells in rows[place + 1 :]:
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{path}, line {line} has more cells than the header. Put quotes around "
                        "the text."
                    )
                cells = cells + [""] * len(header)
                yield line, cells[columns["id"]], cells[columns["text"]]
            return
    yield from ((line, name, " ".join(words)) for line, (name, *words) in rows)
