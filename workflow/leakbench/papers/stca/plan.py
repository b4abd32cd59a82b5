"""The paper's jobs. Attacks train once, and each S_ns has its own templates and reconstructions."""

from dataclasses import asdict
from typing import Any

from leakbench.engine.job import Job
from leakbench.errors import InputError
from leakbench.papers.stca.experiments import conditions
from leakbench.papers.stca.settings import DatasetSettings, MnistSettings, PaperSettings
from leakbench.study.variants import Part
from leakbench.templates.attacks.catalogue import FITTED

JOBS = "leakbench.papers.stca"
SECRETS = {"gaussian": "vector", "mnist": "digit", "speakers": "subject"}
ABOUT = {
    "stca": "Sparse ternary coding with ambiguization (STCA) stores an image or a voiceprint as a "
    "few plus and minus signs, hidden among random ones (s_ns of them).",
    "centred": "STCA on data from which the mean was taken first.",
    "decoys": "STCA that hides its signs among those of other samples, not among random ones.",
}


def plan_paper(settings: PaperSettings, seed: int, speakers: Job | None) -> Part:
    results, schemes = [], dict[str, Any]()
    for name, own in settings.datasets.items():
        params, inputs, length = {"seed": seed}, {}, own.length or 28 * 28
        if name == "gaussian":
            params |= own.model_dump(include={"dimension", "background"})
            params["count"] = max(own.samples, own.sweep_samples)
            length = own.length or params["dimension"]
        elif isinstance(own, MnistSettings):
            function = "leakbench.corpora.mnist:download"
            inputs["digits"] = Job("download", "mnist", function, {"source": own.source})
        elif speakers:
            inputs["embeddings"] = speakers
        else:
            raise InputError(
                "templates.speakers needs the embeddings of a speech study that verifies speakers. "
                "Switch it off with `speakers: null`, or audit vectors with templates.evaluation."
            )
        # Two folders, so that an attack's job is never handed the sources.
        background, sources = (
            Job(
                "template_data",
                f"{name}-{part}",
                f"{JOBS}.datasets:{name}",
                {"part": part} | params,
                inputs,
            )
            for part in ("background", "sources")
        )
        results += _study(name, own, length, seed, background, sources)
        used = [each for attack in own.active_attacks.values() for each in attack.experiments]
        for scheme in dict.fromkeys(each.scheme for each in conditions(own, length, used)):
            usual = {"kind": "templates", "about": ABOUT[scheme], "keeps": ["verification"]}
            schemes.setdefault(scheme, usual | {"hides": []})["hides"].append(SECRETS[name])
    return Part(results, schemes, papers=["stca"] * bool(results))


def _study(
    dataset: str, settings: DatasetSettings, length: int, seed: int, background: Job, sources: Job
) -> list[Job]:
    def job(rule: str, name: str, function: str, params: dict[str, Any], **inputs: Any) -> Job:
        params = params | {"seed": seed, "length": length, "matrix": settings.projection}
        inputs["background"] = background
        return Job(rule, f"{dataset}-{name}", f"{JOBS}.{function}", params, inputs)

    def by_level(*experiments: Any) -> dict[int, dict[str, Any]]:
        found = list(map(asdict, conditions(settings, length, experiments)))
        levels = sorted({each["s_ns"] for each in found})
        return {n: {"conditions": [each for each in found if each["s_ns"] == n]} for n in levels}

    used = sorted({name for each in settings.active_attacks.values() for name in each.experiments})
    templates = {
        level: job("create_templates", str(level), "conditions:create", params, sources=sources)
        for level, params in by_level(*used).items()
    }
    runs, names = [], []
    for name, attack in settings.active_attacks.items():
        learnt, listed = {}, conditions(settings, length, attack.experiments)
        if (attack.use or name) in FITTED:
            encoders = list(dict.fromkeys((each.s_x, each.scheme != "stca") for each in listed))
            fit = job("train_template_attacker", name, "reconstruct:fit", {"encoders": encoders})
            learnt["learnt"] = attack.attach(name, fit)
        for level, params in by_level(*attack.experiments).items():
            inputs = learnt | {"templates": templates[level]}
            run = job(
                "reconstruct_templates", f"{name}-{level}", "reconstruct:run", params, **inputs
            )
            runs.append(attack.attach(name, run))
            names.append(name)

    scored: dict[str, Any] = {"sources": sources, "runs": runs}
    if isinstance(settings, MnistSettings):
        params, function = (
            {"steps": settings.judge_steps, "seed": seed},
            f"{JOBS}.recognise:fit_judge",
        )
        scored["judge"] = Job(
            "recognise_digits", dataset, function, params, {"background": background}
        )
    matched = conditions(
        settings, length, [e for e in used if e in ("single", "curves", "defence", "decoys")]
    )
    main = {"dataset": dataset, "s_x": settings.sparsity}
    user = main | {"conditions": list(map(asdict, matched)), "probe_noise": settings.probe_noise}
    made = list(templates.values())
    return [
        job("score_templates", "attacks", "score:score", main | {"names": names}, **scored),
        job("score_templates", "authorised", "utility:measure", user, sources=sources, made=made),
    ]
