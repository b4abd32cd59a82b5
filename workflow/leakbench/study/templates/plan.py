"""The jobs of the template half: split the data, protect, attack and measure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from leakbench.engine.job import Job
from leakbench.errors import InputError
from leakbench.papers.stca.plan import plan_paper
from leakbench.schemes import build
from leakbench.study.plugins import is_built_in
from leakbench.study.positive_control import if_at_stake
from leakbench.study.settings import SchemeSettings
from leakbench.study.templates.attack_choice import check_attacks, choose_attacks
from leakbench.study.templates.attack_settings import AttackSettings
from leakbench.study.templates.checks import survey, survey_templates
from leakbench.study.templates.settings import TemplateSettings, VectorSource
from leakbench.study.variants import Part, Variant, variants

if TYPE_CHECKING:
    from leakbench.study.config import Config

JOBS = "leakbench.study.templates"
WEAK = "biohash"  # the positive control
SECRETS = ("subject", "link", "vector")
NO_CODE = "Give the scheme as code with --scheme, so that a thief of its key can be tried."


@dataclass(frozen=True)
class Dataset:
    name: str
    data: Job
    index: int = 0  # among the evaluation sets


@dataclass(frozen=True)
class Planner:
    settings: TemplateSettings
    config: "Config"

    def split(self, name: str, **more: Any) -> Job:
        params = self.settings.model_dump(include={"samples", "keys", "standardise"})
        params["seed"] = self.config.seed
        return Job("template_data", name, f"{JOBS}.data:split", params, **more)

    def from_files(self, evaluation: VectorSource, training: VectorSource | None) -> Job:
        sides = {"evaluation": evaluation} | ({"training": training} if training else {})
        return self.split(
            evaluation.title,
            content=survey(evaluation, training)["hash"],
            locations={side: source.model_dump() for side, source in sides.items()},
            restricted=not all(source.redistributable for source in sides.values()),
        )

    def scoring(self, name: str, function: str, params: Mapping[str, Any], **inputs: Any) -> Job:
        metrics, params = list(self.config.metrics), {**params, "seed": self.config.seed}
        job = Job("score_templates", name, f"{JOBS}.score:{function}", params, inputs, metrics)
        content = [reference.rpartition(":")[2] for reference in metrics]
        return replace(job, content=content, locations={"metrics": metrics})

    def controls(self, dataset: Dataset) -> Job:
        params = {"dataset": dataset.name, "standardised": self.settings.standardise}
        return self.scoring(f"{dataset.name}-plain", "controls", params, data=dataset.data)

    def adopted(self, variant: Variant, dataset: Dataset, name: str) -> Job:
        """Templates made elsewhere. Without any of the training set, the attackers cross-fit."""
        entry, evaluation, training = (
            variant.entry,
            self.settings.evaluation,
            self.settings.training,
        )
        if (
            len(entry.evaluation_folder) != len(evaluation)
            or entry.training_folder[bool(training) :]
        ):
            raise InputError(
                f"templates.schemes.{variant.name}: give one file of templates for each file of "
                "`evaluation`, and a `training_folder` only for the file of `training`."
            )
        files = [(entry.evaluation_folder[dataset.index], evaluation[dataset.index])]
        files += [(file, training) for file in entry.training_folder if training]
        return Job(
            "create_templates",
            name,
            f"{JOBS}.system:adopt",
            {"pairs": max(self.settings.pairs)},
            {"data": self.from_files(files[0][1], training if entry.training_folder else None)},
            content=survey_templates(files),
            locations={"files": [(file, source.model_dump()) for file, source in files]},
            restricted=not entry.redistributable,
        )

    def audit(self, variant: Variant, dataset: Dataset, **label: str) -> Job:
        """The job that scores one setting of a scheme on one data set."""
        settings, seed, name = self.settings, self.config.seed, f"{dataset.name}-{variant.title}"
        if variant.reference:
            params = {"held": settings.held, "pairs": max(settings.pairs), "seed": seed}
            function, inputs = f"{JOBS}.system:create", {"data": dataset.data}
            stolen = variant.attach(Job("create_templates", name, function, params, inputs))
        else:
            stolen = self.adopted(variant, dataset, name)

        def run(title: str, attack: AttackSettings) -> Job:
            params = {"experiments": attack.experiments, "pairs": settings.pairs, "seed": seed}
            function, inputs = f"{JOBS}.reconstruct:reconstruct", {"stolen": stolen}
            job = Job("reconstruct_templates", f"{name}-{title}", function, params, inputs)
            return attack.attach(title, variant.attach(job))

        attacks, weakened = choose_attacks(settings, variant)
        doubts = {} if variant.reference else {"no-code": NO_CODE}
        if weakened or settings.held < TemplateSettings.model_fields["held"].default:
            doubts["small-budget"] = "Leave templates.attacks and templates.held at their defaults."
        scored = {
            "names": list(attacks),
            "label": variant.label | {"dataset": dataset.name} | label,
            "scopes": variant.entry.key_scope or ["subject", "system"],
            "doubts": doubts,
        }
        runs, data = [run(*entry) for entry in attacks.items()], stolen.inputs["data"]
        job = self.scoring(name, "score", scored, data=data, stolen=stolen, attacks=runs)
        return variant.attach(job)


def _checked(settings: TemplateSettings, config: "Config") -> Iterator[Variant]:
    for name, entry in settings.active_schemes.items():
        for variant in variants(name, entry, "templates", config.show_options):
            claims = {*variant.hides} - {*SECRETS} | {*variant.keeps} - {"verification"}
            if claims and not config.metrics:
                raise InputError(
                    f"Nothing measures {min(claims)!r} in the templates of {name}. They can hide "
                    f"{', '.join(SECRETS)}, and keep verification."
                )
            if variant.reference and is_built_in(variant.reference):
                try:
                    build(variant.reference, variant.options)
                except InputError as error:
                    raise InputError(f"The scheme {name}: {error}") from None
            yield variant


def plan(settings: TemplateSettings, config: "Config", speech_embeddings: Job | None) -> Part:
    """Without `evaluation`, the schemes protect the speech half's embeddings."""
    paper, planner = plan_paper(settings, config.seed, speech_embeddings), Planner(settings, config)
    check_attacks(settings, chosen := list(_checked(settings, config)))
    if not chosen:
        return paper
    datasets, data, read = [], {}, []
    for index, source in enumerate(settings.evaluation):
        datasets.append(Dataset(source.title, planner.from_files(source, settings.training), index))
        data[source.title] = found = survey(source, settings.training)
        read.append(f"{Path(source.path).name}: {found['about']}")
    if not datasets:
        if not speech_embeddings:
            raise InputError("templates.schemes has no vectors. Give templates.evaluation.")
        job = planner.split("embeddings", inputs={"embeddings": speech_embeddings})
        datasets.append(Dataset("embeddings", job))

    results = [planner.controls(dataset) for dataset in datasets]
    results += [planner.audit(variant, dataset) for variant in chosen for dataset in datasets]
    schemes = {variant.name: variant.record for variant in chosen}
    if config.positive_control:
        [weak] = variants(WEAK, SchemeSettings(), "templates", True)
        control = [planner.audit(weak, dataset, role="positive-control") for dataset in datasets]
        results += if_at_stake(control, results, schemes)
    for name in schemes.keys() & paper.schemes.keys():
        schemes[name]["hides"] = sorted({*schemes[name]["hides"], *paper.schemes[name]["hides"]})
    results, schemes = [*results, *paper.results], {**paper.schemes, **schemes}
    return Part(results, schemes, data, read=read, papers=paper.papers)
