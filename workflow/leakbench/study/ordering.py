"""Which of the jobs that are ready runs first."""

from leakbench.engine.graph import Graph
from leakbench.engine.job import Job, with_ancestors
from leakbench.study.progress import guess_seconds


def priorities(study: Graph) -> dict[str, int]:
    """By folder; the highest runs first.

    The scores that need least work come first, so that a leak is told early. For each of them the
    longest chain of jobs starts first, so that no core waits for it at the end.
    """
    scores = [job for job in study.jobs.values() if job.rule.startswith("score")]
    needs = [list(with_ancestors(job)) for job in scores]
    needs.sort(key=lambda jobs: sum(map(guess_seconds, jobs)))
    places: dict[str, int] = {}
    for jobs in [*needs, list(with_ancestors(study.report))]:
        chain: dict[Job, float] = {}
        for job in reversed(jobs):
            chain[job] = chain.get(job, 0) + guess_seconds(job)
            chain |= {parent: max(chain.get(parent, 0), chain[job]) for parent in job.parents}
        for job in sorted(jobs, key=lambda job: -chain[job]):
            places.setdefault(study.folder(job), len(places))
    return {folder: len(places) - place for folder, place in places.items()}
