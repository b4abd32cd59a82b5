import re
import shutil
import subprocess

import pytest
from report.invented import PLAIN, rates, write
from report.test_report_files import contents

from leakbench.cli.main import main
from leakbench.project import PROJECT
from leakbench.report import style
from leakbench.report.build import build


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    return subprocess.check_output(["git", *identity, *arguments], cwd=folder, text=True)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    root, rows = tmp_path_factory.mktemp("survey"), list(PLAIN)
    for index in range(12):
        rows += rates(f"scheme-{index}", "ignorant", eer=4 + 2.3 * index)
    build(root / "out", [write(root / "in", results=rows)], {"name": "survey"})
    return root / "out"


@pytest.fixture
def saved(survey, tmp_path):
    return shutil.copytree(survey, tmp_path / "reports/survey")


def test_a_clone_rebuilds_the_page_from_what_git_keeps_and_stays_clean(report, saved, tmp_path):
    mini = shutil.copytree(report, tmp_path / "reports/mini")
    for folder in (mini, saved):
        (folder / "template_examples.npz").touch()
    shutil.copy(mini / "figures/speech-det.png", mini / "figures/examples.png")
    shutil.copy(PROJECT / ".gitignore", tmp_path)
    for command in ("init -q", "add .", "commit -qm results", "clone -q . clone"):
        git(tmp_path, *command.split())
    clone = tmp_path / "clone"
    assert not re.search(r"\.(html|npz|gz)$", git(clone, "ls-files"), re.M)
    for name in ("mini", "survey"):
        assert main(["report", str(clone / "reports" / name)]) == 0
    assert not git(clone, "status", "--porcelain")
    old, new = ((f / "report.html").read_text("utf-8") for f in (mini, clone / "reports/mini"))
    for pattern in ("<table.*?</table>", "<figure id.*?</figure>", "<article.*?</article>"):
        assert re.findall(pattern, old, re.S) == re.findall(pattern, new, re.S)
    assert re.findall('The saved figure ([^"]*)', new) == ["figures/examples.png"]
    assert 'href="scores/' in old and 'href="scores/' not in new


def test_the_studys_own_page_is_replaced_only_by_force(saved, capsys):
    before = contents(saved)
    assert main(["report", str(saved)]) == 1
    assert "--force" in capsys.readouterr().err
    assert contents(saved) == before
    assert main(["report", str(saved), "--force"]) == 0
    assert main(["report", str(saved)]) == 0  # nothing is left to lose
    assert [str(n) for n, now in contents(saved).items() if now != before[n]] == ["report.html"]


def test_the_whole_report_can_go_to_another_folder(saved, tmp_path):
    before = contents(saved)
    assert main(["report", str(saved), "--out", str(tmp_path / "copy")]) == 0
    assert contents(tmp_path / "copy").keys() == before.keys()
    assert contents(saved) == before


@pytest.mark.parametrize(
    ("name", "said"),
    [("missing", "is not a folder"), ("tables", "has no results.csv"), ("..", "Try .*survey")],
)
def test_a_wrong_folder_is_named(saved, capsys, name, said):
    assert main(["report", str(saved / name)]) == 1
    assert re.search(said, capsys.readouterr().err)


@pytest.mark.parametrize(
    ("name", "damage", "said"),
    [
        ("provenance.json", lambda text: text[:20], "is not JSON"),
        ("provenance.json", lambda text: "[]", "is not the record"),
        ("results.csv", lambda text: "", "cannot be read"),
        ("results.csv", lambda text: text.replace("metric", "other"), "lacks the columns metric"),
        ("results.csv", lambda text: text.replace(",6.3,", ",six,"), "row 5: `value`"),
        ("results.csv", lambda text: text[:-30], "row 15"),
    ],
)
def test_a_damaged_file_is_named_and_nothing_is_written(saved, capsys, name, damage, said):
    (saved / name).write_text(damage((saved / name).read_text()))
    before = contents(saved)
    assert main(["report", str(saved), "--force"]) == 1
    assert re.search(f"{name}.*{said}", capsys.readouterr().err)
    assert contents(saved) == before


def test_a_survey_opens_with_one_line_for_each_scheme(survey):
    top = (survey / "report.html").read_text("utf-8").partition("<article")[0]
    assert re.findall(r">(\d+)%</td>", top) == [str(100 - 5 * index) for index in range(12)]
    assert 'id="figure-leak-utility"' in top


def test_many_series_still_look_different():
    assert len({(look["color"], look["marker"]) for look in map(style.series, range(64))}) == 64
