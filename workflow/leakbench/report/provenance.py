"""What a report was made from, and on what."""

import json
from collections import Counter, defaultdict
from typing import Any

from leakbench.report.results import Results


def provenance(results: Results) -> dict[str, Any]:
    study = results.study
    return {
        "study": study.get("name", ""),
        "models": study.get("models", {}),
        "data": study.get("data", {}),
        "corpus": results.record("corpus.json"),
        "jobs": [json.loads(file.read_bytes()) for file in results.files("job.json")],
        "config": study.get("config", {}),
    }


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
        "Model revisions": record["models"],
        "Data hashes": record["data"],
        "Speech corpus": {key.replace("_", " "): v for key, v in record["corpus"].items()},
        "Jobs by device and precision": dict(sorted(hardware.items())),
        "Libraries": {name: ", ".join(sorted(found)) for name, found in sorted(versions.items())},
    }
    return {title: entries for title, entries in lists.items() if entries}
