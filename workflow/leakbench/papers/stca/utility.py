"""The job that measures what the authorised user gets from the same templates."""

from pathlib import Path
from typing import Any

import numpy as np

from leakbench.papers.stca.conditions import Condition
from leakbench.papers.stca.sheet import Sheet
from leakbench.study.results import write_results
from leakbench.study.templates.folders import stream
from leakbench.templates.authorised import fuse, match, shrink
from leakbench.templates.matching import likelihood_ratios

MOST_ENROLLED = 500  # every template meets every probe


def _recognition(sheet: Sheet, scores: np.ndarray) -> dict[str, Any]:
    """Verification and identification, from scores between those enrolled and the probes."""
    enrolled = probes = np.arange(len(scores))
    if sheet.gallery:
        enrolled, probes = sheet.gallery.speakers, sheet.gallery.trials
    identities = sheet.identities[probes]
    first = sheet.percent(enrolled[scores.argmax(axis=0)] == identities, probes)
    return {"eer": sheet.eer(scores, enrolled, identities), "rank1": first}


def measure(
    out: Path, made: list[Path], conditions: list[Any], probe_noise: float, **setup: Any
) -> None:
    """A speaker's probe is another recording. Any other probe is the source plus noise."""
    sheet, listed = Sheet(**setup), [Condition(**fields) for fields in conditions]
    system, gallery, sources = sheet.system, sheet.gallery, sheet.truth.vectors
    noise, count = probe_noise * system.variance, max(case.samples for case in listed)
    probes = system.noisy(sources[:count], probe_noise, stream(system.seed, "probes"))
    shrunk = shrink(probes, system.mean, system.variance, noise)
    error, population = noise / (1 + probe_noise), system.known.vectors[:1000]

    for case in (case for case in listed if not case.s_y):
        templates, scheme = case.load(*made)[0], system.schemes(case)[0]
        if gallery:
            models = gallery.enrolment[:, : len(templates)] @ templates.astype(np.float32)
            scores = match(models, sources[gallery.trials], scheme, system.mean)
            sheet.add("authorised", "authorised", case, _recognition(sheet, scores))
            continue
        if case.s_x == sheet.s_x:
            rows = np.arange(min(len(templates), MOST_ENROLLED))
            scores = likelihood_ratios(templates[rows], shrunk[rows], error, scheme, population)
            sheet.add("authorised", "authorised", case, _recognition(sheet, scores))
        threshold = float(scheme.thresholds(population).mean())
        fused = fuse(templates, shrunk[: len(templates)], error, scheme, threshold)
        sheet.add("authorised-fusion", "bound", case, {"nmse": sheet.nmse(fused)})

    plain, enrolled = Condition(count, sheet.s_x, 0), sources[: min(count, MOST_ENROLLED)]
    nearness = enrolled @ probes[: len(enrolled)].T - np.square(enrolled).sum(1)[:, None] / 2
    nearness -= np.square(probes[: len(enrolled)]).sum(1) / 2
    sheet.add(
        "plain", "control", plain, _recognition(sheet, gallery.scores if gallery else nearness)
    )
    if not gallery:
        sheet.add("control-probe", "control", plain, {"nmse": sheet.nmse(shrunk)})
    write_results(out, sheet.rows)
