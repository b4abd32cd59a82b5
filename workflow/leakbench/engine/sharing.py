"""Keeping private files away from git and DVC."""

import re
import shutil
import subprocess
from pathlib import Path

from leakbench.files import atomic


def keep_out_of_git(folder: Path) -> None:
    """Make the folder ignore itself, which holds in any repository that it may lie in."""
    if not (folder / ".gitignore").exists():
        with atomic(folder / ".gitignore") as scratch:
            scratch.write_text("*\n")


def exclude_secret(path: Path) -> None:
    """Make git and DVC pass over this file, whatever its name, if it lies in a repository."""
    path = path.resolve()
    if not shutil.which("git"):
        return
    query = ["git", "rev-parse", "--show-toplevel", "--git-path", "info/exclude"]
    answer = subprocess.run(query, cwd=path.parent, capture_output=True, text=True)
    if answer.returncode:
        return
    top, excluded = answer.stdout.splitlines()
    _ignore(path.relative_to(top), path.parent / excluded)
    root = next((folder for folder in path.parents if (folder / ".dvc").is_dir()), None)
    if root and path.relative_to(root).parts[0] in ("data", "reports"):
        _ignore(path.relative_to(root), root / ".dvcignore")


def _ignore(relative: Path, rules: Path) -> None:
    pattern = re.sub(r"([\\*?\[\] ])", r"\\\1", relative.as_posix())
    rules.parent.mkdir(exist_ok=True)
    with rules.open("a+") as file:
        file.seek(0)
        if f"/{pattern}" not in file.read().splitlines():
            file.write(f"\n/{pattern}\n")
