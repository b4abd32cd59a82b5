"""The objects of a JSON or JSON-lines file, with numbers kept as they are written."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeAlias

from leakbench.errors import InputError
from leakbench.tabular import open_text, read_text
from leakbench.workbooks import is_workbook

Entry: TypeAlias = tuple[str, dict[str, Any]]  # where it stands, the object
Record: TypeAlias = tuple[str, dict[str, str]]  # where it stands, cells by column

_CONTENT = re.compile(r"\S")


def is_json(path: Path) -> bool:
    if is_workbook(path):
        return False
    with open_text(path) as file:
        return path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl")) or (
            file.read(2) == '{"'
        )


def read_entries(path: Path) -> list[Entry]:
    """Read one object a line, a list of objects, or an object that holds one for each id."""
    values = list(_values(path))
    only = values[0][1] if len(values) == 1 else None
    if isinstance(only, list):
        values = [(f"{path}, entry {number}", one) for number, one in enumerate(only, 1)]
    elif isinstance(only, dict) and all(isinstance(one, dict) for one in only.values()):
        values = [(f"{path}, entry {name}", {"id": name} | one) for name, one in only.items()]
    for where, value in values:
        if not isinstance(value, dict):
            raise InputError(f'{where} is not an object. Write one such as {{"path": "a.wav"}}.')
    return values


def scalars(entry: Mapping[str, Any]) -> dict[str, str]:
    """Return the fields that hold a text, a number or a truth value."""
    return {
        name: value.strip() if isinstance(value, str) else json.dumps(value)
        for name, value in entry.items()
        if isinstance(value, str | bool)
    }


def _values(path: Path) -> Iterator[tuple[str, Any]]:
    text = read_text(path)
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, object_pairs_hook=_object)
    line, counted, position = 1, 0, 0
    while content := _CONTENT.search(text, position):
        line, counted = line + text.count("\n", counted, content.start()), content.start()
        try:
            value, position = decoder.raw_decode(text, counted)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {error.lineno} is not valid JSON ({error.msg}). Correct it."
            ) from None
        except RecursionError:
            raise InputError(f"{path}, line {line} is nested too deeply. Flatten it.") from None
        except KeyError as error:
            raise InputError(
                f"{path}, from line {line}: {error} is listed twice. Remove or rename one."
            ) from None
        yield f"{path}, line {line}", value


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(entry := dict(pairs)) < len(pairs):
        raise KeyError(Counter(name for name, _ in pairs).most_common(1)[0][0])
    return entry
