"""The jobs that write a deployment's key, and an utterance encrypted with it."""

from pathlib import Path

from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.speech.cipher import encrypt
from leakbench.speech.ciphertext_file import save_ciphertext
from leakbench.speech.keys import load_key, save_key
from leakbench.speech.models.sources import geometry
from leakbench.study.speech.listing import read_listing
from leakbench.study.speech.sampling import study_rng

KEY = "key.json"


def keygen(out: Path, model: Path, n_keys: int, seed: int) -> None:
    scheme = Orthogonal(n_keys, client=geometry(model))
    save_key(scheme.keygen(study_rng(seed, "shared key", n_keys)), out / KEY)
    (out / KEY).chmod(0o644)  # it derives from the seed, so it is no secret


def encrypt_example(out: Path, corpus: Path, keys: Path) -> None:
    [utterance], key = read_listing(corpus), load_key(keys / KEY)
    save_ciphertext(encrypt(utterance.read(), key), key, out / "ciphertext.wav", salt="example")
