"""Bounded samples of the ciphertexts, so that the search costs the same for any duration."""

from collections.abc import Sequence

import numpy as np

ORDER = 15  # of linear prediction, in samples
FRAME = 320  # samples over which speech is taken as stationary
_MOST_FRAMES = 1500
TOO_SIMPLE = "The signal is too steady to be speech, like a tone, which many keys would explain."
TOO_LITTLE = "There is too little sound. Give more, or pool recordings that share a key."


class Hopeless(Exception):
    """The attack cannot go on. The message gives the cause."""


def as_blocks(samples: np.ndarray, block_size: int) -> np.ndarray:
    samples = np.asarray(samples, np.float32)
    if (
        not samples.size
        or samples.size % block_size
        or samples.shape[1:] not in ((), (block_size,))
    ):
        raise Hopeless(
            f"Samples of shape {samples.shape} are not whole blocks of {block_size}. "
            "This is plain audio, a cut ciphertext, or one with another block size."
        )
    if not np.isfinite(samples).all():
        raise Hopeless("The ciphertext holds NaN or infinite samples. Export it again.")
    return samples.reshape(-1, block_size)


def spread(count: int, most: int) -> np.ndarray:
    """At most `most` evenly spaced indices below `count`."""
    return np.arange(min(count, most)) * count // max(min(count, most), 1)


def energy(rows: np.ndarray) -> np.ndarray:
    return np.einsum("...m,...m->...", rows, rows)


def levelled(rows: np.ndarray, floor: float = 0.0) -> np.ndarray:
    """Rows scaled to unit length, except for those with energy near or below `floor`."""
    return rows / np.sqrt(energy(rows) + floor + 1e-300)[..., None]


def sounding(blocks: np.ndarray) -> np.ndarray:
    """Which blocks, the possibly padded last one aside, are not digital silence.

    A normalised silence is not zero, but its energy is constant.
    """
    power = np.einsum("im,im->i", blocks[:-1], blocks[:-1], dtype=np.float64)
    return np.abs(np.diff(power, prepend=power[:1])) > 1e-5 * power


def block_pairs(ciphertexts: Sequence[np.ndarray], most: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to about `most` neighbouring blocks side by side, (P, 2M), and their (P,) positions."""
    live = [np.flatnonzero(sounding(blocks)) for blocks in ciphertexts]
    share = most / max(sum(map(len, live)), 1)
    pairs, positions = [], []
    for blocks, index in zip(ciphertexts, live, strict=True):
        if share < 1:  # whole runs, because a regular comb could miss a class
            index = index[np.arange(len(index)) // 256 * share % 1 < share]
        pairs.append(np.hstack([blocks[index], blocks[index + 1]], dtype=np.float64))
        positions.append(index)
    return np.concatenate(pairs), np.concatenate(positions)


def context(block_size: int, stride: int) -> int:
    """How many hops a frame shares with the next."""
    return -(-max(ORDER, block_size) // stride)


def cut_frames(
    ciphertexts: Sequence[np.ndarray], n_keys: int, stride: int
) -> tuple[np.ndarray, np.ndarray]:
    """(F, H + context, M) runs of blocks that start in class 0, and which ciphertext gave each.

    H is a multiple of N.
    """
    hops = n_keys * -(-FRAME // (stride * n_keys))
    width = hops + context(ciphertexts[0].shape[1], stride)
    starts = []
    for blocks in ciphertexts:
        count = max((len(blocks) - 1 - width) // hops + 1, 0)
        live = sounding(blocks)[: count * hops].reshape(count, hops).mean(1) > 0.5
        starts.append(np.flatnonzero(live) * hops)
    owners = np.repeat(np.arange(len(starts)), list(map(len, starts)))
    chosen = spread(len(owners), _MOST_FRAMES)
    owners, index = owners[chosen], np.concatenate(starts)[chosen, None] + np.arange(width)
    frames = [blocks[index[owners == k]] for k, blocks in enumerate(ciphertexts)]
    return np.concatenate(frames, dtype=np.float64), owners


def by_class(frames: np.ndarray, n_keys: int) -> np.ndarray:
    """(F, H, D) rows as (N, F H / N, D). Rows past the last whole period are left out."""
    whole = frames[:, : frames.shape[1] // n_keys * n_keys]
    return whole.reshape(-1, n_keys, frames.shape[2]).swapaxes(0, 1)


def turn(frames: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Multiply row j of each of (F, W, D) frames by matrix j mod N of (N, D, D')."""
    each = matrices[np.arange(frames.shape[1]) % len(matrices)]
    return np.ascontiguousarray((frames.swapaxes(0, 1) @ each).swapaxes(0, 1))
