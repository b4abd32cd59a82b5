import json
import re
import shutil
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest
from report.invented import HOSTILE, PLAIN, orthogonal, rates, write

from leakbench.report.build import build, rebuild
from leakbench.report.results import Results
from leakbench.report.speech import sections


def contents(folder):
    return {f.relative_to(folder): f.read_bytes() for f in folder.rglob("*") if f.is_file()}


def test_the_same_results_give_the_same_bytes_anywhere(report, whole_study, tmp_path, monkeypatch):
    folders, study = whole_study
    moved = [shutil.copytree(folder, tmp_path / folder.name) for folder in folders]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "86400")
    with matplotlib.rc_context({"font.size": 30}):
        build(tmp_path / "again", moved, study)
    assert contents(tmp_path / "again") == contents(report)


def test_a_report_rebuilds_from_its_own_files_less_its_audio(report, tmp_path):
    rebuild(report, tmp_path)
    before, after = contents(report), contents(tmp_path)
    assert before.keys() == after.keys()
    assert [str(name) for name in before if before[name] != after[name]] == ["report.html"]
    old, new = ((folder / "report.html").read_text("utf-8") for folder in (report, tmp_path))
    assert "<audio" in old and "<audio" not in new
    for pattern in (
        "<table.*?</table>",
        "<figure.*?</figure>",
        '<section id="(?:ver|fil|pro).*?</sec',
    ):
        assert re.findall(pattern, old, re.S) == re.findall(pattern, new, re.S)


def test_other_files_of_a_job_stay_out_of_the_report(tmp_path):
    folder = write(tmp_path / "in", results=PLAIN, transcripts=[{"text": "private"}])
    (folder / "vectors.npz").touch()
    build(tmp_path / "out", [folder], {})
    assert not {"transcripts.csv", "vectors.npz"} & set(map(str, contents(tmp_path / "out")))


def test_verdicts_are_written_for_programs(report):
    verdicts = json.loads((report / "verdicts.json").read_bytes())
    assert [own["verdict"] for own in verdicts.values()] == ["broken", "leaks", "broken"]
    assert verdicts["哈希"]["settings"]["bits=64"]["leak"] == pytest.approx(100 * 29 / 95, abs=0.05)
    assert "still improving" in verdicts[HOSTILE]["flags"][0]


def test_a_saved_table_holds_numbers(report):
    table = pd.read_csv(report / "tables/speech-table-3.csv").iloc[0]
    assert [table[f"WER (%): ours{end}"] for end in ("", " low", " high")] == [19, 17.5, 20.5]
    for file in (report / "tables").glob("*.csv"):
        assert not re.search(r'"[-\d.e]+ \[', file.read_text("utf-8")), file


def test_the_headline_table_has_every_threat_model(report):
    table = pd.read_csv(report / "tables/speech-headline.csv").set_index("Scheme")
    assert list(table.filter(like="EER").loc["orthogonal, n_keys=1"]) == [32, 7, 4.1, 4, 4]
    assert list(table.filter(like="WER").loc["None (control)"]) == [3] * 5


def test_users_metrics_and_templates_get_tables(report):
    assert pd.read_csv(report / "tables/speech-other.csv")["My own metric"].max() == 0.25
    assert list(pd.read_csv(report / "tables/templates-utility.csv")["EER (%)"]) == [2, 12, 3.2]
    assert set(pd.read_csv(report / "templates.csv").kind) == {"templates"}


def test_the_report_names_its_data_training_and_commit(report):
    page = (report / "report.html").read_text("utf-8")
    for said in ("invented voices", "61 other speakers and 1 minute.", "then swapped", "c" * 40):
        assert said in page


def test_an_attacker_that_learnt_nothing_is_marked_and_not_plotted(tmp_path):
    rows = PLAIN + orthogonal("semi-informed", 1, flag="collapsed", wer=95)
    build(tmp_path / "out", [write(tmp_path / "in", results=rows)], {"papers": ["orthogonal"]})
    assert "95.0 †" in (tmp_path / "out/tables/speech-headline.md").read_text("utf-8")
    assert not (tmp_path / "out/figures/speech-headline.png").exists()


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
    assert {
        "plain-xvector",
        "semi-informed-seed-1",
        "semi-informed-shared-key",
        "semi-informed-never-repeating",
    } < set(speech.condition)
    assert set(speech.role) == {"control", "attack"}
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
    assert "Key never repeats" in table.split("\n\n")[1].splitlines()[-1]
    assert "published" not in (report / "tables/speech-scheme-2.md").read_text("utf-8")


def test_headline_metrics_are_the_worst_case_over_seeds_and_shared_keys(report):
    metrics = json.loads((report / "metrics.json").read_bytes())
    assert metrics["speech.orthogonal.n3.semi-informed.wer"] == 61
    assert metrics["speech.orthogonal.n1.semi-informed.eer"] == 7


def test_the_spread_over_seeds_includes_the_first_run(report):
    wer = pd.read_csv(report / "tables/speech-seeds.csv").iloc[0]
    assert (wer["Seeds"], wer["Mean"], wer["Standard deviation"]) == (3, 63, 2)


def test_det_curves_of_one_sample_are_drawn_beside_a_pooled_one(tmp_path):
    rows = rates("mine", "ignorant", eer=30) + rates("mine", "pooled", held=3, eer=10) + PLAIN
    det = [
        {"scheme": scheme, "attack": attack, "held": held, "p_fa": p, "p_miss": 1 - p}
        for scheme, attack, held in [("mine", "ignorant", ""), ("mine", "pooled", 3)]
        for p in (0.1, 0.9)
    ]
    results = Results([write(tmp_path, results=rows, det=det)])
    [axes] = next(sections(results, results.table())).parts[0].figure.axes
    assert [line.get_label() for line in axes.lines] == ["Semi-informed", "Ignorant"]


def test_names_are_neither_numbers_nor_missing_nor_formulas(report):
    exposed = pd.read_csv(report / "tables/speech-exposed.csv", dtype=str, keep_default_na=False)
    assert list(exposed.Speaker[:3]) == ["007", "NA", "'@home"]
    assert exposed.Speaker[3] == "7 tied speakers"
    assert f"'{HOSTILE}" in set(pd.read_csv(report / "speech.csv").scheme)


def test_a_private_corpus_keeps_its_speakers_names(tmp_path):
    speaker = {"scheme": "mine", "attack": "ignorant", "speaker": "Ada Byron"}
    folder = write(
        tmp_path / "in",
        results=PLAIN + rates("mine", "ignorant", eer=30),
        speakers=[speaker | {"gender": "", "eer": 1.0}],
    )
    build(tmp_path / "out", [folder], {"name": "private", "private": True})
    assert set(pd.read_csv(tmp_path / "out/speech.csv")) > {"condition", "n_keys", "published"}
    assert "Rank 1" in (tmp_path / "out/report.html").read_text("utf-8")
    assert not any(b"Byron" in content for content in contents(tmp_path / "out").values())


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("preamble", ["", r"\usepackage{booktabs}"])
def test_latex_tables_fit_the_page_of_an_article(report, tmp_path, preamble):
    tables = "\\clearpage\n".join(f.read_text("utf-8") for f in (report / "tables").glob("*.tex"))
    document = f"\\documentclass{{article}}{preamble}\\begin{{document}}\n{tables}\\end{{document}}"
    (tmp_path / "all.tex").write_text(document, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "all.tex"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert run.returncode == 0, run.stdout[-1500:]
    assert not re.findall(rb"Overfull .*|.*too large.*", run.stdout)


@pytest.mark.parametrize(
    ("metrics", "schemes", "said"),
    [
        (["wer"], ["none", "orthogonal"], "the words just as well"),
        (["eer"], ["none", "orthogonal"], "who is speaking just as well"),
        (["exact"], ["orthogonal"], "gets back the recording itself"),
        (["wer", "eer"], ["none", HOSTILE], "who is speaking 85% as well"),
        (["wer"], ["none"], "no verdict"),
    ],
)
def test_a_partial_study_still_makes_sense(whole_study, tmp_path, metrics, schemes, said):
    folders, study = whole_study
    speech = Results(folders).table()
    speech = speech[speech.metric.isin(metrics) & speech.scheme.isin(schemes)]
    build(tmp_path / "out", [write(tmp_path / "in", results=speech.to_dict("records"))], study)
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
