"""Jobs that split a data set into the attacker's background and the sources."""

from pathlib import Path

import numpy as np

from leakbench.corpora.mnist import read_mnist
from leakbench.study.templates.folders import Vectors, stream

DEVIATION = 1 / 3  # the paper's network ends in Tanh, which could not reach larger values
POOL = 2000


def _divide(count: int, seed: int) -> list[np.ndarray]:
    """Shuffle training rows into the defender's pool of decoys and the attacker's background."""
    return np.split(stream(seed, "pool").permutation(count), [min(POOL, max(1, count // 5))])


def gaussian(out: Path, part: str, seed: int, dimension: int, background: int, count: int) -> None:
    def draw(purpose: str, rows: int) -> np.ndarray:
        return DEVIATION * stream(seed, purpose).standard_normal((rows, dimension), np.float32)

    if part == "background":
        Vectors(draw(part, background)).save(out, "part")
    else:
        Vectors(draw(part, count), pool=draw("pool", POOL)).save(out, "part")


def mnist(out: Path, digits: Path, part: str, seed: int) -> None:
    data, shape = read_mnist(digits), np.array([28, 28])
    pool, rest = _divide(len(data.train_images), seed)
    if part == "background":
        Vectors(data.train_images[rest], data.train_labels[rest], image_shape=shape).save(
            out, "part"
        )
    else:
        # The test set is ordered by its origin, and its first half is the harder one.
        order = stream(seed, part).permutation(len(data.test_images))
        images, labels = data.test_images[order], data.test_labels[order]
        Vectors(images, labels, pool=data.train_images[pool], image_shape=shape).save(out, "part")


def speakers(out: Path, embeddings: Path, part: str, seed: int) -> None:
    with np.load(embeddings / "embeddings.npz") as data:
        side = "train" if part == "background" else "test"
        vectors, labels = data[side], np.unique(data[f"{side}_speakers"], return_inverse=True)[1]
        pool, rest = _divide(len(data["train"]), seed)
        if part == "background":
            # Sorted, so that the last rows, which attacks validate on, are of other speakers.
            rest = rest[np.argsort(labels[rest], kind="stable")]
            Vectors(vectors[rest], labels[rest]).save(out, "part")
        else:
            order = stream(seed, part).permutation(len(vectors))
            enrol = data["test_enrol"][order]
            Vectors(vectors[order], labels[order], enrol=enrol, pool=data["train"][pool]).save(
                out, "part"
            )
