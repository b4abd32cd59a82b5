"""Commands that run, check and prune a study."""

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.project import config_file

if TYPE_CHECKING:
    from leakbench.study.running import Launch

_WITH_A_VALUE = ("--jobs", "-j", "--local-cores", "--retries", "--latency-wait", "--executor")
_FOR_CLUSTERS = ("--slurm-", "--seconds-between-status-checks", "--max-jobs-per")
_WITH_VALUES = ("--resources", "--set-resources", "--default-resources", "--set-threads")


def add_study_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config",
        default="demo",
        metavar="NAME|FILE",
        help="demo (default), mini, survey, paper or a YAML file",
    )
    add_directory(parser)


def add_directory(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--directory", type=Path, default=Path(), metavar="DIR", help="where data/ and reports/ go"
    )


def _cores(text: str) -> str:
    if text != "all" and not (text.isdecimal() and int(text)):
        raise argparse.ArgumentTypeError("give a number from 1, or all")
    return text


def add_launch_options(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--profile", default="local", help="local (default), slurm or a folder")
    parser.add_argument("--cores", "-c", type=_cores, metavar="N", help="by default all")
    parser.add_argument(
        "--verbose",
        action="store_true",
        help="show Snakemake's output, which otherwise goes to logs/private/NAME/snakemake.log",
    )


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "run",
        help="run a study and build its report",
        description="Run a study. Other options go to Snakemake: try -n.",
        allow_abbrev=False,
    )
    add_study_options(parser)
    add_launch_options(parser)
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


def only_steers(options: Sequence[str]) -> bool:
    """Whether these options of Snakemake's leave it to run the whole study, and nothing else."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    further = {option.partition("=")[0] for option in options if option.startswith(_FOR_CLUSTERS)}
    parser.add_argument(*_WITH_A_VALUE, *further, nargs="?")
    parser.add_argument(*_WITH_VALUES, nargs="*")
    parser.add_argument("--keep-going", "-k", action="store_true")
    return not parser.parse_known_args(options)[1]


def launch_of(arguments: argparse.Namespace) -> "Launch":
    from leakbench.study.running import Launch

    cores = [f"--cores={arguments.cores}"] if arguments.cores else []
    options = [*cores, *arguments.passed_on]
    return Launch(arguments.directory, arguments.profile, options, arguments.verbose)


def run(arguments: argparse.Namespace) -> None:
    from leakbench.study.config import load_config
    from leakbench.study.display import displayed, print_verdicts
    from leakbench.study.running import execute, inside, interruptible, prepare, turn

    file, launch = config_file(arguments.config), launch_of(arguments)
    config = load_config(file)
    if not only_steers(arguments.passed_on):
        arguments.directory.mkdir(parents=True, exist_ok=True)
        os.execve(sys.executable, launch.command(file), launch.environment)
    with (
        interruptible(),
        inside(launch.directory),
        displayed(not launch.verbose) as display,
        turn(config.name, display),
    ):
        outcome = execute(prepare(config, file, launch.is_cluster), file, launch, display)
    print_verdicts(outcome.verdicts, outcome.report)


def check(arguments: argparse.Namespace) -> None:
    from leakbench.study.config import load_config
    from leakbench.study.running import inside, prepare

    file = config_file(arguments.file or arguments.config)
    config = load_config(file)
    with inside(arguments.directory):
        study = prepare(config, file)
        counts = f"{len(study.pending)} of {len(study.jobs)} jobs have yet to run."
    print(*study.read, f"{config.name}: no faults. {counts}", sep="\n")


def prune(arguments: argparse.Namespace) -> None:
    from leakbench.engine.ownership import check_owner, run_lock
    from leakbench.engine.prune import remove, size, superseded
    from leakbench.study.config import load_config
    from leakbench.study.plan import plan_study
    from leakbench.study.running import inside

    file = config_file(arguments.config)
    config = load_config(file)
    with inside(arguments.directory):
        check_owner(config.name, file)
        study = plan_study(config)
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
