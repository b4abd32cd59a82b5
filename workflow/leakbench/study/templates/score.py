"""The jobs that measure: the only ones that compare anything with the truth."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from leakbench.metrics.metric import Metric
from leakbench.metrics.templates import D_SYS, EER, FRR, INVERSION, LINKING, TOP1
from leakbench.plugins import load
from leakbench.schemes import build, default_scores
from leakbench.study.results import write_results
from leakbench.study.settings import listed
from leakbench.study.templates.folders import Vectors
from leakbench.study.templates.matchers import Matchers, between, in_order
from leakbench.study.templates.sheet import Row, Sheet
from leakbench.study.templates.system import System
from leakbench.study.templates.trials import Trials, by_cosine
from leakbench.templates.attacks.running import STILL_IMPROVING, late_gain

ENOUGH_BACKGROUND = 20  # subjects


def _loaded(references: Sequence[str]) -> list[Metric]:
    return [metric for reference in references for metric in listed(load(reference))]


def _background_subjects(data: Path, folds: np.ndarray) -> int:
    known = Vectors.load(data, "background")
    return min(len(set(known.labels[known.folds != fold])) for fold in set(folds))


def controls(
    out: Path, data: Path, dataset: str, standardised: bool, seed: int, metrics: Sequence[str] = ()
) -> None:
    """The figures of the unprotected vectors, and the linkability of pure noise."""
    trials = Trials(truth := Vectors.load(data, "sources"), seed)
    sheet = Sheet(trials, _loaded(metrics))
    scores, everyone = trials.plain(*trials.everyone), np.ones(len(truth.labels), bool)
    threshold = trials.threshold(scores)
    as_is = trials.inversion(truth.vectors[None], everyone, lambda *p: trials.plain(*p) > threshold)
    rows = [
        *sheet.rows([EER, FRR], trials.recognition(scores), attack="plain"),
        *sheet.rows([*INVERSION, *sheet.extra], as_is, attack="plain"),
        *sheet.rows(LINKING, trials.linking(trials.plain), attack="plain"),
        *sheet.rows([D_SYS], sheet.noise, attack="noise-floor"),
    ]
    label = {"kind": "templates", "dataset": dataset, "scheme": "none", "role": "control"}
    write_results(out, (row | label for row in rows))
    treated = "centred on their mean and scaled to length 1" if standardised else "used as they are"
    about = {
        "subjects": int(truth.labels.max() + 1),
        "samples": len(truth.labels),
        "dimension": truth.vectors.shape[1],
        "training_subjects": _background_subjects(data, truth.folds),
        "note": f"The vectors were {treated}. Figures are averaged over {truth.folds.max() + 1} "
        f"keys, each with its own share of the subjects. Thresholds are set to "
        f"{trials.false_accepts:g}% false accepts.",
    }
    (out / "corpus.json").write_text(json.dumps({dataset: about}))


def _estimates(folder: Path, folds: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each experiment: (C, N, n) candidates, and which sources were attacked."""
    stored, found, sizes = dict(np.load(folder / "estimates.npz")), {}, np.bincount(folds)
    for name in (key.removeprefix("0 ") for key in stored if key.startswith("0 ")):
        parts = [stored[f"{fold} {name}"] for fold in range(len(sizes))]
        most, dimension = max(map(len, parts)), parts[0].shape[2]
        estimates = np.zeros((most, len(folds), dimension), np.float32)
        attacked = np.zeros(len(folds), bool)
        for fold, part in enumerate(parts):
            rows = np.flatnonzero(folds == fold)[: part.shape[1]]
            estimates[:, rows], attacked[rows] = part[np.arange(most) % len(part)], True
        found[name] = estimates, attacked
    return found


def _attack_rows(
    sheet: Sheet, matchers: Matchers | None, name: str, folder: Path, held: int
) -> Iterator[Row]:
    record, trials = json.loads((folder / "attack.json").read_bytes()), sheet.trials
    improving = any(late_gain(curve) > STILL_IMPROVING for curve in record["curves"].values())
    label = {"role": "attack", "attack": name, "threat": record["threat"]}
    label |= {"trained": record["threat"] != "no-key", "flag": "improving" * improving}
    found = _estimates(folder, trials.truth.folds)
    if "links" in found:
        linked = trials.linking(by_cosine(found["single"][0], found.pop("links")[0]))
        yield from sheet.rows(LINKING, linked, **label)
    for experiment, (estimates, attacked) in found.items():
        own = label | {"held": held if experiment == "reenrolment" else 1}
        if experiment.isdigit():
            own |= {"attack": f"{name}-{experiment}", "pairs": int(experiment)}
        renewed = matchers.accepts(estimates) if matchers else None
        evidence = trials.inversion(estimates, attacked, renewed)
        yield from sheet.rows([*INVERSION, *sheet.extra], evidence, **own)
        yield sheet.wrong_subject(evidence)


def _matcher_rows(
    sheet: Sheet, matchers: Matchers, stolen: np.ndarray, scopes: Sequence[str]
) -> Iterator[Row]:
    """What the scheme's own score gives its user, a thief of the key, and one who has no key."""
    trials, user = sheet.trials, {"role": "authorised", "attack": "authorised"}
    keyed, shared = matchers.system.protector.is_keyed, trials.recognition(matchers.scores)
    # Own keys alone would flatter a scheme: templates that held nothing but the key would do.
    yield from sheet.rows([EER, FRR], shared, **user, key_scope="system" * keyed)
    if keyed and "subject" in scopes:
        own = trials.recognition(matchers.own_keys()(*trials.everyone))
        yield from sheet.rows([EER, FRR], own, **user, key_scope="subject")
    # Every scheme that recognises anyone fails this test, so it is shown and not judged.
    shared.samples["top1"] = trials.identified(matchers.shared_key(trials.truth.vectors))
    thief = {"role": "bound", "attack": "matcher", "threat": "stolen-key", "secret": "subject"}
    yield from sheet.rows([EER, TOP1], shared, **thief)
    linked = trials.linking(between(matchers.system.compare, stolen[:, 0], stolen[:, 1]))
    yield from sheet.rows(LINKING, linked, role="attack", attack="matcher", threat="no-key")


def score(
    out: Path,
    data: Path,
    stolen: Path,
    attacks: Sequence[Path],
    names: Sequence[str],
    label: Mapping[str, Any],
    scopes: Sequence[str],
    doubts: Mapping[str, str],
    seed: int,
    metrics: Sequence[str] = (),
    scheme: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> None:
    """`doubts` holds flags on every attack, with their remedies. `label` may replace their role."""
    trials = Trials(truth := Vectors.load(data, "sources"), seed)
    sheet, arrays = Sheet(trials, _loaded(metrics)), np.load(stolen / "stolen.npz")
    parts = (arrays[f"templates {fold}"].swapaxes(0, 1) for fold in range(len(arrays) // 2))
    templates, matchers = in_order(truth.folds, parts), None
    if scheme:
        matchers = Matchers(
            System(build(scheme, options or {}), truth.vectors.shape[1], seed), trials
        )
        rows = list(_matcher_rows(sheet, matchers, templates, scopes))
    else:
        scores = between(default_scores, templates[:, 0], templates[:, 0])(*trials.everyone)
        user = {"role": "authorised", "attack": "authorised"}
        rows = sheet.rows([EER, FRR], trials.recognition(scores), **user)
    for name, folder in zip(names, attacks, strict=True):
        rows += _attack_rows(sheet, matchers, name, folder, templates.shape[1])

    few = ["few-background"] * (_background_subjects(data, truth.folds) < ENOUGH_BACKGROUND)
    for row in (row for row in rows if row["role"] == "attack"):
        row["flag"] = ";".join(filter(None, [row.get("flag"), *few, *doubts]))
        row["remedy"] = " ".join(doubts.values())
        if row["threat"] == "known-pairs" and matchers and matchers.system.protector.is_keyed:
            # Pairs of other subjects teach nothing unless they share the key.
            row |= {"key_scope": "system", "role": "attack" if "system" in scopes else "bound"}
    wrong = sorted((row for row in rows if row["role"] == "control"), key=lambda row: row["value"])
    rows = [row for row in rows if row["role"] != "control"] + wrong[-1:]
    kept = [row for row in rows if row["role"] == "attack" or "role" not in label]
    write_results(out, (row | dict(label) for row in kept))
