"""Commands that run and check a study."""

import argparse
import os
import sys
from pathlib import Path

from leakbench.cli.main import Commands
from leakbench.study.project import PROJECT, config_file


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
        description="Run a study. Other options go to Snakemake: try -n, --cores 2 or --profile slurm.",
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
    environment = {k: v for k, v in os.environ.items() if k != "SNAKEMAKE_PROFILE"}
    os.execve(sys.executable, [*command, f"--profile={profile}", *arguments.passed_on], environment)


def check(arguments: argparse.Namespace) -> None:
    from contextlib import chdir

    from leakbench.study.config import load_config
    from leakbench.study.plan import plan_study

    config = load_config(arguments.file or arguments.config)
    arguments.directory.mkdir(parents=True, exist_ok=True)
    with chdir(arguments.directory):
        study = plan_study(config)
        pending = sum(not Path(folder).is_dir() for folder in study.jobs)
    print(f"{config.name}: no faults. {pending} of {len(study.jobs)} jobs have yet to run.")
