import json
import re
import shutil
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest
from report.invented import HOSTILE, PLAIN, rates, write

from leakbench.report.build import build
from leakbench.report.results import Results


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_the_same_results_give_the_same_bytes_anywhere(report, whole_study, tmp_path, monkeypatch):
    folders, study = whole_study
    moved = [shutil.copytree(folder, tmp_path / folder.name) for folder in folders]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30}):
        build(tmp_path / "again", moved, study)
    assert contents(tmp_path / "again") == contents(report)


def test_every_table_and_figure_comes_in_every_format(report):
    for folder, suffixes in {
        "tables": {".csv", ".md", ".tex"},
        "figures": {".pdf", ".png"},
    }.items():
        files = list((report / folder).iterdir())
        assert {f.name for f in files} == {f.stem + s for f in files for s in suffixes}
    assert (report / "figures/speech-headline.png").is_file()
    assert "(figures/speech-headline.png)" in (report / "summary.md").read_text("utf-8")


def test_published_values_stand_only_beside_the_papers_conditions(report):
    speech = pd.read_csv(report / "speech.csv", dtype={"n_keys": str}).fillna({"n_keys": ""})
    assert " ".join(speech.columns[:7]) == "condition n_keys metric value low high published"
    known = speech.dropna(subset="published")
    published = known.set_index(["condition", "n_keys", "metric"]).published
    assert published["plain", "", "wer"] == 1.76
    assert published["wrong-key", "5", "eer"] == 36.8
    assert published["ignorant-lowpass", "1", "wer"] == 38.3
    assert published["semi-informed", "9", "eer"] == 27.0
    assert len(published) == 2 * (1 + 3 + 3 + 5 + 5 + 5)
    assert set(known.scheme) == {"none", "orthogonal"}


def test_tables_beside_the_paper_say_that_only_trends_compare(report):
    table = (report / "tables/speech-table-3.md").read_text("utf-8")
    assert "only trends compare" in table
    assert "19.0 [17.5, 20.5]" in table
    assert "key never repeats" in table.split("\n\n")[1].splitlines()[-1]
    assert "published" not in (report / "tables/speech-scheme-1.md").read_text("utf-8")


def test_headline_metrics_are_the_worst_case_over_seeds_and_shared_keys(report):
    metrics = json.loads((report / "metrics.json").read_bytes())
    assert metrics["speech.orthogonal.n3.semi-informed.wer"] == 61
    assert metrics["speech.orthogonal.n1.semi-informed.eer"] == 7


def test_the_spread_over_seeds_includes_the_first_run(report):
    wer = pd.read_csv(report / "tables/speech-seeds.csv").iloc[0]
    assert (wer["Seeds"], wer["Mean"], wer["Standard deviation"]) == (3, 63, 2)


def test_names_are_neither_numbers_nor_missing_nor_formulas(report):
    exposed = pd.read_csv(report / "tables/speech-exposed.csv", dtype=str, keep_default_na=False)
    assert list(exposed.Speaker[:3]) == ["007", "NA", "'@home"]
    assert f"'{HOSTILE}" in set(pd.read_csv(report / "speech.csv").scheme)


def test_a_private_corpus_keeps_its_speakers_names(tmp_path):
    speaker = {"scheme": "mine", "condition": "ignorant", "n_keys": None, "speaker": "Ada Byron"}
    folder = write(
        tmp_path / "in",
        speech=PLAIN + rates("mine", "ignorant", eer=30),
        speakers=[speaker | {"gender": "", "eer": 1.0}],
    )
    build(tmp_path / "out", [folder], {"name": "private", "private": True})
    assert "Rank 1" in (tmp_path / "out/report.html").read_text("utf-8")
    assert not any(b"Byron" in content for content in contents(tmp_path / "out").values())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{graphicx}"])
def test_latex_tables_compile_and_can_fit_the_page(report, tmp_path, preamble):
    tables = "\\clearpage\n".join(f.read_text("utf-8") for f in (report / "tables").glob("*.tex"))
    document = f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{tables}\\end{{document}}"
    (tmp_path / "all.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1500:]
    assert not preamble or not re.search(rb"Overfull \\hbox.*\n *\[\] *\n|too large", run.stdout)


@pytest.mark.parametrize(
    ("metrics", "schemes", "said"),
    [
        (["wer"], ["none", "orthogonal"], "Not measured: leakage of identity"),
        (["eer"], ["none", "orthogonal"], "Not measured: leakage of the words"),
        (["exact"], ["orthogonal"], "It gives away the recording itself"),
        (["wer", "eer"], ["none", HOSTILE], "It partly reveals the speaker's identity"),
        (["wer"], ["none"], "Speech at a glance"),
    ],
)
def test_a_partial_study_still_makes_sense(whole_study, tmp_path, metrics, schemes, said):
    folders, study = whole_study
    speech = Results(folders).table("speech.csv")
    speech = speech[speech.metric.isin(metrics) & speech.scheme.isin(schemes)]
    build(tmp_path / "out", [write(tmp_path / "in", speech=speech, det=[])], study)
    summary = (tmp_path / "out/summary.md").read_text("utf-8")
    assert said in summary
    assert "nan" not in summary


def test_a_study_with_no_results_says_so(tmp_path):
    build(tmp_path, [], {"name": "empty"})
    assert "no verdict" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "flags.csv").read_text() == "scheme,subject,cause,remedy\n"


def test_the_report_does_not_import_torch():
    code = "import sys, leakbench.report.build; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
