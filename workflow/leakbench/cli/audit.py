"""The command that audits a scheme on the user's data."""

import argparse
import json
import re
import sys
from contextlib import redirect_stdout
from dataclasses import fields
from typing import Any

from leakbench.cli.main import Commands
from leakbench.cli.study import add_directory, add_launch_options, launch_of, only_steers
from leakbench.errors import InputError
from leakbench.metrics.verdict import ORDER

TOO_WEAK = 3  # the exit status under --require
_EXPONENT = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")  # PyYAML takes 1e-3 for text


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _setting(text: str) -> tuple[str, list[Any]]:
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_implicit_resolver("tag:yaml.org,2002:float", _EXPONENT, None)
    Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
    name, _, values = text.partition("=")
    try:
        if name.strip() and (found := yaml.load(f"[{values}]", Loader)):
            return name.strip(), found
    except (yaml.YAMLError, ValueError, RecursionError):
        pass
    raise argparse.ArgumentTypeError(
        f"write NAME=VALUE or NAME=VALUE,VALUE, not {text!r}. Put quotes around odd text"
    )


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "audit",
        help="find out what a scheme leaks of your speech or vectors",
        description="Attack a protected copy of your data, or a scheme, and give a verdict.",
        usage="%(prog)s DATA [PROTECTED] [options]",
        allow_abbrev=False,
    )
    parser.add_argument("data", metavar="DATA", help="a speech corpus, or vectors with subjects")
    parser.add_argument("protected", metavar="PROTECTED", nargs="?", help="its protected copy")
    repeated: dict[str, Any] = {"action": "append", "default": []}
    words: dict[str, Any] = {"action": "extend", "type": _words}

    add = parser.add_argument_group("the scheme").add_argument
    add("--scheme", **repeated, metavar="NAME|FILE.py:Class", help="may be repeated")
    add("--set", **repeated, type=_setting, metavar="NAME=VALUE,...", help="several values sweep")
    add(
        "--hides", **words, metavar="speaker,words,COLUMN", help="by default the speaker or subject"
    )
    add("--keeps", **words, metavar="words,COLUMN", help="by default the words, or verification")
    add("--key-scope", **words, metavar="sample,subject,system", help="who shares a key")

    add = parser.add_argument_group("the attackers").add_argument
    add(
        "--training",
        nargs="+",
        default=[],
        metavar=("DATA", "PROTECTED"),
        help="other people's data; by default the attackers cross-fit on DATA",
    )
    add(
        "--verifier",
        **repeated,
        metavar="MODEL|FILE.py:Class",
        help="one more speaker model; may be repeated",
    )
    add("--trust", action="store_true", help="let a SpeechBrain verifier run its code")
    add("--seed", type=int, metavar="N", help="0 by default")
    add("--config", metavar="FILE", help="further keys, such as a recogniser or budgets")

    add = parser.add_argument_group("the data").add_argument
    add("--labels", metavar="FILE", help="the subjects of the vectors")
    add("--trials", metavar="FILE", help="a trial list; by default trials are generated")
    add("--enrolment", metavar="FILE", help="the enrolment list of those trials")
    add("--format", help="the corpus's layout, if it is not recognised")

    add = (group := parser.add_argument_group("the result")).add_argument
    add("--name", help="the report goes to DIR/reports/NAME; by default audit-1, audit-2...")
    add_directory(group)
    add("--force", action="store_true", help="take a --name that other data have")
    add("--json", action="store_true", help="print the verdicts as JSON")
    add(
        "--require",
        choices=ORDER,
        metavar="VERDICT",
        help=f"exit {TOO_WEAK} if a scheme does worse. From the worst: {', '.join(ORDER)}",
    )
    add("--show-recordings", action="store_true", help="put audio and names in a private report")
    add("--show-options", action="store_true", help="print your scheme's settings in the report")

    add_launch_options(group := parser.add_argument_group("the run"))
    group.add_argument("--dry-run", "-n", action="store_true", help="only list the jobs")
    parser.set_defaults(run=audit, passed_on=[], refuse=parser.error)


def audit(arguments: argparse.Namespace) -> int:
    from leakbench.auditing.conduct import conduct, rehearse
    from leakbench.auditing.request import Request
    from leakbench.study.display import displayed, print_verdicts
    from leakbench.study.running import interruptible

    if not only_steers(arguments.passed_on):
        arguments.refuse(f"unrecognized arguments: {' '.join(arguments.passed_on)}")
    if arguments.dry_run and (arguments.json or arguments.require):
        raise InputError("A dry run gives no verdict. Leave out --json and --require.")
    arguments.settings = {}
    for name, values in arguments.set:
        arguments.settings.setdefault(name, []).extend(values)
    request = Request(**{each.name: getattr(arguments, each.name) for each in fields(Request)})
    launch = launch_of(arguments)
    # A plug-in may print as it loads.
    with interruptible(), redirect_stdout(sys.stderr), displayed(not launch.verbose) as display:
        if arguments.dry_run:
            return rehearse(request, launch, display)
        outcome = conduct(request, launch, display)
    if arguments.json:
        print(json.dumps(outcome.verdicts, indent=2))
        print(f"The report is {outcome.report}", file=sys.stderr)
    else:
        print_verdicts(outcome.verdicts, outcome.report)
    worse = ORDER[: ORDER.index(arguments.require or ORDER[0])]
    if failed := [name for name, found in outcome.verdicts.items() if found["verdict"] in worse]:
        print(f"leakbench: worse than `{arguments.require}`: {', '.join(failed)}.", file=sys.stderr)
        return TOO_WEAK
    return 0
