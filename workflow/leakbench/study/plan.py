"""A configuration as a graph of jobs."""

from pathlib import Path

from leakbench import plugins
from leakbench.engine.code_digest import code_digest
from leakbench.engine.content import folder_hash, remembered
from leakbench.engine.graph import Graph
from leakbench.engine.job import Job, with_ancestors
from leakbench.engine.sharing import keep_out_of_git
from leakbench.engine.store import PRIVATE, PUBLIC, recorded_files, users_files
from leakbench.errors import InputError
from leakbench.project import NAMED, PACKAGE
from leakbench.study.config import Config
from leakbench.study.disclosure import named_paths, published_config, without_file_names
from leakbench.study.plugins import describe
from leakbench.study.speech.plan import plan as plan_speech
from leakbench.study.templates.plan import plan as plan_templates
from leakbench.study.variants import Part


def _is_users(folder: Path, paths: list[Path]) -> bool:
    """Whether this folder holds something that the study reads."""
    inside = [path for path in paths if path.is_relative_to(folder.resolve())]
    return any(not any(recorded_files(each) for each in path.parents) for path in inside)


def _is_taken(name: str, report: Job) -> bool:
    """Whether data/<name> holds files of the user's, such as the corpus of another study."""
    rules = {job.rule for job in with_ancestors(report)}
    others = (entry for entry in (PUBLIC / name).glob("[!.]*") if entry.name not in rules)
    return name not in NAMED and any(e.is_file() or any(users_files(e)) for e in others)


def _metric_labels(reference: str) -> dict[str, str]:
    def labels() -> dict[str, str]:
        found = plugins.load(reference)
        found = found if isinstance(found, list) else [found]
        if not all(hasattr(metric, "compute") for metric in found):
            raise InputError(f"{reference} must be a leakbench.Metric.")
        return {metric.name: metric.label for metric in found}

    describe(reference)  # which explains a file that does not load
    return remembered(["labels", reference, code_digest(reference, wording=True)], labels)


def plan_study(config: Config) -> Graph:
    keep_out_of_git(Path(".snakemake"))  # it holds the transcripts and paths of a user's corpus
    paths = list(named_paths(config.model_dump(mode="json", exclude={"description"})))
    for folder in (PRIVATE / config.name, Path("reports", config.name)):
        if _is_users(folder, [path for path in paths if path.suffix != ".yaml"]):
            raise InputError(f"{folder} holds your data, so the study needs another `name:`.")
    speech = plan_speech(config.speech, config) if config.speech else Part()
    templates = Part()
    if config.templates:
        templates = plan_templates(without_file_names(config.templates), config, speech.embeddings)
    if twice := set(speech.schemes) & set(templates.schemes):
        raise InputError(f"Both halves have a scheme called {min(twice)!r}. Rename one.")
    if not (schemes := {**speech.schemes, **templates.schemes}):
        raise InputError("The study has no scheme to judge. Name one under `schemes`.")
    results = [*speech.results, *templates.results]
    is_private = any(job.private for job in results)
    is_asked = bool(config.speech and config.speech.show_recordings)
    measured = ["leakbench.metrics.speech:METRICS"] * bool(config.speech) + config.metrics
    study = {
        "name": config.name,
        "description": config.description,
        "private": is_private,
        "names": is_asked or not is_private,
        "config": published_config(config),
        "paper_scale": config.paper_scale,
        "models": speech.models,
        "data": {**speech.data, **templates.data},
        "schemes": schemes,
        "metrics": {"top1": "Identified, top-1 (%)", "singling_out": "Singled out (%)"}
        | {n: label for each in measured for n, label in _metric_labels(each).items()},
        "papers": [*speech.papers, *templates.papers],
    }
    report = Job(
        "report",
        config.name,
        "leakbench.report.build:build",
        {"study": study},
        {"results": results},
        code=[f"leakbench.papers.{paper}.report:sections" for paper in study["papers"]],  # type: ignore[attr-defined]
        content=folder_hash(PACKAGE / "report/assets"),
        wording=True,
    )
    alone = [job for job in templates.results if speech.embeddings not in set(with_ancestors(job))]
    return Graph(
        config.name,
        report,
        {"speech": speech.results, "templates": alone},
        confidential=is_asked and is_private,
        all_private=_is_users(PUBLIC / config.name, paths) or _is_taken(config.name, report),
        show_options=config.show_options,
        scale=24 if config.paper_scale else max(1, round(speech.hours)),
        paths=paths,
        read=[*speech.read, *templates.read],
    )
