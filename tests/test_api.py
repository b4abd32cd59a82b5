import re
import subprocess
import sys

import pytest
import soundfile
import tiny

import leakbench
from leakbench.study.project import PROJECT

PAGES = [*PROJECT.glob("*.md"), *PROJECT.glob("docs/*.md"), PROJECT / "config/README.md"]


def test_every_public_name_resolves():
    assert len(leakbench.__all__) > 30
    assert all(callable(getattr(leakbench, name)) for name in leakbench.__all__)


@pytest.mark.parametrize(
    ("module", "heavy"),
    [
        ("cli.main", "numpy"),
        ("report.build", "torch"),
        ("metrics.verification", "torch"),
        ("study.plan", "torch"),
    ],
)
def test_light_parts_do_not_import_heavy_libraries(module, heavy):
    code = f"import sys, leakbench.{module}, leakbench.cli.main as cli; cli.build_parser()"
    assert not subprocess.call(
        [sys.executable, "-c", f"{code}; sys.exit('{heavy}' in sys.modules)"]
    )


def test_the_python_example_in_the_manual_runs(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    soundfile.write("talk.flac", *soundfile.read(min((tiny.DEMO_CORPUS / "test").rglob("*.flac"))))
    exec(re.search(r"```python\n(.*?)```", (PROJECT / "docs/speech.md").read_text(), re.DOTALL)[1])
    served, stolen = capsys.readouterr().out.splitlines()
    assert len(served.split()) > 4 and stolen == f"exact {served}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_in_the_manual_lead_somewhere(page):
    for file, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert heading in {re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles}
