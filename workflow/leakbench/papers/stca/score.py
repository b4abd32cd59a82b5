"""The job that compares the attacks' reconstructions with the sources."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.metrics.distortion import squared_errors
from leakbench.metrics.verification import linkability
from leakbench.papers.stca.conditions import Condition
from leakbench.papers.stca.sheet import Sheet
from leakbench.study.results import write_results
from leakbench.templates.similarity import cosines

EXAMPLES = 10


def _links(sheet: Sheet, first: np.ndarray, second: np.ndarray) -> dict[str, Any]:
    """Can two databases be joined? Every pair of reconstructions gets a cosine score."""
    scores = cosines(first - first.mean(axis=0), second - second.mean(axis=0))
    identities = sheet.identities[: len(scores)]
    d_sys = linkability(scores.ravel(), (identities[:, None] == identities).ravel())
    return {"link_eer": sheet.eer(scores, identities, identities), "link_d_sys": d_sys}


def _recovery(sheet: Sheet, estimates: np.ndarray, judge: Path | None) -> dict[str, Any]:
    """Judge the first of (C, N, n) candidates and, if there are several, the nearest one too."""
    rows, picks, found = np.arange(estimates.shape[1]), {"": estimates[0]}, dict[str, Any]()
    if len(estimates) > 1:
        nearest = squared_errors(sheet.truth.vectors[rows], estimates).argmin(axis=0)
        picks["shortlist_"], found["shortlist_size"] = estimates[nearest, rows], len(estimates)
    for prefix, picked in picks.items():
        found[f"{prefix}nmse"] = sheet.nmse(picked)
        if judge:
            from leakbench.papers.stca.recognise import read_digits

            right = read_digits(judge, picked) == sheet.truth.labels[rows]
            found[f"{prefix}accuracy"] = sheet.percent(right, rows)
        if sheet.gallery and len((accepted := sheet.gallery.accepts(picked))[1]):
            found[f"{prefix}accepted"] = sheet.percent(*accepted)
    return found


def score(
    out: Path, runs: list[Path], names: list[str], judge: Path | None = None, **setup: Any
) -> None:
    sheet, count = Sheet(**setup), 0
    examples = {"original": sheet.truth.vectors[:EXAMPLES]}
    for name, folder in zip(names, runs, strict=True):
        conditions, label = json.loads((folder / "attack.json").read_bytes())
        for case in (Condition(**fields) for fields in conditions):
            estimates = case.load(folder).astype(np.float32)
            found = (
                _links(sheet, *estimates) if case.linking else _recovery(sheet, estimates, judge)
            )
            if (file := folder / f"{case.key}.inferred.npy").exists():
                rows = np.arange(estimates.shape[1])
                found["inferred"] = sheet.percent(np.load(file) == sheet.truth.labels[rows], rows)
            if case.s_y:
                sheet.add(f"authorised-{name}", "bound", case, found)
            else:
                sheet.add(name, "attack", case, found, **label)
            if case == Condition(case.samples, sheet.s_x, case.s_ns):
                examples[f"{case.s_ns} {name}"], count = estimates[0, :EXAMPLES], case.samples

    found = _recovery(sheet, sheet.truth.vectors[None, :count], judge)
    if sheet.gallery:
        found["background_speakers"] = len(set(sheet.system.known.labels))
    sheet.add("plain", "control", Condition(count, sheet.s_x, 0), found)
    write_results(out, sheet.rows)
    about = {"samples": min(count, len(sheet.identities)), "dimension": len(sheet.system.mean)}
    (out / "corpus.json").write_text(json.dumps({sheet.dataset: about}))
    if (shape := sheet.truth.image_shape) is not None:
        images = {key: rows.reshape(-1, *shape) for key, rows in examples.items()}
        np.savez_compressed(out / "template_examples.npz", allow_pickle=False, **images)
