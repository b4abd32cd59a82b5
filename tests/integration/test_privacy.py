"""Nothing planted in a private corpus or an option reaches the report, git or a DVC remote.

tests/engine/test_disclosure.py tries many more configurations, as far as planning decides them.
"""

import gzip
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import yaml
from integration.lab import MARKER, contents, require_programs

PLUG_INS = """
class Reversed:
    def __init__(self, pin):
        self.pin = pin

    def recover(self, waveform):
        return waveform[::-1]

class Scaled:
    def __init__(self, secret, table):
        self.table = table

    def protect(self, vectors, rng):
        return 2 * vectors

class Guess:
    knows_parameters = False

    def __init__(self, background, **options):
        self.mean = background.samples.mean(0)

    def reconstruct(self, observed):
        return observed.templates[0] / 2 + self.mean
"""
PIN = 918273645546


def unpacked(content):
    if content.startswith(b"\x1f\x8b"):
        return gzip.decompress(content)
    if content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return b"".join(map(archive.read, archive.namelist()))
    return content


def leaks(files, recordings):
    """Names are also looked for as numpy stores them."""
    planted = [MARKER.encode(), MARKER.encode("utf-32-le"), str(PIN).encode(), *recordings]
    return [
        name
        for name, content in files.items()
        if MARKER in name or any(part in unpacked(content).lower() for part in planted)
    ]


def published(lab, tmp_path):
    """All that `dvc push` sends and `git add` takes, less the user's own inputs."""
    lab("dvc", "remote", "add", "--force", "--default", "lab", tmp_path / "remote")
    lab("dvc", "repro")
    lab("dvc", "push")
    (lab.path / ".gitignore").write_text("__pycache__")  # as in a repository without our rules
    lab("git", "add", "--all")
    names = lab("git", "diff", "--cached", "--name-only", "--diff-filter=AM").splitlines()
    staged = {name: (lab.path / name).read_bytes() for name in names if name != "config/demo.yaml"}
    return staged | contents(tmp_path / "remote") | contents(lab.path / "reports/demo")


@pytest.fixture
def recordings(finished_speech):
    require_programs("dvc")
    files = (finished_speech.path / "corpus" / MARKER).glob("*.flac")
    return [file.read_bytes().lower()[-400:] for file in files]


def test_a_study_whose_consent_was_withdrawn_publishes_nothing_of_it(speech, recordings, tmp_path):
    before = contents(speech.path / "data/demo")
    assert {name.rpartition(".")[2] for name in leaks(before, recordings)} >= {
        "flac",
        "jsonl",
        "gz",
    }
    home = tmp_path / MARKER
    home.mkdir()
    (home / "mine.py").write_text(PLUG_INS)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(12, 4)).repeat(5, 0) + rng.normal(size=(60, 4)) / 4
    subjects = [f"{MARKER}-{row // 5}" for row in range(60)]
    table = pd.DataFrame(vectors, columns=list("abcd")).assign(subject=subjects)
    table.to_csv(home / f"{MARKER}.csv", index=False)
    options = {"secret": MARKER, "table": f"{MARKER}.csv"}
    slow = ["known-pairs", "learnt-linear", "learnt-network", "search"]
    own = {
        "extends": str(tmp_path / "public.yaml"),
        "speech": {
            "evaluation": {
                "path": str(speech.path / "corpus" / MARKER),
                "trials": str(speech.path / "corpus/trials"),
            },
            "training": {"path": str(speech.path / "corpus/train")},
            "attacks": {
                "mine": {
                    "function": "mine.py:Reversed",
                    "threat": "semi-informed",
                    "options": {"pin": PIN},
                }
            },
            "schemes": {"orthogonal": {"sweep": {"n_keys": [3]}, "hides": ["speaker", "ward"]}},
            "n_keys": None,
        },
        "templates": {
            "evaluation": f"{MARKER}.csv",
            "schemes": {"scaled": {"scheme": "mine.py:Scaled", "options": options}},
            "attacks": dict.fromkeys(slow)
            | {"guess": {"use": "mine.py:Guess", "options": {MARKER: 1}}},
        },
    }
    public = (speech.path / "config/demo.yaml").read_text().replace("../", f"{speech.path}/")
    (tmp_path / "public.yaml").write_text(public)
    (home / "own.yaml").write_text(yaml.safe_dump(own))
    (tmp_path / "link.yaml").write_text(f"extends: {MARKER}/own.yaml")
    speech.configure({"extends": str(tmp_path / "link.yaml"), "positive_control": False})

    files = published(speech, tmp_path)
    assert not leaks(files, recordings)
    assert b"ward_accuracy" in files["results.csv"] and b"<audio" not in files["report.html"]
    [weights] = speech.path.glob("data/demo/download_model/*/weights.safetensors")
    assert weights.read_bytes() in files.values(), "what is public is still shared"


def test_recordings_that_the_user_asks_for_stay_apart_and_shards_change_no_result(
    speech, finished_speech, recordings, tmp_path
):
    with speech.editing_config() as config:
        config["speech"] |= {"shards": 2, "show_recordings": True}
        config["speech"]["evaluation"]["redistributable"] = False
        config["speech"]["training"]["redistributable"] = False
    assert not leaks(published(speech, tmp_path), recordings)
    assert "<audio" in (speech.path / "reports/private/demo/report.html").read_text()
    assert list(contents(speech.path / "reports/demo")) == ["report.html"]  # it points the way
    assert len(list(speech.path.glob("data/private/demo/recognise/plain-shard*"))) == 2
    for name in ("speech.csv", "det.csv"):
        sharded = pd.read_csv(speech.path / "reports/private/demo" / name)
        whole = pd.read_csv(finished_speech.path / "reports/demo" / name)
        pd.testing.assert_frame_equal(sharded, whole, check_exact=True)
