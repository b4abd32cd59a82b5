"""Lhotse's manifests of recordings, supervisions and cuts, as the rows of a table."""

from pathlib import Path
from typing import Any

from leakbench.corpora.json_entries import Entry, Record, read_entries, scalars
from leakbench.corpora.labels import decoded_file
from leakbench.errors import InputError
from leakbench.faults import collecting

_ROUNDING_SECONDS = 0.001
_PLACING = ("recording_id", "start", "duration", "channel", "type")


def is_lhotse(entry: dict[str, Any]) -> bool:
    is_supervision = {"recording_id", "start", "duration"} <= entry.keys() and not (
        entry.keys() & {"path", "audio", "audio_filepath", "wav", "file"}
    )
    is_recording = {"sources", "sampling_rate"} <= entry.keys()
    return is_supervision or is_recording or str(entry.get("type")).endswith("Cut")


def lhotse_records(path: Path, entries: list[Entry], faults: list[str]) -> list[Record]:
    """Return a row for each supervision, or for each cut or recording that has none."""
    recordings = []
    if "sources" in entries[0][1]:
        if other := _partner(path, "recordings", "supervisions"):
            recordings, entries = entries, read_entries(other)
    elif "recording_id" in entries[0][1]:
        if not (other := _partner(path, "supervisions", "recordings")):
            raise InputError(
                f"{path} holds lhotse's supervisions, but their recordings are not beside it. Give "
                "both one name, with `supervisions` in this one and `recordings` in the other."
            )
        recordings = read_entries(other)
    by_id = {str(recording.get("id")): recording for _, recording in recordings}
    # Cuts that split a supervision each repeat it whole.
    records: dict[tuple[tuple[str, str], ...], Record] = {}
    for where, entry in entries:
        with collecting(faults):
            try:
                for row in _rows(where, entry, by_id):
                    records.setdefault(tuple(row.items()), (where, row))
            except InputError:
                raise
            except (LookupError, TypeError, ValueError, AttributeError) as error:
                raise InputError(
                    f"{where} is not as lhotse writes it ({error!r}). Write the manifest again."
                ) from None
    return list(records.values())


def _partner(path: Path, own: str, other: str) -> Path | None:
    if own not in path.name:
        return None
    name = path.name.replace(own, other)
    names = (name, name.removesuffix(".gz"), f"{name}.gz")
    return next((file for file in map(path.with_name, names) if file.is_file()), None)


def _rows(where: str, entry: dict[str, Any], recordings: dict[str, Any]) -> list[dict[str, str]]:
    if "sources" in entry:
        whole = {"id": entry["id"], "start": 0, "duration": entry["duration"]}
        return [_row(where, whole, entry, 0)]
    if "recording_id" in entry:
        if entry["recording_id"] not in recordings:
            raise InputError(f"{where}: there is no recording {entry['recording_id']}. Add it.")
        return [_row(where, entry, recordings[entry["recording_id"]], 0)]
    if "recording" not in entry:
        raise InputError(
            f"{where}: this lhotse {entry['type']} has no recording of its own. Name the "
            "supervisions, or cuts that are neither mixed nor padded."
        )
    own = {key: entry[key] for key in ("id", "duration", "channel") if key in entry} | {"start": 0}
    return [
        _row(where, supervision, entry["recording"], float(entry["start"]))
        for supervision in entry.get("supervisions") or [own]
    ]


def _row(
    where: str, supervision: dict[str, Any], recording: dict[str, Any], offset: float
) -> dict[str, str]:
    row = {name: cell for name, cell in scalars(supervision).items() if name not in _PLACING}
    row = scalars(supervision.get("custom") or {}) | row
    row["path"] = _file(where, recording, supervision.get("channel"))
    start, length = offset + float(supervision["start"]), float(supervision["duration"])
    if max(start, abs(length - float(recording["duration"]))) > _ROUNDING_SECONDS:
        row |= {"start": f"{abs(start):.6f}", "end": f"{start + length:.6f}"}
        row.setdefault("session", str(recording["id"]))
    return row


def _file(where: str, recording: dict[str, Any], channel: str | list[str] | None) -> str:
    if any(step["name"] != "Resample" for step in recording.get("transforms") or []):
        raise InputError(
            f"{where}: lhotse would transform this recording, for example in speed. Name the "
            "manifest from before that step, or save the audio with `save_audios`."
        )
    wanted = [channel] if isinstance(channel, str) else channel
    sources = [
        source
        for source in recording["sources"]
        if wanted is None or sorted(source["channels"]) == sorted(wanted)
    ]
    if len(sources) != 1:
        raise InputError(
            f"{where}: its channels are not those of one file, and a file's channels are mixed. "
            "Save its audio as a file of its own, for example with lhotse's `save_audios`."
        )
    kind, source = sources[0]["type"], sources[0]["source"]
    file = source if kind == "file" else kind == "command" and decoded_file(source.rstrip("| "))
    if not file:
        raise InputError(
            f"{where}: its audio comes from a source of the type {kind}, but only files are read, "
            "and commands are never run. Save the audio with lhotse's `save_audios`."
        )
    return str(file)
