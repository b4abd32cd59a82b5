"""The file that says whose vectors are whose, where their own file does not."""

from dataclasses import replace
from pathlib import Path

from leakbench.corpora.labelled import NAMES, LabelledVectors, with_columns
from leakbench.corpora.vector_arrays import as_text, read_array
from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.tabular import Row, find_columns, read_rows

_SUFFIXES = (".txt", ".csv", ".tsv", ".xlsx", ".npy")
_TITLE_ROWS = 20


def labels_beside(path: Path, has_ids: bool) -> Path | None:
    names = [f"{path.stem}.labels{suffix}" for suffix in _SUFFIXES]
    found = [file for name in names if (file := path.with_name(name)).is_file()]
    if len(found) > 1:
        raise InputError(f"{some(found)} could each label {path}. Keep one, or name it.")
    utt2spk = path.with_name("utt2spk")
    return found[0] if found else utt2spk if has_ids and utt2spk.is_file() else None


def with_labels(data: LabelledVectors, source: Path, path: Path) -> LabelledVectors:
    """Match by id where both files have ids, and otherwise by order."""
    listed = with_columns(data.vectors, _read_columns(path, data.ids or []))
    assert listed.subjects is not None
    if data.ids and listed.ids:
        places: dict[str, int] = {}
        for place, name in enumerate(listed.ids):
            if listed.subjects[places.setdefault(name, place)] != listed.subjects[place]:
                raise InputError(f"{path} gives {name} two subjects. Remove or rename one.")
        if missing := [name for name in data.ids if name not in places]:
            raise InputError(f"{path} has no subject for {some(missing)} of {source}. Add them.")
        order = [places[name] for name in data.ids]
    elif len(listed.subjects) == len(data.vectors):
        order = list(range(len(data.vectors)))
    else:
        raise InputError(
            f"{path} has {len(listed.subjects):,} labels, but {source} has {len(data.vectors):,} "
            "vectors. Give one subject for each vector, in their order."
        )
    return replace(
        data,
        subjects=[listed.subjects[place] for place in order],
        ids=data.ids or listed.ids,
        labels=data.labels | {name: [x[i] for i in order] for name, x in listed.labels.items()},
    )


def _read_columns(path: Path, ids: list[str]) -> dict[str, list[str]]:
    """The file's columns by name. One is of subjects."""
    if path.suffix.lower() == ".npy":
        return {"subject": as_text(read_array(path))}
    rows = read_rows(path)
    if all(len(cells) == 1 for _, cells in rows):
        pairs = [(line, cells[0].split()) for line, cells in rows]
        rows = pairs if _are_pairs(pairs, ids) else rows  # else the blanks are within names
    for place, (_, header) in enumerate(rows[:_TITLE_ROWS]):
        names = find_columns(header, NAMES)
        if "subjects" in names:
            return _columns(path, header, rows[place + 1 :], names["subjects"])
    if _are_pairs(rows, ids):
        return _columns(path, ["id", "subject"], rows, 1)
    return _columns(path, ["subject"], rows, 0)


def _are_pairs(rows: list[Row], ids: list[str]) -> bool:
    """Whether the rows are `id subject`."""
    firsts = {cells[0] for _, cells in rows if len(cells) == 2}
    return len(firsts) == len(rows) or not firsts.isdisjoint(ids)


def _columns(path: Path, header: list[str], rows: list[Row], subject: int) -> dict[str, list[str]]:
    for line, cells in rows:
        if len(cells) != len(header) or not cells[subject]:
            raise InputError(
                f"{path}, line {line}: cannot find the subject. Write one subject a line, or "
                "`id subject` with each id once, or a table with the heading subject."
            )
    return {name: [cells[place] for _, cells in rows] for place, name in enumerate(header) if name}
