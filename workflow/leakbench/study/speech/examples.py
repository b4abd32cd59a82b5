"""The job that records one utterance as each attacker gets it, for the report's players."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from leakbench.audio import SAMPLE_RATE, write_audio
from leakbench.study.speech.listing import is_idle, read_listing
from leakbench.study.speech.models import Known, Models
from leakbench.study.speech.protection import Protection
from leakbench.study.speech.recognise import load_attacker
from leakbench.study.speech.sampling import select, study_rng

_LONGEST = 30 * SAMPLE_RATE


def record_examples(
    out: Path,
    corpora: Sequence[Path],
    trained_on: Sequence[Path],
    model: Path,
    folders: Sequence[Path],
    attackers: Mapping[str, Mapping[str, Any]],
    label: Mapping[str, Any],
    seed: int,
    precision: str,
    **protection: Any,
) -> None:
    """An attacker's `model` and `fitted` are indices into `folders`."""
    learnt = {utterance.id for utterance in read_listing(*trained_on)}
    [utterance] = select([u for u in read_listing(*corpora) if u.id not in learnt], {"sample": 1})
    recording, stock = utterance.read(), Models([model], precision)
    version = Protection(model, **protection)(utterance, recording, study_rng(seed, "example"))
    clips = {"original": (recording, stock), "protected": (version.intercepted.signal, stock)}
    for name, attack in attackers.items():
        stack, fitted = ([folders[i] for i in attack[key]] for key in ("model", "fitted"))
        if not any(map(is_idle, stack[1:] or fitted)):
            attacker = load_attacker(model, precision, *fitted, **attack["arguments"])
            models = Models(stack, precision) if len(stack) > 1 else stock
            clips[name] = attacker(version, utterance, recording).waveform, models
    known: Known = []
    examples = []
    for index, (name, (waveform, models)) in enumerate(clips.items()):
        write_audio(out / f"{index}.wav", waveform := waveform[:_LONGEST])
        text = models.run(waveform, known=known if models is stock else None)["text"]
        examples.append({**label, "condition": name, "file": f"{index}.wav", "transcript": text})
    (out / "examples.json").write_text(json.dumps(examples))
