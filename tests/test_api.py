import json
import re
import subprocess
import sys

import pandas as pd
import pytest
import soundfile
import tiny

import leakbench
from leakbench.project import PROJECT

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


def test_the_readme_quotes_the_committed_results():
    readme, mini = (PROJECT / "README.md").read_text(), PROJECT / "reports/mini"
    speech, templates = pd.read_csv(mini / "speech.csv"), pd.read_csv(mini / "templates.csv")
    speech["attacker"] = speech.threat.where(speech.condition != "plain", "plain")
    speech = speech.query("scheme in ('none', 'orthogonal') and ~condition.str.contains('never')")
    speech = speech[speech.held == 1]
    for attacker in ("plain", "ignorant", "semi-informed", "ciphertext-only"):
        own = speech[speech.attacker == attacker]
        values = [
            own[(own.metric == metric) & (own.n_keys.fillna(n) == n)].value.min()
            for metric in ("wer", "eer")
            for n in (1, 9)
        ]
        [row] = re.findall(rf"`{attacker}`[^|]*\|(.*)\|", readme)
        assert [float(cell) for cell in row.split("|")] == pytest.approx(values, abs=0.051)
    assert speech.query("condition == 'key-recovery' and metric == 'exact'").value.min() > 99
    digits = templates.query("dataset == 'mnist' and metric == 'accuracy' and templates == 1")
    assert f"{digits.query('s_x == 50 and s_ns == 734').value.max():.1f}% of MNIST" in readme


def test_the_readme_quotes_the_committed_survey():
    readme = (PROJECT / "README.md").read_text()
    verdicts = json.loads((PROJECT / "reports/survey/verdicts.json").read_bytes())
    rows = re.findall(r"^\| `([\w-]+)`[^|]*\| (\d+) \| (\d+) \| `(\w+)` \|$", readme, re.MULTILINE)
    assert len(rows) == 12 and {row[0] for row in rows} == set(verdicts)
    for scheme, leak, utility, verdict in rows:
        found = verdicts[scheme]
        assert [int(leak), int(utility)] == pytest.approx(
            [found["leak"], found["utility"]], abs=0.55
        )
        assert verdict == found["verdict"]
