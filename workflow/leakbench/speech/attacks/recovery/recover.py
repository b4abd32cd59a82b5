"""Recover the key and the recording from ciphertext alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from leakbench.speech.attacks.procrustes import is_normalised
from leakbench.speech.attacks.recovery import pcm, period
from leakbench.speech.attacks.recovery.excerpts import (
    TOO_LITTLE,
    TOO_SIMPLE,
    Hopeless,
    as_blocks,
    block_pairs,
    cut_frames,
)
from leakbench.speech.attacks.recovery.overlap import overlap_mean
from leakbench.speech.attacks.recovery.search import Estimate, search
from leakbench.speech.attacks.recovery.verify import is_audio
from leakbench.speech.cipher import join_blocks, rotate
from leakbench.speech.keys import Key, check_geometry


@dataclass(frozen=True, eq=False)
class Recovery:
    waveforms: list[np.ndarray]  # float32, (L − 1) S + M samples each; none if the attack failed
    key: Key | None
    verdict: Literal["exact", "approximate", "failed"]
    confidence: float  # a score from 0 to 1, not a probability
    explanation: str


def recover(
    ciphertexts: np.ndarray | Sequence[np.ndarray],
    block_size: int = 10,
    stride: int = 5,
    max_keys: int = 128,
) -> Recovery:
    """Attack one ciphertext, (L, M) or flat, or several that share a key.

    Only M and S are given. A signal that cannot be attacked gets the verdict "failed".
    """
    check_geometry(block_size, stride)
    given = [ciphertexts] if isinstance(ciphertexts, np.ndarray) else ciphertexts
    try:
        blocks = [as_blocks(samples, block_size) for samples in given]
        n_keys, noisy = _count_keys(blocks, stride, max_keys)
        estimate = search(*cut_frames(blocks, n_keys, stride), n_keys, stride, noisy)
        return _conclude(blocks, estimate, stride)
    except Hopeless as cause:
        return Recovery([], None, "failed", 0.0, str(cause))
    except np.linalg.LinAlgError:
        return Recovery([], None, "failed", 0.0, TOO_SIMPLE)


def _count_keys(blocks: list[np.ndarray], stride: int, max_keys: int) -> tuple[int, bool]:
    """N, and whether noise has been added to the ciphertext."""
    if not blocks:
        raise Hopeless(TOO_LITTLE)
    size = blocks[0].shape[1]
    pairs, positions = block_pairs(blocks, 64 * max(max_keys, 128))
    if not len(pairs) and sum(map(len, blocks)) > 4 * size:
        raise Hopeless("The signal is silent or constant.")
    if len(pairs) < 4 * size:
        raise Hopeless(TOO_LITTLE)
    if is_audio(pairs, size, 0.005):
        raise Hopeless("This is plain audio, not a ciphertext.")
    if n_keys := period.exact_period(pairs, positions, stride, max_keys):
        return n_keys, False
    rows = pairs if stride < size else pairs[:, :size]
    return period.likely_period(rows, positions, max_keys), stride < size


def _conclude(blocks: list[np.ndarray], estimate: Estimate, stride: int) -> Recovery:
    matrices = estimate.matrices
    join = join_blocks if estimate.on_grid else overlap_mean
    waveforms = [join(rotate(part, matrices.mT), stride) for part in blocks]
    exact = False
    if estimate.on_grid:
        snapped = [pcm.snap(waveform, stride - 1) for waveform in waveforms]
        exact = all(waveform is not None for waveform in snapped)
        waveforms = [w if s is None else s for w, s in zip(waveforms, snapped, strict=True)]
    sign = -1 if sum(map(pcm.upright, waveforms)) < 0 else 1
    for waveform in waveforms:
        waveform *= sign
        waveform += 0.0  # turns −0 into 0, so that equal samples are equal bytes
    key = Key(sign * matrices, stride, is_normalised(blocks[0]), estimated=True)
    found = f"Found N = {key.n_keys}"
    if exact:
        explanation = f"{found}. Every sample lies on the PCM grid, in an order that fits speech."
        return Recovery(waveforms, key, "exact", 1.0, explanation)
    explanation = f"{found}, but no exact samples. The estimated SNR is {estimate.snr:.0f} dB"
    explanation += ", but some matrices are probably wrong." if estimate.rhythm > 1 else "."
    confidence = min(estimate.snr / 40, 0.99) / max(estimate.rhythm, 1) ** 2
    return Recovery(waveforms, key, "approximate", float(confidence), explanation)
