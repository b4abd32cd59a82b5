"""The job that measures what the authorised user gets from the same templates."""

from pathlib import Path
from typing import Any

import numpy as np

from leakbench.study.templates.conditions import Condition, add_noise, stream
from leakbench.study.templates.folders import Part
from leakbench.study.templates.gallery import Gallery
from leakbench.study.templates.tidy import Measure, Sheet
from leakbench.templates.authorised import fuse, match, shrink
from leakbench.templates.matching import likelihood_ratios

MOST_ENROLLED = 500  # every template meets every probe


def _recognition(
    sheet: Sheet, scores: np.ndarray, enrolled: np.ndarray, probes: np.ndarray
) -> dict[str, Measure]:
    """Verification and identification, from scores between identities and rows of probes."""
    identities = sheet.identities[probes]
    return {
        "eer": sheet.eer(scores, enrolled, identities),
        "rank1": sheet.percent(enrolled[scores.argmax(axis=0)] == identities, probes),
    }


def measure(
    out: Path,
    background: Path,
    sources: Path,
    protected: list[Path],
    conditions: list[dict[str, Any]],
    probe_noise: float,
    dataset: str,
    defended: list[list[int]],
    setup: dict[str, Any],
) -> None:
    """A speaker's probe is another recording. Any other probe is the source plus noise."""
    known, truth = Part.load(background), Part.load(sources)
    system = known.system(setup)
    sheet, gallery = Sheet(dataset, system, truth), None if truth.enrol is None else Gallery(truth)
    listed = [Condition(**fields) for fields in conditions]
    noise = probe_noise * system.variance
    count = max(condition.samples for condition in listed)
    probes = add_noise(truth.vectors[:count], noise, stream(system.seed, "probes"))
    shrunk = shrink(probes, system.mean, system.variance, noise)
    error, population = noise / (1 + probe_noise), known.vectors[:1000]

    for condition in listed:
        templates, scheme = condition.load(protected)[0], system.schemes(condition)[0]
        if condition.s_y:
            continue
        if gallery:
            own = (gallery.speakers[:, None] == gallery.labels) & gallery.enrol
            models = own[:, : len(templates)] @ templates.astype(np.float32)
            scores = match(models, truth.vectors[gallery.trials], scheme, system.mean)
            measures = _recognition(sheet, scores, gallery.speakers, gallery.trials)
            sheet.add("authorised", "authorised", condition, measures)
            continue
        if condition.s_x == listed[0].s_x:
            rows = np.arange(min(len(templates), MOST_ENROLLED))
            scores = likelihood_ratios(templates[rows], shrunk[rows], error, scheme, population)
            sheet.add(
                "authorised", "authorised", condition, _recognition(sheet, scores, rows, rows)
            )
        threshold = float(scheme.thresholds(population).mean())
        fused = fuse(templates, shrunk[: len(templates)], error, scheme, threshold)
        sheet.add("authorised-fusion", "authorised", condition, {"nmse": sheet.nmse(fused)})

    unprotected = Condition(count, listed[0].s_x, 0)
    if gallery:
        measures = _recognition(sheet, gallery.scores, gallery.speakers, gallery.trials)
        sheet.add("control-original", "control", unprotected, measures)
    else:
        sheet.add("control-probe", "control", unprotected, {"nmse": sheet.nmse(shrunk)})
    sheet.write(out, defended)
