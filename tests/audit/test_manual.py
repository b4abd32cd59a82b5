"""Every command in the code blocks of the README and the tutorial.

They get a random model and small budgets through `--config`. The named studies are dry runs.
"""

import re
import shlex
import sys
from pathlib import Path

import pytest
import tiny
import yaml
from audit.inputs import QUICK, quick_speech, write_inputs
from integration.lab import ROOT, Lab

from leakbench import read_corpus
from leakbench.project import NAMED
from leakbench.study.config import merged

PRELUDE = """import functools, leakbench
leakbench.audit = functools.partial(leakbench.audit, config="quick.yaml")
"""
VERDICT = re.compile(r"\((broken|leaks|unusable|undecided|resists)\)$", re.MULTILINE)


@pytest.fixture(scope="module")
def reader(tmp_path_factory, checkpoint):
    """A folder with the files that the pages name."""
    write_inputs(path := tmp_path_factory.mktemp("reader"))
    quick = QUICK | {"speech": quick_speech(checkpoint)}
    (path / "quick.yaml").write_text(yaml.safe_dump(quick))
    utterances = read_corpus(tiny.DEMO_CORPUS / "test").utterances
    for folder, step in (("originals", 1), ("protected", -1)):
        tiny.copy_audio(
            utterances,
            path / folder,
            lambda u: f"{u.speaker}/{u.path.stem}.wav",
            lambda samples, step=step: samples[:16_000][::step],
        )
    tiny.write_manifest(path / "recordings.csv", utterances)
    return Lab(path, {"PYTHONPATH": str(ROOT / "workflow")})


def run_command(reader, words):
    match words:
        case []:
            pass
        case ["./bench", "run", *command]:
            run_command(reader, command)
        case ["./bench", "demo", *options]:
            run_command(reader, ["leakbench", "run", *options])
        case ["./bench", action]:
            assert f"\n{action})" in (ROOT / "bench").read_text()
        case ["snakemake", *options]:
            printed = reader("snakemake", f"--snakefile={ROOT}/Snakefile", "-n", *options)
            assert "rule report" in printed
        case ["leakbench", "audit", *_] if "slurm" in words:
            assert "Job stats" in reader(*words, "--config=quick.yaml", "-n")
        case ["leakbench", "run", *options] if not options or {*NAMED, "slurm"} & {*options}:
            assert "rule report" in reader(*words, "-n")
        case ["leakbench", "audit" | "run" as command, *_]:
            printed = reader(*words, *["--config=quick.yaml"] * (command == "audit"), "--cores=1")
            assert VERDICT.search(printed) and len(printed.splitlines()) <= 40
            assert Path(printed.rpartition("The report is ")[2].strip()).is_file()
        case ["leakbench", *_]:
            assert reader(*words)
        case _:
            pytest.fail(f"teach this test to run {words}")


@pytest.mark.parametrize("page", ["docs/tutorial.md", "README.md"])
def test_every_command_runs(reader, page):
    text, quick = (
        (ROOT / page).read_text(),
        yaml.safe_load((reader.path / "quick.yaml").read_text()),
    )
    blocks = list(re.finditer(r"^```(\w*)\n(.*?)^```", text, re.DOTALL | re.MULTILINE))
    assert any(block[1] == "sh" for block in blocks)
    for block in blocks:
        language, code = block.groups()
        if language == "sh":
            for line in code.replace("\\\n", " ").splitlines():
                run_command(reader, shlex.split(line, comments=True))
        elif language == "yaml":
            name = re.findall(r"\w+\.yaml", text[: block.end()])[-1]
            content = merged(merged(quick, {"speech": {"n_keys": [3]}}), yaml.safe_load(code))
            (reader.path / name).write_text(yaml.safe_dump(content))
        elif named := re.match(r"# (\w+\.py)\n", code):
            (reader.path / named[1]).write_text(code)
        elif language == "python":
            reader(sys.executable, "-c", PRELUDE + code)
