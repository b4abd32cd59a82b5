"""How the VoicePrivacy challenge names its folders: NAME_enrolls, NAME_trials_f, NAME_trials_m.

An entry adds one suffix to each, as in libri_dev_trials_f_mine.
"""

import re
from pathlib import Path

_PART = re.compile(
    r"(?P<name>.+?)_(?P<part>enrolls|trials_(?:mixed|f|m)(?:_common|_all)?)(?P<suffix>[\W_].*|)"
)
_WHOLE_SET = ("enrolls", "trials_f", "trials_m")


def set_folders(path: Path) -> dict[str, Path]:
    """Return, by part, the set that `path` names: by one of its folders, or as NAME + suffix."""
    if not path.parent.is_dir():
        return {}
    own = _PART.fullmatch(path.name)
    wanted = own["name"] + own["suffix"] if own else path.name
    return {
        match["part"]: folder
        for folder in sorted(path.parent.glob("*_*"))
        if (match := _PART.fullmatch(folder.name))
        and match["name"] + match["suffix"] == wanted
        and folder.is_dir()
    }


def corpus_folders(path: Path) -> list[Path]:
    """A folder of trials stands for itself and the enrolment; other names for the whole set."""
    own = _PART.fullmatch(path.name)
    folders = set_folders(path)
    if own and own["part"] != "enrolls":
        parts = ["enrolls", own["part"]] if own["part"] in folders else []
    else:
        by_gender = folders.keys() & {"trials_f", "trials_m"}
        parts = list(_WHOLE_SET) if by_gender else ["enrolls", "trials_mixed"]
    return [folders[part] for part in parts if part in folders]


def is_part(path: Path) -> bool:
    return _PART.fullmatch(path.name) is not None


def without_suffix(folder: Path) -> Path:
    """Return the challenge's own folder, of which this one is the protected version."""
    match = _PART.fullmatch(folder.name)
    return folder.with_name(f"{match['name']}_{match['part']}") if match else folder
