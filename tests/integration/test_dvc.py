"""DVC carries finished studies between clones, and nothing private with them."""

import json
import shutil
from urllib.request import Request, urlopen

import pytest
from integration.lab import Lab, contents, require_programs


@pytest.fixture(autouse=True)
def _needs_dvc():
    require_programs("dvc")


@pytest.fixture
def s3_endpoint():
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", port=0, verbose=False)
    server.start()
    endpoint = f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    urlopen(Request(f"{endpoint}/bucket", method="PUT")).close()
    yield endpoint
    server.stop()


def publish(lab, remote):
    lab("dvc", "remote", "add", "--default", "lab", remote)
    lab("dvc", "repro")
    lab.commit()


def test_a_clone_pulls_from_a_folder_and_rebuilds_the_report_without_a_model(speech, tmp_path):
    publish(speech, tmp_path / "remote")
    speech("dvc", "push")
    clone = speech.clone(tmp_path / "a clone")
    clone.variables["HF_HUB_CACHE"] = str(tmp_path / "no models")
    clone("dvc", "pull", "study@demo")
    kinds = {folder.name for folder in (clone.path / "data/demo").iterdir()}
    assert kinds >= {
        "corpus",
        "keygen",
        "encrypt",
        "download_model",
        "train_attacker",
        "score_speech",
    }
    assert clone.to_do() == set()

    for folder in ("reports", "data/demo/report", "data/demo/download_model"):
        shutil.rmtree(clone.path / folder)
    assert clone.to_do() == {"report/demo", "publish"}
    clone.study()
    rebuilt, pulled = (contents(lab.path / "reports/demo") for lab in (clone, speech))
    changed = {name for name in rebuilt | pulled if rebuilt.get(name) != pulled.get(name)}
    naming_the_commit = {"provenance.json", "report.html"}
    assert {name for name in changed if not name.startswith(".stamp")} == naming_the_commit


def test_a_clone_pulls_from_s3(gaussian, s3_endpoint, tmp_path):
    gaussian.variables |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
    publish(gaussian, "s3://bucket/leakbench")
    gaussian("dvc", "remote", "modify", "lab", "endpointurl", s3_endpoint)
    gaussian.commit()
    gaussian("dvc", "push")
    assert [folder.name for folder in gaussian.path.glob("reports/*")] == ["demo"]
    clone = gaussian.clone(tmp_path / "clone")
    clone("dvc", "pull")
    assert clone.to_do() == set()
    assert contents(clone.path / "reports") == contents(gaussian.path / "reports")


def test_a_pull_without_a_remote_says_what_to_do(checkout, tmp_path):
    printed = checkout.clone(tmp_path / "clone")("dvc", "pull", fails=True)
    assert "dvc remote add" in printed and "docs/sharing.md" in printed


def test_one_configuration_is_pulled_alone_and_git_keeps_minis_tables(gaussian, tmp_path):
    (gaussian.path / "config/mini.yaml").write_text("extends: demo\n")
    gaussian.study("--config", "mini")
    gaussian("dvc", "add", "data/mini", "reports/mini/report.html")
    publish(gaussian, tmp_path / "remote")
    gaussian("dvc", "push")
    clone = gaussian.clone(tmp_path / "clone")
    assert (clone.path / "reports/mini/templates.csv").exists()
    assert not (clone.path / "reports/mini/report.html").exists()
    clone("dvc", "pull", "data/mini", "reports/mini/report.html")
    assert not (clone.path / "data/demo").exists()
    assert clone.to_do("--config", "mini") == set()
    clone("dvc", "pull")
    assert contents(clone.path / "reports") == contents(gaussian.path / "reports")
    assert clone("git", "status", "--porcelain") == ""


def test_repro_diffs_and_plots_follow_a_changed_setting(gaussian, tmp_path):
    publish(gaussian, tmp_path / "remote")
    with gaussian.editing_config() as config:
        config["templates"]["gaussian"]["sparsity"] = 16
    gaussian("dvc", "repro", "study@demo")

    def changes(kind):
        return json.loads(gaussian("sh", "-c", f"dvc {kind} diff --json 2>/dev/null"))

    [setting] = changes("params")["config/demo.yaml"].values()
    assert (setting["old"], setting["new"]) == (8, 16)
    assert any(m.get("diff") for m in changes("metrics")["reports/demo/metrics.json"].values())
    gaussian("dvc", "plots", "show")
    figures = list(gaussian.path.glob("reports/demo/figures/*.png"))
    page = (gaussian.path / "dvc_plots/index.html").read_text()
    assert figures and all(figure.name in page for figure in figures)


def test_a_real_key_reaches_neither_git_nor_a_remote(gaussian, tmp_path):
    keys = ["my key [1]", "reports/demo/key.json", "reports/mini/key", "data/demo/report/key.json"]
    for key in keys:
        gaussian("leakbench", "keygen", key, "-n", 3)
    assert "key" not in gaussian("git", "status", "--porcelain", "--untracked-files=all")
    publish(gaussian, tmp_path / "remote")
    gaussian("dvc", "push")
    pushed = contents(tmp_path / "remote").values()
    assert pushed and not any(b"leakbench-key" in file for file in pushed)


def test_a_key_outside_any_repository_leaves_no_other_file(tmp_path):
    Lab(tmp_path)("leakbench", "keygen", "key", "-n", 3)
    assert [file.name for file in tmp_path.iterdir()] == ["key"]
