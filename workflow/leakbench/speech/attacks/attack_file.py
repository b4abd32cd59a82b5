"""attack.json: what a fitted attack chose."""

import json
from pathlib import Path
from typing import Any

from leakbench.errors import InputError

VERSION = 1


def write_attack(folder: Path, idle: bool, method: str, **choices: Any) -> None:
    content = {"version": VERSION, "idle": idle, "method": method} | choices
    (folder / "attack.json").write_text(json.dumps(content))


def read_attack(folder: Path) -> dict[str, Any]:
    content = json.loads((folder / "attack.json").read_bytes())
    if content["version"] != VERSION:
        raise InputError(f"{folder} has attack format {content['version']}. Upgrade leakbench.")
    return content
