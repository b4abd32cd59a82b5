"""Where the Snakefile, the profiles and the named configurations are."""

from pathlib import Path

PACKAGE = Path(__file__).parent
# A wheel carries these files inside the package; a checkout has them around it.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
NAMED = ("demo", "mini", "survey", "paper")


def config_file(source: str | Path) -> Path:
    return PROJECT / "config" / f"{source}.yaml" if source in NAMED else Path(source).absolute()
