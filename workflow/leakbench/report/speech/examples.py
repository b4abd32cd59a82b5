"""One utterance as it was spoken, as it was sent, and as each attacker recovers it."""

import json
from collections import defaultdict

from leakbench.report.parts import Clip, Listening
from leakbench.report.results import Results
from leakbench.report.speech.labels import condition_label, condition_order, setting_label
from leakbench.report.speech.measurements import ORTHOGONAL


def examples(results: Results) -> list[Listening]:
    settings: dict[tuple[str, int | None], dict[str, Clip]] = defaultdict(dict)
    for index in results.files("examples.json"):
        for entry in json.loads(index.read_bytes()):
            label, file = condition_label(entry["condition"]), index.parent / entry["file"]
            clip = Clip(label, file, entry.get("transcript") or "")
            settings[entry["scheme"], entry.get("n_keys")][entry["condition"]] = clip
    original = {k: v for clips in settings.values() for k, v in clips.items() if k == "original"}
    parts = []
    # The largest key comes first, being the scheme's best case.
    for scheme, n_keys in sorted(settings, key=lambda s: (s[0] != ORTHOGONAL, s[0], -(s[1] or 0))):
        if scheme != "none":
            clips = original | settings[scheme, n_keys]
            ordered = [clips[condition] for condition in sorted(clips, key=condition_order)]
            parts.append(Listening(setting_label(scheme, n_keys), ordered))
    return parts
