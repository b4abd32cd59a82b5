"""What Snakemake's own tools make of the workflow, and what is said before the first job."""

import json
import re
from itertools import pairwise


def test_snakemakes_report_shows_the_figures_and_tables(gaussian):
    gaussian.study("--report", "snakemake.html")
    page = (gaussian.path / "snakemake.html").read_text()
    for pattern in ("figures/*.png", "tables/*.csv"):
        files = list(gaussian.path.glob(f"reports/demo/{pattern}"))
        assert files and all(file.name in page for file in files)


def test_the_rules_read_as_the_pipeline(speech):
    listed = speech.study("--list-rules")
    assert "keygen (Derive" in listed and "reconstruct_templates (Reconstruct" in listed
    graph = speech.study("--rulegraph")
    names = dict(re.findall(r'(\d+)\[label = "(\w+)"', graph))
    edges = {(names[a], names[b]) for a, b in re.findall(r"(\d+) -> (\d+)", graph)}
    path = ["corpus", "train_attacker", "recognise", "score_speech", "report", "publish"]
    assert {("keygen", "encrypt"), *pairwise(path)} <= edges


def test_a_report_records_what_it_was_made_from(finished_speech):
    record = json.loads((finished_speech.path / "reports/demo/provenance.json").read_text())
    assert record["models"] == {"tests/tiny": "0" * 40}
    assert set(record["data"]) == {"evaluation", "training"}
    assert record["config"]["speech"]["n_keys"] == [3]
    jobs = {job["name"]: job for job in record["jobs"]}
    assert {"python", "leakbench", "snakemake", "pandas"} <= set(jobs["plain"]["versions"])
    assert "float32" in {job["precision"] for job in record["jobs"]}


def test_paper_scale_without_a_gpu_or_voxceleb_says_so_before_any_job(speech):
    speech.variables["CUDA_VISIBLE_DEVICES"] = ""
    with speech.editing_config() as config:
        config["paper_scale"] = True
        config["speech"]["verifier"]["evaluation"] = {"voxceleb": "test"}
    assert "download/voxceleb-trials" in speech.to_do()
    for printed in (speech("leakbench", "check", fails=True), speech.study(fails=True)):
        warning, error = printed.splitlines()[-2:]
        assert "no GPU here" in warning and "estimated" in warning
        assert "VoxCeleb1 needs registration" in error
    assert not (speech.path / "data/demo/download").exists()
