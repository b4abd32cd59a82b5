"""Encryption and the command line, from one file up to an hour of audio."""

from pathlib import Path

import numpy as np
from measure import command, timed, utterances

import leakbench as lb


def cipher(corpus: Path, scratch: Path, count: int) -> None:
    key, waveforms = lb.generate_key(9), [u.read() for u in utterances(corpus, count)]

    def loop(x: np.ndarray) -> list[np.ndarray]:
        return [x[s : s + 10] @ key.matrices[s // 5 % 9] for s in range(0, len(x) - 9, 5)]

    seconds, long = sum(map(len, waveforms)) / 16_000, np.concatenate(waveforms)
    slow = len(waveforms[0]) / 16_000 / timed(loop, waveforms[0])[0]
    each, whole = (
        seconds / timed(f)[0]
        for f in (lambda: [lb.encrypt(x, key) for x in waveforms], lambda: lb.encrypt(long, key))
    )
    print(f"x real time: {each:,.0f} by utterance, {whole:,.0f} as one; a loop {slow:,.0f}")


def small_commands(corpus: Path, scratch: Path, count: int) -> None:
    key, [utterance], secret = scratch / "key", utterances(corpus, 1), scratch / "secret.wav"
    np.save(scratch / "rows.npy", np.random.default_rng(0).normal(size=(1000, 256)))
    projection = ("--projection", scratch / "projection")
    for line in (
        ["--help"],
        ["keygen", key, "-n", 9],
        ["encrypt", utterance.path, secret, "--key", key],
        ["decrypt", secret, scratch / "opened.wav", "--key", key],
        ["recover", secret, scratch / "recovered.wav"],
        ["protect", scratch / "rows.npy", scratch / "templates.npy", *projection],
        ["reconstruct", scratch / "templates.npy", scratch / "estimates.npy", *projection],
    ):
        print(f"leakbench {line[0]}: {command(*line)}")


def one_hour(corpus: Path, scratch: Path, count: int) -> None:
    plain, secret, key = scratch / "hour.wav", scratch / "secret.wav", scratch / "key"
    lb.write_audio(
        plain, np.resize(np.concatenate([u.read() for u in utterances(corpus, 500)]), 3600 * 16_000)
    )
    command("keygen", key, "-n", 9)
    command("encrypt-model", "facebook/wav2vec2-base-960h", scratch / "served", "--key", key)
    print(f"An hour, encrypt: {command('encrypt', plain, secret, '--key', key)}")
    print(f"An hour, recover: {command('recover', secret, scratch / 'recovered.wav')}")
    first, second = (
        command("transcribe", plain),
        command("transcribe", secret, "--model", scratch / "served"),
    )
    gap = lb.word_errors(*([cost.output.split("\t")[1]] for cost in (first, second))).wer
    print(f"An hour, transcribe: plain {first}; encrypted {second}; {gap:.2%} of words differ")
