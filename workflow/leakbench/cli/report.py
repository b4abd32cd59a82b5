"""The command that rebuilds a report from its saved results."""

import argparse
from pathlib import Path

from leakbench.cli.main import Commands


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "report",
        help="rebuild a report's page from its saved results",
        description="Write FOLDER/report.html from the results in FOLDER, with no model or corpus. "
        "The page plays no recordings, and no other file changes.",
    )
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="such as reports/mini")
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="write the page, tables and figures there instead"
    )
    parser.add_argument("--force", action="store_true", help="replace files that differ")
    parser.set_defaults(run=report)


def report(arguments: argparse.Namespace) -> None:
    from leakbench.files import all_or_none
    from leakbench.report.build import PAGE, rebuilt

    folder, out = arguments.folder, arguments.out or arguments.folder
    files = rebuilt(folder)
    if out.resolve() == folder.resolve():
        files = {PAGE: files[PAGE]}
    changed = {
        out / name: content
        for name, content in files.items()
        if not ((out / name).is_file() and (out / name).read_bytes() == content)
    }
    if changed:
        with all_or_none(list(changed), arguments.force) as scratches:
            for scratch, content in zip(scratches, changed.values(), strict=True):
                scratch.write_bytes(content)
    print(f"The report is {(out / PAGE).resolve()}")
