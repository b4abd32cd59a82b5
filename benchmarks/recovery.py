"""Measure key recovery on a folder of 16-bit speech, with a fresh key for each file.

    python benchmarks/recovery.py LibriSpeech/test-clean [--baseline other.py]

A baseline is a Python file whose `recover(blocks)` attacks (L, 10) blocks at stride 5.
"""

import argparse
import runpy
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from measure import timed
from tabulate import tabulate
from threadpoolctl import threadpool_limits

from leakbench.audio import SAMPLE_RATE, read_audio
from leakbench.audio_folders import audio_files
from leakbench.errors import InputError
from leakbench.speech.attacks.procrustes import key_from_plaintext
from leakbench.speech.attacks.recovery.excerpts import spread
from leakbench.speech.attacks.recovery.recover import recover
from leakbench.speech.cipher import encrypt
from leakbench.speech.keys import generate_key


@dataclass(frozen=True)
class Case:
    n_keys: int
    block_size: int = 10
    stride: int = 5
    change: str = ""
    files: int | None = None  # all of them, unless the case is slow

    def encrypt(self, plain: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.change == "dithered":
            plain = plain + rng.uniform(-0.5, 0.5, len(plain)) / 32768
        blocks = encrypt(
            plain, generate_key(self.n_keys, self.block_size, self.stride, rng=rng)
        ).blocks
        if self.change == "16-bit ciphertext":
            return np.rint(blocks / np.abs(blocks).max() * 32767)
        return blocks


CASES = [
    *(Case(n) for n in range(1, 10)),
    *(Case(n, stride=10) for n in (1, 3)),
    Case(9, change="dithered"),
    Case(9, change="16-bit ciphertext", files=100),
    Case(9, change="0.5 s", files=100),
    Case(64, files=100),
    Case(3, 16, 6, files=100),
    Case(3, 16, 16, files=20),
]


def snr(plain: np.ndarray, found: np.ndarray) -> float:
    """In dB, at the best gain and offset. Infinite if only polarity and offset differ."""
    if min(np.ptp(found - plain), np.ptp(found + plain)) == 0:
        return np.inf
    return float(-10 * np.log10(max(1 - np.corrcoef(plain, found)[0, 1] ** 2, 1e-15)))


def measure(case: Case, recordings: list[np.ndarray], rng: np.random.Generator) -> dict:
    scores, verdicts, seconds, samples = [], Counter(), 0.0, 0
    for index in spread(len(recordings), case.files or len(recordings)):
        plain = recordings[index]
        if case.change == "0.5 s":
            plain = plain[len(plain) // 2 :][: SAMPLE_RATE // 2]
        blocks = case.encrypt(plain, rng)
        spent, result = timed(recover, blocks, case.block_size, case.stride, repeats=1)
        scores.append(snr(plain, result.waveforms[0][: len(plain)]) if result.key else 0.0)
        verdicts["wrong"] += result.verdict == "exact" and scores[-1] < np.inf
        verdicts["failed"] += result.verdict == "failed"
        seconds, samples = seconds + spent, samples + len(plain)
    return {
        "M, S": f"{case.block_size}, {case.stride}",
        "N": case.n_keys,
        "Change": case.change,
        "Files": len(scores),
        "Exact": int(np.isinf(scores).sum()),
        "Above 30 dB": int(np.greater(scores, 30).sum()),
        "Median dB": np.median(scores).round(),
        "Failed": verdicts["failed"],
        "Wrongly exact": verdicts["wrong"],
        "× real time": round(samples / SAMPLE_RATE / seconds),
    }


def known_plaintext(recordings: list[np.ndarray], rng: np.random.Generator) -> str:
    errors = []
    for plain in recordings:
        plain, key = np.trim_zeros(plain), generate_key(9, rng=rng)
        with suppress(InputError):  # an opening that is nearly all digital silence
            found = key_from_plaintext(encrypt(plain, key).blocks, plain[: SAMPLE_RATE // 2], 5)
            errors.append(np.abs(found.matrices - key.matrices).max())
    return (
        f"Known plaintext (0.5 s, N = 9): {len(errors)} of {len(recordings)} keys, "
        f"largest error {max(errors, default=np.nan):.1e}"
    )


def race(baseline: Path, recordings: list[np.ndarray], rng: np.random.Generator) -> str:
    attacks = (runpy.run_path(str(baseline))["recover"], recover)
    ciphertexts = [Case(9).encrypt(recordings[i], rng)[:-1] for i in spread(len(recordings), 40)]
    theirs, ours = np.sum(
        [[timed(a, blocks, repeats=1)[0] for a in attacks] for blocks in ciphertexts], 0
    )
    return f"N = 9, {len(ciphertexts)} files: {theirs / ours:.1f} times as fast as the baseline"


def scaling(recordings: list[np.ndarray], minutes: int, rng: np.random.Generator) -> str:
    plain = np.resize(np.concatenate(recordings), minutes * 60 * SAMPLE_RATE)
    seconds, result = timed(recover, Case(9).encrypt(plain, rng), repeats=1)
    return f"{minutes} minutes in one file, N = 9: {result.verdict} in {seconds:.1f} s"


def recovery(corpus: Path, scratch: Path | None, count: int, baseline: Path | None = None) -> None:
    files, rng = audio_files(corpus), np.random.default_rng(0)
    recordings = [read_audio(files[index]) for index in spread(len(files), count)]
    with threadpool_limits(1):
        print(tabulate([measure(case, recordings, rng) for case in CASES], "keys", "github"))
        print(known_plaintext(recordings, rng))
        for minutes in (6, 60):
            print(scaling(recordings, minutes, rng))
        if baseline:
            print(race(baseline, recordings, rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--baseline", type=Path, metavar="FILE.py", help="also time this code")
    parser.add_argument("--files", type=int, default=400, help="at most this many, evenly spread")
    arguments = parser.parse_args()
    recovery(arguments.folder, None, arguments.files, arguments.baseline)


if __name__ == "__main__":
    main()
