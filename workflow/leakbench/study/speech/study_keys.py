"""The jobs that write a deployment's keys, and an utterance encrypted with one of them."""

from collections.abc import Sequence
from pathlib import Path

from leakbench.speech.cipher import encrypt
from leakbench.speech.ciphertext_file import save_ciphertext
from leakbench.speech.keys import load_key, save_key
from leakbench.speech.models.sources import geometry
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.protection import draw_key
from leakbench.study.speech.sampling import study_rng


def keygen(out: Path, model: Path, n_keys: Sequence[int], seed: int) -> None:
    for n in n_keys:
        save_key(draw_key(n, geometry(model), study_rng(seed, "shared key", n)), out / f"{n}.json")
        (out / f"{n}.json").chmod(0o644)  # it derives from the seed, so it is no secret


def encrypt_example(out: Path, corpus: Path, keys: Path, n_keys: int) -> None:
    [utterance] = read_listing(corpus)
    key = load_key(keys / f"{n_keys}.json")
    save_ciphertext(encrypt(utterance.read(), key), key, out / "ciphertext.wav", salt="example")
