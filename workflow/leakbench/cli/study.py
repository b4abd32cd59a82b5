"""Commands that run, check and prune a study."""

import argparse
import os
import sys
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.project import PROJECT, config_file

if TYPE_CHECKING:
    from leakbench.engine.graph import Graph
    from leakbench.study.config import Config


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        default="demo",
        metavar="NAME|FILE",
        help="demo (default), mini, paper or a YAML file",
    )
    parser.add_argument(
        "--directory", type=Path, default=Path(), metavar="DIR", help="where data/ and reports/ go"
    )


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="run a study and build its report",
        description="Run a study. Other options go to Snakemake: try -n or --cores 2.",
        allow_abbrev=False,
    )
    add_study_options(parser)
    parser.add_argument("--profile", default="local", help="local (default), slurm or a folder")
    parser.set_defaults(run=run, passed_on=[])

    parser = commands.add_parser(
        "check", help="list every fault of a configuration and its corpora"
    )
    parser.add_argument("file", nargs="?", metavar="NAME|FILE", help="the same as --config")
    add_study_options(parser)
    parser.set_defaults(run=check)

    parser = commands.add_parser(
        "prune",
        help="list a study's superseded artifacts, and delete them if you agree",
        description="Delete the artifacts of this study that its configuration, data and code no "
        "longer lead to. Other studies, downloaded archives and DVC's cache are left alone.",
    )
    add_study_options(parser)
    parser.add_argument("--yes", action="store_true", help="do not ask")
    parser.set_defaults(run=prune)


def run(arguments: argparse.Namespace) -> None:
    from leakbench.study.config import load_config

    file = config_file(arguments.config)
    load_config(file)
    shipped = PROJECT / "workflow/profiles" / arguments.profile
    profile = shipped if shipped.is_dir() else arguments.profile
    arguments.directory.mkdir(parents=True, exist_ok=True)
    options = {
        "snakefile": PROJECT / "Snakefile",
        "configfile": file,
        "directory": arguments.directory.absolute(),
    }
    command = [sys.executable, "-m", "snakemake", *(f"--{k}={v}" for k, v in options.items())]
    # Cluster jobs would inherit the variable, and its path holds only in a checkout.
    environment = {k: v for k, v in os.environ.items() if k != "SNAKEMAKE_PROFILE"}
    os.execve(
        sys.executable, [*command, "--profile", str(profile), *arguments.passed_on], environment
    )


@contextmanager
def planned(source: str, directory: Path) -> Iterator[tuple["Config", "Graph"]]:
    """Plan a study, and stay in its directory."""
    from leakbench.engine.ownership import check_owner
    from leakbench.study.config import load_config
    from leakbench.study.plan import plan_study

    file = config_file(source)
    config = load_config(file)
    directory.mkdir(parents=True, exist_ok=True)
    with chdir(directory):
        check_owner(config.name, file)
        yield config, plan_study(config)


def check(arguments: argparse.Namespace) -> None:
    from leakbench.study.notices import before_jobs

    with planned(arguments.file or arguments.config, arguments.directory) as (config, study):
        before_jobs(study, config.paper_scale)
        counts = f"{len(study.pending)} of {len(study.jobs)} jobs have yet to run."
    print(*study.read, f"{config.name}: no faults. {counts}", sep="\n")


def prune(arguments: argparse.Namespace) -> None:
    from leakbench.engine.ownership import run_lock
    from leakbench.engine.prune import remove, size, superseded

    with planned(arguments.config, arguments.directory) as (config, study):
        sizes = {folder: size(folder) / 1e6 for folder in superseded(study)}
        for folder, megabytes in sizes.items():
            print(f"{megabytes:9.1f} MB  {folder}")
        print(f"{config.name}: {len(sizes)} superseded, {sum(sizes.values()):.1f} MB.")
        if not sizes:
            return
        if not (arguments.yes or _agrees("Delete them?")):
            print("Nothing was deleted. To delete them, answer y or pass --yes.")
            return
        try:
            with run_lock(config.name).acquire(blocking=False):
                busy = [folder for folder in sizes if not remove(folder)]
        except TimeoutError:
            raise InputError(f"{config.name} is running, and may need them. Prune later.") from None
    print(f"Deleted {len(sizes) - len(busy)}.", *(f"A job is writing {f}." for f in busy), sep="\n")


def _agrees(question: str) -> bool:
    try:
        return input(f"{question} [y/N] ").strip().lower() in ("y", "yes")
    except EOFError:
        print()
        return False
