"""A list with one utterance a row: CSV, TSV, a workbook or JSON."""

import math
import os
import re
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from leakbench.audio import sample_rate
from leakbench.corpora.corpus import Utterance
from leakbench.corpora.json_entries import Record, is_json
from leakbench.corpora.json_manifests import json_records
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
from leakbench.workbooks import is_workbook, read_sheets

_AUDIO = ["path", "filepath", "audiopath", "audiofilepath", "wavpath", "audio", "audiofile", "wav"]
_PERSON = ["talker", "participantid", "participant", "subjectid", "patientid", "actorid", "actor"]
COLUMNS = {
    "path": [*_AUDIO, "wavfile", "wavfilename", "file", "filename", "recording"],
    "id": UTTERANCE_NAMES,
    "speaker": ["speakerid", "speaker", "spkid", "spk", "speakername", "clientid", *_PERSON],
    "text": [*TEXT_NAMES, "txt", "normalizedtext", "textnormalized"],
    "gender": ["gender", "sex", "speakergender"],
    "session": ["session", "sessionid", "chapter", "chapterid"],
    "start": ["start", "starttime", "begin", "begintime", "startsec", "startseconds", "offset"],
    "end": ["end", "endtime", "endsec", "endseconds", "stop", "stoptime"],
    "duration": ["duration"],
}
_TIME = re.compile(
    r"(seg(ment)?)?(start|begin|onset|offset|end|stop)(time)?(s|ms|samples?|frames?)?"
)
_PLACEHOLDER = re.compile(r"(\$?\{\w+\}|\$\w+)/+")  # SpeechBrain's {data_root}/
# Long enough that a near miss is a slip, and not another word.
_MISSPELT = {
    "speaker": ["speaker", "speakerid"],
    "text": ["transcript", "transcription", "sentence"],
    "gender": ["gender"],
    "session": ["session", "sessionid"],
}


def find_manifest(folder: Path) -> Path | None:
    names = [f"manifest.{suffix}" for suffix in ("csv", "tsv", "xlsx", "jsonl")]
    files = [file for file in sorted(folder.iterdir()) if file.name.lower() in names]
    if len(files) > 1:
        raise InputError(f"{folder} holds {some([file.name for file in files])}. Name one of them.")
    return files[0] if files else None


def read_manifest(path: Path, faults: list[str]) -> list[Utterance]:
    path = (find_manifest(path) or path / "manifest.csv") if path.is_dir() else path
    rows = read_records(path, faults)
    header = list(dict.fromkeys(name for _, row in rows for name in row))
    # A column that is blank throughout is a template's leftover.
    filled = {name for _, row in rows for name, cell in row.items() if cell}
    header = [name for name in header if name in filled]
    fields = {field: header[at] for field, at in find_columns(header, COLUMNS).items()}
    if rows and "path" not in fields:
        raise InputError(
            f"{path} has no field named path, audio_filepath or wav that is filled in. Add one."
        )
    further = [name for name in header if name not in fields.values()]
    _check_further(path, further, fields, faults)
    in_samples = _counts_samples(fields, rows)
    folders = [path.parent, path.parent / "clips", Path()]  # Common Voice keeps audio in clips/
    utterances, lines = [], []
    for where, row in rows:
        record = {field: row[name] for field, name in fields.items() if name in row}
        record = {field: "" for field in ("path", "start") if field in fields} | record
        if blank := [field for field in ("path", "id", "speaker") if record.get(field) == ""]:
            faults.append(f"{where} has no {some(blank)}. Fill it in, or remove the row.")
        if record["path"]:
            one = _utterance(record, where, folders, faults)
            if in_samples and one.path.is_file():
                with collecting(faults):
                    one = _in_seconds(one)
            labels = {name.lower(): row[name] for name in further if row.get(name)}
            utterances.append(replace(one, labels=labels))
            lines.append(where)
    if silent := [at for at, one in zip(lines, utterances, strict=True) if one.text == ""]:
        log.warning("No transcript, so every word heard counts as an error: %s.", some(silent))
    _check_channels(path, utterances, faults)
    return _unique(_named(utterances), lines, faults)


def read_records(path: Path, faults: list[str]) -> list[Record]:
    """Return each row of a manifest, as where it stands and its cells by column."""
    if is_json(path):
        return json_records(path, faults)
    if path.suffix.lower() in (".yaml", ".yml"):
        raise InputError(f"{path} is YAML, which is not read as a manifest. Save it as JSON lines.")
    header, rows = _below_header(path, _sheet(path) if is_workbook(path) else read_rows(path))
    _check_header(path, header, faults)
    records = []
    for line, cells in rows:
        where = f"{path}, line {line}"
        if any(cells[len(header) :]):
            faults.append(
                f"{where} has more cells than the header. Put quotes around a cell that holds "
                "the delimiter."
            )
        elif cells != header:
            padded = zip(header, cells + [""] * len(header), strict=False)
            records.append((where, {name: cell for name, cell in padded if name}))
    return records


def _sheet(path: Path) -> list[Row]:
    """Return the sheet that lists audio; the others may hold notes."""
    sheets = {name: rows for name, rows in read_sheets(path).items() if any(_scores(rows))}
    if len(sheets) > 1:
        raise InputError(f"{path} lists audio on {some(list(sheets))}. Save one sheet alone.")
    return next(iter(sheets.values()), [])


def _scores(rows: list[Row]) -> list[int]:
    """A title may be the word "Audio" too; the header is the row that names the most columns."""
    found = [find_columns(cells, COLUMNS) for _, cells in rows[:50]]
    return [len(columns) * ("path" in columns) for columns in found]


def _below_header(path: Path, rows: list[Row]) -> tuple[list[str], list[Row]]:
    named = _scores(rows)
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


def _check_header(path: Path, header: list[str], faults: list[str]) -> None:
    headings, lowered = [heading(cell) for cell in header], [cell.lower() for cell in header]
    known = [headings[place] for place in find_columns(header, COLUMNS).values()]
    twice = {
        name if name in known else cell.lower(): cell
        for cell, name in zip(header, headings, strict=True)
        if cell and (headings.count(name) if name in known else lowered.count(cell.lower())) > 1
    }
    faults += [
        f"{path} has two columns named {cell!r}. Rename or remove one." for cell in twice.values()
    ]


def _check_further(
    path: Path, further: list[str], fields: dict[str, str], faults: list[str]
) -> None:
    """Refuse a column that was surely not meant as a label."""
    for cell in further:
        name = heading(cell)
        faults += [
            f"{path} has a column {cell!r}, but none named {field}. Correct it, or give it a more "
            "distinct name if it is a label of your own."
            for field, names in _MISSPELT.items()
            if field not in fields
            and get_close_matches(name, [n for n in names if abs(len(n) - len(name)) < 2], 1, 0.8)
        ]
        if _TIME.fullmatch(name) and not {"start", "end"} <= fields.keys():
            faults.append(
                f"{path} has a column {cell!r}, which seems to cut the audio. Give the columns "
                "start and end in seconds, or give it another name if it is a label of your own."
            )


def _check_channels(path: Path, utterances: list[Utterance], faults: list[str]) -> None:
    channels = {(one.path, one.labels.get("channel")) for one in utterances}
    if shared := [file for file, count in Counter(f for f, _ in channels).items() if count > 1]:
        faults.append(
            f"{path} takes single channels of {some(sorted(shared))}, but a file's channels are "
            "mixed. Save each channel as a file of its own."
        )


def _counts_samples(fields: dict[str, str], rows: list[Record]) -> bool:
    """SpeechBrain's columns start and stop, beside ID and wav, count samples."""
    names = [fields.get(field, "").lower() for field in ("id", "path", "start", "end")]
    return names == ["id", "wav", "start", "stop"] and all(
        (row.get(fields[field]) or "0").isdecimal() for _, row in rows for field in ("start", "end")
    )


def _in_seconds(utterance: Utterance) -> Utterance:
    if utterance.start == utterance.end:  # SpeechBrain's way to ask for the whole file
        return replace(utterance, start=None, end=None)
    rate = sample_rate(utterance.path)
    start, end = (time and time / rate for time in (utterance.start, utterance.end))
    return replace(utterance, start=start, end=end)


def _utterance(
    record: dict[str, str], where: str, folders: list[Path], faults: list[str]
) -> Utterance:
    gender = start = end = None
    with collecting(faults):
        gender = parse_gender(record.get("gender", ""), where)
    with collecting(faults):
        start, end = (_seconds(record.get(field, ""), where) for field in ("start", "end"))
        if "start" in record and end is None:
            length = _seconds(record.get("duration", ""), where)
            end = (start or 0) + length if length else None
    if root := _PLACEHOLDER.match(record["path"]):
        folders = [*folders, *folders[0].absolute().parents[:3]]
    file = find_audio(record["path"][root.end() if root else 0 :], folders, where, faults)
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
