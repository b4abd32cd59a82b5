"""Whole studies, through the workflow."""

import os
from functools import partial
from pathlib import Path

import yaml
from measure import command, utterances


def workflow(corpus: Path, scratch: Path, count: int) -> None:
    run = ("run", "--directory", scratch)
    print(f"demo, from nothing: {command(*run)}")
    print(f"demo, nothing to do: {command(*run)}")
    print(f"paper, dry run: {command(*run, '--config', 'paper', '-n')}")


def named(name: str, corpus: Path, scratch: Path, count: int) -> None:
    run = ("run", "--directory", scratch, "--config", name)
    print(f"{name}, from nothing: {command(*run)}")
    print(f"{name}, nothing to do: {command(*run)}")


mini, survey = partial(named, "mini"), partial(named, "survey")


def growth(corpus: Path, scratch: Path, count: int) -> None:
    """The controls and key recovery at N = 3, on `count` utterances and on ten times as many."""
    for size in (count, 10 * count):
        sample, folder = utterances(corpus, size), scratch / str(size)
        folder.mkdir()
        rows = "".join(f"{u.id}\t{u.path.absolute()}\t{u.speaker}\t{u.text}\n" for u in sample)
        (folder / "corpus.tsv").write_text(f"id\tpath\tspeaker\ttext\n{rows}")
        speech = {
            "evaluation": "corpus.tsv",
            "training": {"librispeech": "train-clean-5"},
            "n_keys": [3],
            "shards": os.cpu_count(),
            "attacks": dict.fromkeys(["ignorant", "ignorant-lowpass", "known-plaintext", "server"]),
            "shared_key": [],
            "schemes": {"mcadams": None},
            "verifier": {"compare": False, "utterances": 100},
        } | dict.fromkeys(["semi_informed", "sweep"])
        study = {"extends": "mini", "templates": None, "speech": speech}
        (folder / "growth.yaml").write_text(yaml.safe_dump(study))
        cost = command("run", "--directory", folder, "--config", folder / "growth.yaml")
        seconds = sum(len(u.read()) for u in sample) / 16_000
        print(f"{len(sample)} utterances, {seconds:,.0f} s: {cost}")
