"""Labels that several corpus formats share."""

import logging
import os
import re
import shlex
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
    **dict.fromkeys(["transgender", "intersex", "diverse", "unspecified", "notspecified"]),
    **dict.fromkeys(["donotwishtosay", "prefernottosay", "prefernottoanswer"]),
}

log = logging.getLogger("leakbench.corpora")


def parse_gender(word: str, where: str) -> str | None:
    if heading(word) not in _GENDERS:
        raise InputError(f"{where}: {word!r} is not a gender. Write f, m, other or unknown.")
    return _GENDERS[heading(word)]


def expand_home(path: str | Path) -> Path:
    """Unlike Path.expanduser, leave the name of an unknown user, to be reported as missing."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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


def decoded_file(command: str) -> str | None:
    """Return the file of a plain `flac -c -d -s FILE`, which is read instead of being run."""
    try:
        program, *words = shlex.split(command)
    except ValueError:
        return None
    files = [word for word in words if not re.fullmatch(r"-[cds]+|--(stdout|decode|silent)", word)]
    is_plain = Path(program).name == "flac" and len(files) == 1 and len(words) > 1
    return files[0] if is_plain and not files[0].startswith("-") else None


def find_audio(written: str, folders: Sequence[Path], where: str, faults: list[str]) -> Path:
    """Return the file as it is written in a list, trying a relative path in each folder."""
    spellings = [unicodedata.normalize(form, written.replace("\\", "/")) for form in ("NFC", "NFD")]
    for folder in folders:
        for spelling in (written, *spellings):
            path = folder / expand_home(spelling)
            if os.path.isfile(path):  # noqa: PTH113  (Path.is_file raises on a very long name)
                return path
    faults.append(
        f"{where}: the audio file {written} does not exist. Give its whole path, or its path "
        f"from {folders[0]}."
    )
    return folders[0] / written[:200]
