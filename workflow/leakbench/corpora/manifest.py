"""A CSV or TSV file with one utterance a row."""

import math
import os
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from leakbench.corpora.corpus import Utterance
from leakbench.corpora.labels import find_audio, id_from_path, log, parse_gender
from leakbench.errors import InputError
from leakbench.faults import collecting, some
from leakbench.tabular import (
    TEXT_NAMES,
    UTTERANCE_NAMES,
    Row,
    find_columns,
    heading,
    read_rows,
    to_number,
)

_AUDIO = ["path", "filepath", "audiopath", "audiofilepath", "wavpath", "audio", "audiofile", "wav"]
_PERSON = ["talker", "participantid", "participant", "subjectid", "patientid", "actorid", "actor"]
COLUMNS = {
    "path": [*_AUDIO, "wavfile", "wavfilename", "file", "filename", "recording"],
    "id": UTTERANCE_NAMES,
    "speaker": ["speakerid", "speaker", "spkid", "spk", "speakername", "clientid", *_PERSON],
    "text": TEXT_NAMES,
    "gender": ["gender", "sex", "speakergender"],
    "session": ["session", "sessionid", "chapter", "chapterid"],
    "start": ["start", "starttime", "begin"],
    "end": ["end", "endtime"],
}
# Long enough that a near miss is a slip, and not another word.
_MISSPELT = {
    "speaker": ["speaker", "speakerid"],
    "text": ["transcript", "transcription", "sentence"],
    "gender": ["gender"],
    "session": ["session", "sessionid"],
}


def find_manifest(folder: Path) -> Path | None:
    names = ("manifest.csv", "manifest.tsv")
    return next((file for file in sorted(folder.iterdir()) if file.name.lower() in names), None)


def read_manifest(path: Path, faults: list[str]) -> list[Utterance]:
    path = (find_manifest(path) or path / "manifest.csv") if path.is_dir() else path
    header, rows = _below_header(path, read_rows(path))
    columns = find_columns(header, COLUMNS)
    _check_header(path, header, columns, faults)
    further = {
        cell.lower(): place
        for place, cell in enumerate(header)
        if cell and place not in columns.values()
    }
    records = []
    for line, cells in rows:
        where = f"{path}, line {line}"
        if any(cells[len(header) :]):
            faults.append(
                f"{where} has more cells than the header. Put quotes around a cell that holds "
                "the delimiter."
            )
        elif cells != header:
            cells = cells + [""] * len(header)
            labels = {name: cells[place] for name, place in further.items() if cells[place]}
            records.append((where, {field: cells[at] for field, at in columns.items()}, labels))
    # A column that is blank throughout is a template's leftover.
    used = {field for _, record, _ in records for field, cell in record.items() if cell}
    folders = [path.parent, path.parent / "clips", Path()]  # Common Voice keeps audio in clips/
    utterances, lines = [], []
    for where, record, labels in records:
        record = {field: cell for field, cell in record.items() if field in used | {"path"}}
        if blank := [field for field in ("path", "id", "speaker") if record.get(field) == ""]:
            faults.append(f"{where} has no {some(blank)}. Fill it in, or remove the row.")
        if record["path"]:
            utterances.append(replace(_utterance(record, where, folders, faults), labels=labels))
            lines.append(where)
    if silent := [at for at, one in zip(lines, utterances, strict=True) if one.text == ""]:
        log.warning("No transcript, so every word heard counts as an error: %s.", some(silent))
    return _unique(_named(utterances), lines, faults)


def _below_header(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    found = [find_columns(cells, COLUMNS) for _, cells in rows[:50]]
    # A title may be the word "Audio" too; the header is the row that names the most columns.
    named = [len(columns) * ("path" in columns) for columns in found]
    if not any(named):
        raise InputError(
            f"{path} has no header with a column named path. Add a first row such as: "
            "path,speaker,gender,text"
        )
    place = named.index(max(named))
    header = rows[place][1]
    while not header[-1]:
        header = header[:-1]
    return header, rows[place + 1 :]


def _check_header(
    path: Path, header: list[str], columns: dict[str, int], faults: list[str]
) -> None:
    headings = [heading(cell) for cell in header]
    known, lowered = [headings[at] for at in columns.values()], [cell.lower() for cell in header]
    twice = {
        name if name in known else cell.lower(): cell
        for cell, name in zip(header, headings, strict=True)
        if cell and (headings.count(name) if name in known else lowered.count(cell.lower())) > 1
    }
    faults += [
        f"{path} has two columns named {cell!r}. Rename or remove one." for cell in twice.values()
    ]
    faults += [
        f"{path} has a column {cell!r}, but none named {field}. Correct it, or give it a more "
        "distinct name if it is a label of your own."
        for field, names in _MISSPELT.items()
        for cell, name in zip(header, headings, strict=True)
        if field not in columns
        and get_close_matches(name, [n for n in names if abs(len(n) - len(name)) < 2], cutoff=0.8)
    ]


def _utterance(
    record: dict[str, str], where: str, folders: list[Path], faults: list[str]
) -> Utterance:
    gender = start = end = None
    with collecting(faults):
        gender = parse_gender(record.get("gender", ""), where)
    with collecting(faults):
        start, end = (_seconds(record.get(field, ""), where) for field in ("start", "end"))
    file = find_audio(record["path"], folders, where, faults)
    speaker, session = record.get("speaker"), record.get("session") or None
    text = " ".join(record["text"].split()) if "text" in record else None
    return Utterance(record.get("id", ""), file, speaker, text, gender, session, start, end)


def _seconds(cell: str, where: str) -> float | None:
    if not cell:
        return None
    with suppress(ValueError):
        parts = reversed(cell.split(":"))
        seconds = sum(to_number(part) * 60**place for place, part in enumerate(parts))
        if 0 <= seconds < math.inf:
            return seconds
    raise InputError(f"{where}: {cell!r} is not a time. Write seconds, such as 12.5.")


def _named(utterances: list[Utterance]) -> list[Utterance]:
    """Name rows that have no id by their path from the folder that holds all the audio."""
    if all(utterance.id for utterance in utterances):
        return utterances
    files = [Path(os.path.normpath(utterance.path.absolute())) for utterance in utterances]
    root = os.path.commonpath([file.parent for file in files])
    return [
        replace(one, id=one.id or id_from_path(file.relative_to(root)) + _offset(one))
        for one, file in zip(utterances, files, strict=True)
    ]


def _offset(utterance: Utterance) -> str:
    return "" if utterance.start is None else f"-{1000 * utterance.start:08.0f}"


def _unique(utterances: list[Utterance], lines: list[str], faults: list[str]) -> list[Utterance]:
    kept: dict[str, Utterance] = {}
    for utterance, where in zip(utterances, lines, strict=True):
        if kept.setdefault(utterance.id, utterance) is not utterance:
            faults.append(f"{where}: {utterance.id} is listed twice. Remove or rename one.")
    return list(kept.values())
