"""DVC carries finished studies between clones, and nothing private with them."""

import json
import shutil
from urllib.request import Request, urlopen

import pandas as pd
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
    lab("dvc", "repro", "study@demo")
    lab.commit()


def test_a_clone_pulls_from_a_folder_and_rebuilds_the_report_without_a_model(speech, tmp_path):
    publish(speech, tmp_path / "remote")
    speech("dvc", "push")
    clone = speech.clone(tmp_path / "a clone")
    clone.variables["HF_HUB_CACHE"] = str(tmp_path / "no models")
    clone("dvc", "pull", "study@demo")
    kinds = {folder.name for folder in (clone.path / "data/demo").iterdir()}
    assert kinds >= {"corpus", "keygen", "encrypt", "model", "train_attacker", "score_speech"}
    assert clone.to_do() == set()

    for folder in ("reports", "data/demo/report", "data/demo/model"):
        shutil.rmtree(clone.path / folder)
    assert clone.to_do() == {"report/demo", "publish"}
    clone.study()
    assert contents(clone.path / "reports") == contents(speech.path / "reports")


def test_a_clone_pulls_from_s3(gaussian, s3_endpoint, tmp_path):
    gaussian.variables |= {"AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy"}
    publish(gaussian, "s3://bucket/leakbench")
    gaussian("dvc", "remote", "modify", "lab", "endpointurl", s3_endpoint)
    gaussian.commit()
    gaussian("dvc", "push")
    clone = gaussian.clone(tmp_path / "clone")
    clone("dvc", "pull", "--allow-missing")
    assert clone.to_do() == set()
    assert contents(clone.path / "reports") == contents(gaussian.path / "reports")


def test_a_pull_without_a_remote_says_what_to_do(checkout, tmp_path):
    printed = checkout.clone(tmp_path / "clone")("dvc", "pull", fails=True)
    assert "dvc remote add" in printed and "docs/sharing.md" in printed


def test_one_configuration_is_pulled_alone_and_git_keeps_minis_tables(gaussian, tmp_path):
    (gaussian.path / "config/mini.yaml").write_text("extends: demo\n")
    gaussian("dvc", "repro", "study@mini")
    publish(gaussian, tmp_path / "remote")
    gaussian("dvc", "push")
    clone = gaussian.clone(tmp_path / "clone")
    assert (clone.path / "reports/mini/templates.csv").exists()
    assert not (clone.path / "reports/mini/report.html").exists()
    clone("dvc", "pull", "study@mini")
    assert not (clone.path / "data/demo").exists()
    assert clone.to_do("--config", "mini") == set()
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


@pytest.fixture(scope="module")
def private(finished_speech, tmp_path_factory):
    """The speech study again: on a corpus of the user's own, in two shards, with recordings."""
    lab = finished_speech.copy(tmp_path_factory.mktemp("private") / "lab")
    with lab.editing_config() as config:
        config["speech"] |= {"shards": 2, "show_recordings": True}
        config["speech"]["evaluation"]["redistributable"] = False
    lab("leakbench", "prune", "--yes")
    lab.study()
    return lab


def test_results_do_not_depend_on_the_number_of_shards(private, finished_speech):
    assert len(list(private.path.glob("data/private/demo/recognise/plain-shard*"))) == 2
    for name in ("speech.csv", "det.csv"):
        sharded = pd.read_csv(private.path / "reports/private/demo" / name)
        whole = pd.read_csv(finished_speech.path / "reports/demo" / name)
        pd.testing.assert_frame_equal(sharded, whole, check_exact=True)


def test_nothing_of_a_private_corpus_reaches_git_or_a_remote(private, tmp_path):
    lab = private.copy(tmp_path / "lab")
    assert "<audio" in (lab.path / "reports/private/demo/report.html").read_text()
    assert list(contents(lab.path / "reports/demo")) == ["report.html"]  # it points the way
    lab("dvc", "remote", "add", "--default", "lab", tmp_path / "remote")
    lab("dvc", "repro", "study@demo")
    lab("dvc", "push")
    pushed = set(contents(tmp_path / "remote").values())
    assert next(lab.path.glob("data/demo/keygen/*/3.json")).read_bytes() in pushed
    secret = contents(lab.path / "data/private") | contents(lab.path / "reports/private")
    harmless = ("job.json", ".gitignore")
    assert not [name for name in secret if secret[name] in pushed and not name.endswith(harmless)]
    assert not any(b"ljspeech092" in file or b"train left" in file for file in pushed)

    # The folders protect themselves in a repository that has no rules of its own.
    (lab.path / ".gitignore").unlink()
    seen = lab("git", "ls-files", "--others", "--exclude-standard").splitlines()
    assert seen and not [
        name for name in seen if "private" in name or name.startswith(".snakemake")
    ]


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
