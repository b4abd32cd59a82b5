"""The package works away from the checkout, and `./bench` builds its environment when it must."""

import re
import shutil
import sys

import pytest
import yaml
from integration.lab import GAUSSIAN, Lab

# The heavy libraries come from the tests' own environment, so nothing is downloaded.
OFFLINE = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile")


def outputs(printed):
    return set(re.findall(r"output: (data/\S+)", printed))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_in_a_folder_with_a_space(
    source, checkout, finished_gaussian, tmp_path
):
    clone = checkout.clone(tmp_path / "clone")
    demo_jobs = outputs(clone.study("--dry-run"))
    lab = Lab(tmp_path / "my studies")
    lab.path.mkdir()
    if source == "wheel":
        clone(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path)
    requirement = next(tmp_path.glob("*.whl"), f"git+{clone.path.as_uri()}")
    lab(sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", "an env")
    python, leakbench = (lab.path / "an env/bin" / name for name in ("python", "leakbench"))
    lab(python, "-m", "pip", "install", *OFFLINE, requirement)
    shutil.rmtree(clone.path)
    assert str(lab.path) in lab(python, "-c", "import leakbench.project as p; print(p.PROJECT)")

    # Equal digests mean the same demo: its settings, its corpus and its code.
    assert demo_jobs and outputs(lab(leakbench, "run", "--dry-run")) == demo_jobs
    (lab.path / "my study.yaml").write_text(yaml.safe_dump(GAUSSIAN))
    lab(leakbench, "run", "--config", "my study.yaml", "--directory", "the results", "--cores=1")
    report, expected = (
        lab.path / "the results/reports/my-study",
        finished_gaussian.path / "reports/demo",
    )
    assert (report / "report.html").is_file()
    assert (report / "templates.csv").read_text() == (expected / "templates.csv").read_text()


STAND_IN = """#!/bin/sh
echo "$*" >> "$0.calls"
while [ "$1" != --prefix ]; do shift; done
mkdir -p "$2/bin" && touch "$2/bin/leakbench" && chmod +x "$2/bin/leakbench"
exit ${STATUS:-0}
"""


@pytest.fixture
def bare(checkout, tmp_path):
    """A clone on a machine that has the shell's basic programs, and no conda of any kind."""
    lab = checkout.clone(tmp_path / "a clone")
    (tmp_path / "bin").mkdir()
    for name in (
        "bash",
        "cat",
        "chmod",
        "cksum",
        "dirname",
        "head",
        "mkdir",
        "rm",
        "tail",
        "touch",
    ):
        (tmp_path / "bin" / name).symlink_to(shutil.which(name))
    lab.variables |= {"PATH": str(tmp_path / "bin"), "MAMBA_EXE": "", "CONDA_EXE": ""}
    return lab


def test_bench_names_what_to_install_if_there_is_no_conda(bare):
    assert "found no micromamba, mamba or conda" in bare("./bench", "demo", fails=True)


@pytest.mark.parametrize("tool", ["micromamba", "conda"])
def test_bench_builds_once_and_again_after_a_change_or_a_failure(bare, tmp_path, tool):
    (tmp_path / "bin" / tool).write_text(STAND_IN)
    (tmp_path / "bin" / tool).chmod(0o755)
    assert "could not build" in bare("bash", "-c", "STATUS=1 ./bench setup", fails=True)
    assert not (bare.path / ".env").exists()
    assert "building" in bare("./bench", "setup")
    assert (
        bare("./bench", "run", "bash", "-c", "type -P leakbench")
        == f"{bare.path}/.env/bin/leakbench\n"
    )
    bare.replace("pyproject.toml", '"scipy', '"tqdm", "scipy')
    assert "building" in bare("./bench", "setup")
    calls = (tmp_path / "bin" / f"{tool}.calls").read_text()
    assert calls.startswith("create" if tool == "micromamba" else "env create")


def test_bench_never_deletes_an_environment_that_it_did_not_build(bare):
    (bare.path / ".env/bin").mkdir(parents=True)
    assert "Delete it" in bare("./bench", "setup", fails=True)
    (bare.path / ".env/bin/leakbench").touch(0o755)
    assert bare("./bench", "setup") == ""
