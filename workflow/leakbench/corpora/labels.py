"""Labels that several corpus formats share."""

import logging
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from leakbench.errors import InputError
from leakbench.faults import some
from leakbench.tabular import heading, read_lines

_GENDERS: dict[str, str | None] = {
    **dict.fromkeys(["f", "female", "w", "woman", "femalefeminine"], "f"),
    **dict.fromkeys(["m", "male", "man", "malemasculine"], "m"),
    **dict.fromkeys(["", "u", "unknown", "na", "none", "o", "other", "x", "d", "nb", "nonbinary"]),
}

log = logging.getLogger("leakbench.corpora")


def parse_gender(word: str, where: str) -> str | None:
    if heading(word) not in _GENDERS:
        raise InputError(f"{where}: {word!r} is not a gender. Write f, m, other or unknown.")
    return _GENDERS[heading(word)]


def id_from_path(relative: Path) -> str:
    """Drop the suffix, and spell accents one way, because macOS and Linux differ."""
    return unicodedata.normalize("NFC", relative.as_posix().removesuffix(relative.suffix))


def read_keyed(path: Path, faults: list[str]) -> dict[str, tuple[str, str]]:
    """Read lines of "key value" into key -> (value, "file, line n")."""
    entries: dict[str, tuple[str, str]] = {}
    for number, line in read_lines(path):
        key, *value = line.strip().split(maxsplit=1)
        where = f"{path}, line {number}"
        if key in entries:
            faults.append(f"{where}: {key} is listed twice. Remove or rename one.")
        else:
            entries[key] = "".join(value), where
    return entries


def warn_unused(path: Path, names: Sequence[str]) -> None:
    if names:
        log.warning("%s: left out, because they have no audio: %s.", path, some(names))


def find_audio(written: str, folders: Sequence[Path], where: str, faults: list[str]) -> Path:
    """Return the file as it is written in a list, trying a relative path in each folder."""
    spellings = [unicodedata.normalize(form, written.replace("\\", "/")) for form in ("NFC", "NFD")]
    for folder in folders:
        for spelling in (written, *spellings):
            path = folder / (Path(spelling).expanduser() if written[:2] == "~/" else spelling)
            if len(path.name.encode()) < 256 and path.is_file():
                return path
    faults.append(
        f"{where}: the audio file {written} does not exist. Give its whole path, or its path "
        f"from {folders[0]}."
    )
    return folders[0] / written[:200]
