"""The entry point. Commands import their libraries when they run, so that `--help` is quick."""

import argparse
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TypeAlias

from leakbench.errors import InputError

Commands: TypeAlias = "argparse._SubParsersAction[argparse.ArgumentParser]"

TOPICS = ("audit", "study", "report", "cipher", "models", "recover", "templates", "scoring")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="leakbench", description="Measure how much a privacy scheme leaks."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for topic in TOPICS:
        import_module(f"leakbench.cli.{topic}").register(commands)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments, others = parser.parse_known_args(argv)
    if others and "passed_on" not in arguments:
        parser.error(f"unrecognized arguments: {' '.join(others)}")
    arguments.passed_on = others
    warnings.formatwarning = lambda message, *_, **__: f"leakbench: {message}\n"
    try:
        return arguments.run(arguments) or 0
    except (InputError, OSError) as error:
        print(f"leakbench: {error}", file=sys.stderr)
        return 1
    except MemoryError:
        print("leakbench: the input does not fit into memory. Split it.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
