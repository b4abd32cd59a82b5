"""The conditions that each experiment consists of."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product

from leakbench.papers.stca.conditions import Condition
from leakbench.papers.stca.settings import DatasetSettings, Experiment, Level
from leakbench.templates.encoder import check_budget


def conditions(
    settings: DatasetSettings, length: int, experiments: Iterable[Experiment]
) -> list[Condition]:
    """Each condition once, grouped by clean encoder with the main one first."""
    found = [each for name in experiments for each in _experiment(settings, length, name)]
    for condition in found:
        check_budget(condition.s_x, condition.s_ns, length)
    return sorted(
        dict.fromkeys(found),
        key=lambda each: (each.s_x != settings.sparsity, each.s_x, each.scheme != "stca"),
    )


def _experiment(settings: DatasetSettings, length: int, name: Experiment) -> list[Condition]:
    def main(level: Level) -> Condition:
        s_ns = length - settings.sparsity if level == "all" else level
        return Condition(settings.samples, settings.sparsity, s_ns)

    def sweep(level: Level, **changes: object) -> Condition:
        return replace(main(level), samples=settings.sweep_samples, **changes)  # type: ignore[arg-type]

    noises, defended = (0.0, settings.source_noise), settings.defence_ambiguization
    repeats = list(product(settings.reenrolment.ambiguization, ("same", "different"), noises))
    match name:
        case "single":
            return [main(level) for level in settings.ambiguization]
        case "curves":
            return _curves(settings, length)
        case "matrices":
            return [main(0), sweep(0, matrix=min({"orthonormal", "iid"} - {settings.projection}))]
        case "reenrolment":
            return [
                sweep(level, templates=count, projections=projections, source_noise=noise)
                for level, projections, noise in repeats
                for count in settings.reenrolment.counts
            ]
        case "links":
            return [
                sweep(level, templates=2, projections=projections, source_noise=noise, linking=True)
                for level, projections, noise in repeats
            ]
        case "defence":
            changed = product(("centred", "decoys"), defended)
            return [*map(main, defended), *(sweep(level, scheme=s) for s, level in changed)]
        case "decoys":
            return [sweep(level, scheme="decoys") for level in defended]
        case "decoy-pairs":
            return [
                sweep(level, scheme="decoys", templates=2, source_noise=noise)
                for level, noise in product(defended, noises)
            ]


def _curves(settings: DatasetSettings, length: int) -> list[Condition]:
    """Figure 2: clean codes, ambiguized ones, and the authorised user at the largest S_ns."""
    found, levels = [], settings.curves.ambiguization
    for s_x in (settings.sparsity, *settings.curves.sparsities):
        samples = settings.samples if s_x == settings.sparsity else settings.sweep_samples
        found += [Condition(samples, s_x, s_ns) for s_ns in (0, *levels)]
        for factor in settings.curves.probe_factors:
            s_y = min(length, max(1, round(factor * s_x)))
            found.append(
                Condition(samples, s_x, max(levels), s_y=s_y, probe_noise=settings.probe_noise)
            )
    return found
