"""NeMo's, SpeechBrain's and other JSON manifests, as the rows of a table."""

from pathlib import Path
from typing import Any

from leakbench.corpora.json_entries import Record, read_entries, scalars
from leakbench.corpora.lhotse import is_lhotse, lhotse_records
from leakbench.errors import InputError
from leakbench.faults import collecting

_NO_LABEL = ("infer", "UNK")  # NeMo's placeholders


def json_records(path: Path, faults: list[str]) -> list[Record]:
    entries = read_entries(path)
    if entries and is_lhotse(entries[0][1]):
        return lhotse_records(path, entries, faults)
    records = []
    for where, entry in entries:
        with collecting(faults):
            records.append((where, _row(where, entry)))
    return records


def _row(where: str, entry: dict[str, Any]) -> dict[str, str]:
    row = scalars(entry)
    if isinstance(entry.get("segments"), list) or row.get("rttm_filepath"):
        raise InputError(f"{where} holds many segments. List each, with path, start and end.")
    for name in ("wav", "audio"):  # SpeechBrain's {file, start, stop}, Hugging Face's {path}
        if isinstance(entry.get(name), dict):
            inner = scalars(entry[name])
            row[name] = inner.get("file") or inner.get("path", "")
            row |= {key: inner[key] for key in ("start", "stop") if key in inner}
    # NeMo's speaker recognition keeps the speaker in `label`.
    is_nemo = "audio_filepath" in row and not row.keys() & {"speaker", "speaker_id"}
    if is_nemo and "label" in row and (label := row.pop("label")) not in _NO_LABEL:
        row["speaker"] = label
    return row
