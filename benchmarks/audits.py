"""The time to a verdict, through `leakbench audit`."""

import time
from pathlib import Path

import numpy as np
import pandas as pd
import transformers
from inference import plain_loop
from measure import command, timed, utterances

import leakbench as lb
from leakbench.audio import SAMPLE_RATE, write_audio
from leakbench.speech.mcadams import McAdams
from leakbench.speech.models.sources import DEFAULT_MODEL

LOOPED = 4  # the baseline hears one recording in so many, and is scaled up


def _folder(path: Path, rows: list[dict[str, str]], waveforms: list[np.ndarray]) -> Path:
    path.mkdir()
    for row, waveform in zip(rows, waveforms, strict=True):
        write_audio(path / row["path"], waveform)
    pd.DataFrame(rows).to_csv(path / "manifest.csv", index=False)
    return path


def _best(scratch: Path) -> str:
    table = pd.read_csv(max(scratch.glob("reports/*/results.csv")))
    rates = table[table.metric.isin(["wer", "eer"]) & (table.held.fillna(1) == 1)]
    return str(rates.groupby(["role", "metric"]).value.min().round(1).to_dict())


def two_folders(corpus: Path, scratch: Path, count: int) -> None:
    """McAdams as a folder, with no training data; then a second scheme on the same originals."""
    sample, rng = utterances(corpus, count), np.random.default_rng(0)
    rows = [{"path": f"{u.id}.wav", "speaker": u.speaker, "text": u.text} for u in sample]
    plain = [u.read() for u in sample]
    originals = _folder(scratch / "originals", rows, plain)
    protected = _folder(scratch / "protected", rows, [McAdams().protect(x, rng) for x in plain])
    loop = plain_loop(transformers.AutoModelForCTC.from_pretrained(DEFAULT_MODEL), lambda *_: None)
    samples = sum(map(len, plain))
    baseline = timed(loop, plain[::LOOPED], repeats=1)[0] * samples / sum(map(len, plain[::LOOPED]))
    print(f"{samples / SAMPLE_RATE / 60:.0f} minutes; a plain float32 loop: {baseline:.0f} s")

    began, cost = time.time(), command("audit", originals, protected, "--directory", scratch)
    [look] = scratch.glob("data/private/*/score_speech/*first-look*/results.csv")
    print(f"audit: {cost}, {cost.seconds / baseline:.2f} times the loop; {_best(scratch)}")
    print(f"The first look is scored after {look.stat().st_mtime - began:.0f} s")
    cost = command("audit", originals, "--scheme=spectral-inversion", "--directory", scratch)
    passes = {f.stat().st_ino for f in scratch.glob("data/private/*/recognise/plain*/rows.json")}
    print(f"A second scheme: {cost}; passes over plain speech in all: {len(passes)}")


def long_recordings(corpus: Path, scratch: Path, count: int) -> None:
    """Two speakers train and two are attacked, each with one recording of `count` minutes."""
    everything = lb.read_corpus(corpus).utterances
    speakers = sorted({str(u.speaker) for u in everything})
    folders = []
    for name, own in (("training", speakers[:2]), ("originals", speakers[2:4])):
        spoken = (np.concatenate([u.read() for u in everything if u.speaker == s]) for s in own)
        rows = [{"path": f"{speaker}.wav"} for speaker in own]
        repeated = [np.resize(x, count * 60 * SAMPLE_RATE) for x in spoken]
        folders.append(_folder(scratch / name, rows, repeated))
    training, originals = folders
    options = ["--scheme=mcadams", "--hides=words", "--training", training, "--directory", scratch]
    print(f"{count} minutes each: {command('audit', originals, *options)}; {_best(scratch)}")


def embeddings(corpus: Path, scratch: Path, count: int) -> None:
    """BioHashing of Gaussian vectors, ten for each subject."""
    rng = np.random.default_rng(0)
    for size, length in ((400, 128), (100_000, 512)):
        subjects = np.arange(size) // 10
        vectors = rng.normal(size=(size // 10, length))[subjects] + rng.normal(size=(size, length))
        file = scratch / f"{size}.npz"
        np.savez(file, vectors=vectors.astype(np.float32), subjects=subjects)
        cost = command("audit", file, "--scheme=biohash", "--directory", scratch / str(size))
        print(f"{size:,} vectors of {length} values: {cost}")
