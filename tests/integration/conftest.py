"""Finished studies that the tests share. Each test gets a copy of its own."""

import csv
import os
import shutil
from itertools import combinations

import pytest
from filelock import FileLock
from integration.lab import GAUSSIAN, MARKER, ROOT, Lab, new_checkout

REVISION = "0" * 40
SPEECH = {
    "recogniser": {"model": "tests/tiny", "revision": REVISION},
    "precision": "float32",
    "evaluation": {
        "path": f"../corpus/{MARKER}",
        "trials": "../corpus/trials",
        "redistributable": True,
    },
    "training": {"path": "../corpus/train", "redistributable": True},
    "n_keys": [3],
    "equivalence_utterances": 0,
    "attacks": dict.fromkeys(
        ["ignorant", "simple-inverses", "restorer", "key-recovery", "known-plaintext", "server"]
    )
    | {"restore-own-key": None},
    "shared_key": [],
    "verifier": {"layers": [1], "seconds": 1},
    "semi_informed": {"steps": 80, "most_steps": 0, "layers": 1},
    "validation": {"speakers": 1, "utterances": 2, "checks": 4},
}


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Build a folder once, however many pytest processes ask for it."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def built(name, build):
        with FileLock(base / f"{name}.lock"):
            if not (base / f"{name}.done").exists():
                assert not (base / name).exists(), f"an earlier test could not build {name}"
                build(base / name)
                (base / f"{name}.done").touch()
        return base / name

    return built


def _named_demo(path, config):
    lab = new_checkout(path)
    lab.configure(config)
    return lab


def _excerpt(part, folder, speakers):
    source = ROOT / "workflow/resources/demo-corpus" / part
    with (source / "manifest.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["path"][-6] in "12"][: 2 * speakers]
    folder.mkdir(parents=True)
    for row in rows:
        shutil.copyfile(source / row["path"], folder / f"{MARKER}-{row['path']}")
        row |= {name: f"{MARKER}-{row[name]}" for name in ("path", "speaker")}
        row |= {"text": f"{row['text']} {MARKER}", "ward": f"{MARKER}-{row['gender']}"}
    with (folder / "manifest.csv").open("w") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    return rows


@pytest.fixture(scope="session")
def checkout(once):
    """The project as it is. Do not change it."""
    return Lab(once("checkout", new_checkout))


@pytest.fixture(scope="session")
def finished_gaussian(once):
    def build(path):
        lab = _named_demo(path, GAUSSIAN)
        lab.commit()  # first, since the report names the commit
        lab.study()

    return Lab(once("gaussian", build))


@pytest.fixture(scope="session")
def finished_speech(once):
    """Speech on a random model. It comes from a hub cache, since a local one would be private."""

    def store_model(hub):
        from tiny import save_checkpoint

        save_checkpoint(hub / "models--tests--tiny/snapshots" / REVISION)

    variables = {"HF_HUB_CACHE": str(once("hub", store_model))}

    def build(path):
        lab = _named_demo(path, {"extends": None, "positive_control": False, "speech": SPEECH})
        _excerpt("train", path / "corpus/train", speakers=4)
        pairs = combinations(_excerpt("test", path / "corpus" / MARKER, speakers=3), 2)
        trials = [f"{a['speaker'] == b['speaker']:d} {a['path']} {b['path']}\n" for a, b in pairs]
        (path / "corpus/trials").write_text("".join(trials))
        lab.commit()
        Lab(path, variables).study()

    return Lab(once("speech", build), variables)


@pytest.fixture
def gaussian(finished_gaussian, tmp_path):
    return finished_gaussian.copy(tmp_path / "lab")


@pytest.fixture
def speech(finished_speech, tmp_path):
    return finished_speech.copy(tmp_path / "lab")
