"""The job that compares the attacks' reconstructions with the sources."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from leakbench.metrics.distortion import squared_errors
from leakbench.metrics.verification import linkability
from leakbench.study.templates.conditions import Condition
from leakbench.study.templates.folders import Part
from leakbench.study.templates.gallery import Gallery
from leakbench.study.templates.tidy import Measure, Sheet
from leakbench.templates.authorised import cosines

EXAMPLES = 10


def _links(sheet: Sheet, first: np.ndarray, second: np.ndarray) -> dict[str, Measure]:
    """Can two databases be joined? Every pair of reconstructions gets a cosine score."""
    scores = cosines(first - first.mean(axis=0), second - second.mean(axis=0))
    identities = sheet.identities[: len(scores)]
    mated = identities[:, None] == identities
    return {
        "link_eer": sheet.eer(scores, identities, identities),
        "link_d_sys": Measure(linkability(scores.ravel(), mated.ravel())),
    }


def _recovery(
    sheet: Sheet, estimates: np.ndarray, digits: np.ndarray | None, gallery: Gallery | None
) -> dict[str, Measure]:
    """Judge the first of (C, N, n) candidates and, if there are several, the nearest one too."""
    rows = np.arange(estimates.shape[1])
    picks = {"": np.zeros_like(rows)}
    if len(estimates) > 1:
        picks["shortlist_"] = squared_errors(sheet.truth.vectors[rows], estimates).argmin(axis=0)
    measures = {}
    for prefix, pick in picks.items():
        measures[f"{prefix}nmse"] = sheet.nmse(estimates[pick, rows])
        if digits is not None and sheet.truth.labels is not None:
            right = digits[pick, rows] == sheet.truth.labels[rows]
            measures[f"{prefix}accuracy"] = sheet.percent(right)
        if gallery and len((accepted := gallery.accepts(estimates[pick, rows]))[1]):
            measures[f"{prefix}accepted"] = sheet.percent(*accepted)
    if len(estimates) > 1:
        measures["shortlist_size"] = Measure(len(estimates))
    return measures


def score(
    out: Path,
    background: Path,
    sources: Path,
    attacks: list[Path],
    names: list[str],
    dataset: str,
    defended: list[list[int]],
    setup: dict[str, Any],
    recognised: Path | None = None,
) -> None:
    known, truth = Part.load(background), Part.load(sources)
    sheet = Sheet(dataset, known.system(setup), truth)
    gallery = None if truth.enrol is None else Gallery(truth)
    digits = dict(np.load(recognised / "digits.npz")) if recognised else {}
    curves, examples, singles = [], {"original": truth.vectors[:EXAMPLES]}, []
    for index, (name, folder) in enumerate(zip(names, attacks, strict=True)):
        record = json.loads((folder / "attack.json").read_bytes())
        threat = "known parameters" if record["knows_parameters"] else "unknown parameters"
        for condition in (Condition(**fields) for fields in record["conditions"]):
            estimates = condition.load([folder]).astype(np.float32)
            if condition.linking:
                measures = _links(sheet, *estimates)
            else:
                read = digits.get(f"{index} {condition.key}")
                measures = _recovery(sheet, estimates, read, gallery)
            if condition.s_y:
                sheet.add(f"authorised-{name}", "authorised", condition, measures)
                continue
            sheet.add(name, "attack", condition, measures, threat=threat)
            if condition == Condition(condition.samples, condition.s_x, condition.s_ns):
                examples[f"{condition.s_x} {condition.s_ns} {name}"] = estimates[0, :EXAMPLES]
                singles.append(condition)
        curves += [
            {"dataset": dataset, "attack": name, "network": network, "tenth": tenth, "error": error}
            for network, curve in record["curves"].items()
            for tenth, error in enumerate(curve, 1)
        ]

    unprotected = Condition(singles[0].samples, singles[0].s_x, 0)
    originals = truth.vectors[None, : unprotected.samples]
    measures = _recovery(sheet, originals, digits["original"][None] if digits else None, gallery)
    del measures["nmse"]
    if gallery and known.labels is not None:
        measures["background_speakers"] = Measure(len(np.unique(known.labels)))
    sheet.add("control-original", "control", unprotected, measures)
    sheet.write(out, defended)
    pd.DataFrame(curves).to_csv(out / "template_training.csv", index=False, float_format="%.6g")
    if truth.shape:
        images = {key: rows.reshape(-1, *truth.shape) for key, rows in examples.items()}
        np.savez_compressed(out / "template_examples.npz", allow_pickle=False, **images)
