"""The jobs of the template half: split the data, protect, attack, and measure."""

from dataclasses import asdict
from typing import Any

from leakbench.engine.job import Job
from leakbench.study.templates.experiments import conditions
from leakbench.study.templates.settings import DatasetSettings, MnistSettings, TemplateSettings
from leakbench.study.variants import Part
from leakbench.templates.attacks.catalogue import resolve

STAGES = "leakbench.study.templates"
MNIST_DIMENSION = 28 * 28


def plan(settings: TemplateSettings, config: Any, speakers: Job | None) -> Part:
    """Return the measuring jobs. Speaker templates need the verifier's embeddings."""
    jobs, seed = [], config.seed
    if gaussian := settings.gaussian:
        count = max(gaussian.samples, gaussian.sweep_samples)
        sizes = {"dimension": gaussian.dimension, "background": gaussian.background, "count": count}
        parts = _split("gaussian", {"seed": seed, **sizes}, {})
        jobs += _study("gaussian", gaussian, gaussian.length or gaussian.dimension, seed, *parts)
    if mnist := settings.mnist:
        function = "leakbench.corpora.mnist:download"
        digits = Job("download", "mnist", function, {"source": mnist.source})
        parts = _split("mnist", {"seed": seed}, {"digits": digits})
        jobs += _study("mnist", mnist, mnist.length or MNIST_DIMENSION, seed, *parts)
    if settings.speakers and speakers:
        parts = _split("speakers", {"seed": seed}, {"embeddings": speakers})
        jobs += _study("speakers", settings.speakers, settings.speakers.length, seed, *parts)
    return Part(jobs)


def _split(dataset: str, params: dict[str, Any], inputs: dict[str, Job]) -> tuple[Job, Job]:
    """Two folders, so that an attack's job is never handed the sources."""
    function = f"{STAGES}.datasets:{dataset}"
    background, sources = (
        Job("template_data", f"{dataset}-{part}", function, {"part": part, **params}, inputs)
        for part in ("background", "sources")
    )
    return background, sources


def _study(
    dataset: str, settings: DatasetSettings, length: int, seed: int, background: Job, sources: Job
) -> list[Job]:
    setup = {"setup": {"seed": seed, "length": length, "kind": settings.projection}}

    def listed(*experiments: Any) -> list[dict[str, Any]]:
        return [asdict(each) for each in conditions(settings, length, experiments)]

    def protect(experiment: str) -> Job:
        params = {"conditions": listed(experiment), **setup}
        inputs = {"background": background, "sources": sources}
        name = f"{dataset}-{experiment}"
        return Job("create_templates", name, f"{STAGES}.protect:protect", params, inputs)

    # One job for each experiment, so that changing one leaves the others' attacks alone.
    used = {name for attack in settings.active_attacks.values() for name in attack.experiments}
    protected = {experiment: protect(experiment) for experiment in sorted(used)}
    attacks = {}
    for name, attack in settings.active_attacks.items():
        reference, options = resolve(attack.use or name, attack.options)
        attacks[name] = Job(
            "reconstruct_templates",
            f"{dataset}-{name}",
            f"{STAGES}.reconstruct:reconstruct",
            {"attack": reference, "options": options, "conditions": listed(*attack.experiments)}
            | setup,
            {"background": background, "protected": [protected[e] for e in attack.experiments]},
            code=[reference],
        )

    truth = {"background": background, "sources": sources}
    scored: dict[str, Any] = {**truth, "attacks": list(attacks.values())}
    if isinstance(settings, MnistSettings):
        params = {"steps": settings.judge_steps, "seed": seed}
        function = f"{STAGES}.recognise:recognise"
        scored["recognised"] = Job("recognise_digits", dataset, function, params, dict(scored))
    defended = list(settings.defence_ambiguization) if used & {"defence", "decoys"} else []
    common = {"dataset": dataset, "defended": [[settings.sparsity, s] for s in defended], **setup}
    matched = sorted(used & {"single", "curves", "defence", "decoys"})
    return [
        Job(
            "score_templates",
            f"{dataset}-attacks",
            f"{STAGES}.score:score",
            {"names": list(attacks), **common},
            scored,
        ),
        Job(
            "score_templates",
            f"{dataset}-authorised",
            f"{STAGES}.utility:measure",
            {"conditions": listed(*matched), "probe_noise": settings.probe_noise, **common},
            {**truth, "protected": [protected[experiment] for experiment in matched]},
        ),
    ]
