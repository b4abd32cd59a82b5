"""What a report was made from, and on what."""

import json
import subprocess
from collections import Counter, defaultdict
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import Any

from leakbench.report.results import Results


def provenance(results: Results) -> dict[str, Any]:
    """It holds the study's whole record, so that the report can be rebuilt from it."""
    study = {"models": {}, "data": {}, "config": {}, **results.study}
    name = study.pop("name", "")
    return study | {
        "study": name,
        "commit": study.get("commit") or _commit(),
        "corpus": results.record("corpus.json"),
        "jobs": [json.loads(file.read_bytes()) for file in results.files("job.json")],
    }


def _commit() -> str:
    """Of a checkout, or the one that pip installed. Empty for a release, which has its version."""

    def git(*arguments: str) -> str:
        folder = Path(__file__).parents[1]
        return subprocess.check_output(
            ["git", *arguments], cwd=folder, stderr=subprocess.DEVNULL, text=True
        ).strip()

    with suppress(OSError, subprocess.CalledProcessError):
        git(
            "ls-files", "--error-unmatch", __file__
        )  # an environment may lie in a user's repository
        return git("rev-parse", "HEAD") + "-modified" * bool(git("status", "--porcelain", "."))
    with suppress(PackageNotFoundError):
        origin = json.loads(distribution("leakbench").read_text("direct_url.json") or "{}")
        return origin.get("vcs_info", {}).get("commit_id", "")
    return ""


def overview(record: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Condense the record into short lists for the page."""
    versions = defaultdict(set)
    for job in record["jobs"]:
        for library, version in (job.get("versions") or {}).items():
            versions[library].add(str(version))
    hardware = Counter(
        ", ".join(filter(None, (job.get("device"), job.get("precision")))) or "no model"
        for job in record["jobs"]
    )
    lists = {
        "Code": {"leakbench commit": record["commit"] or "none: see its version"}
        | {name: ", ".join(sorted(found)) for name, found in sorted(versions.items())},
        "Model revisions": record["models"],
        "Jobs by device and precision": dict(sorted(hardware.items())),
    }
    for name in record["data"] | record["corpus"]:
        facts = record["data"].get(name, {}) | record["corpus"].get(name, {})
        lists[f"Data: {name}"] = {key.replace("_", " "): fact for key, fact in facts.items()}
    return {title: entries for title, entries in lists.items() if entries}
