"""Guessing one utterance's secret disguise: the one whose undoing sounds most like speech."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from leakbench.speech.attacks.disguise import Disguise
from leakbench.speech.attacks.spectra import BIN_HERTZ, BINS, log_spectra
from leakbench.speech.attacks.timing import middle_clip

_BANDS, _WIDTH, _TOP = 48, 128, 7800
_CONTEXT = torch.tensor([-3, 0, 3])  # frames
_UTTERANCES, _FRAMES, _RIVALS = 16, 8, 24  # of a training step


def speech_patches(signal: np.ndarray, most: int = 400) -> Tensor:
    """(patches, context, BINS) around the louder frames, less their mean spectrum."""
    spectra = log_spectra(middle_clip(signal, signal)[0])
    loudness = spectra.logsumexp(1)
    loud = torch.nonzero(loudness >= loudness.quantile(0.3))[:, 0]
    loud = loud[:: -(-len(loud) // most)]
    return spectra[(loud[:, None] + _CONTEXT).clamp(0, len(spectra) - 1)] - spectra[loud].mean(0)


def _filter_bank(disguise: Disguise) -> np.ndarray:
    """(BINS, bands): mel bands of the plain speech, where the disguise has put them."""
    edges = disguise.moved(np.geomspace(700 + 60, 700 + _TOP, _BANDS + 1) - 700) / BIN_HERTZ
    centres, widths = (edges[1:] + edges[:-1]) / 2, np.abs(np.diff(edges))
    bank = np.exp(-2 * ((np.arange(BINS)[:, None] - centres) / widths) ** 2)
    return bank / np.maximum(bank.sum(0), widths)


class Naturalness(nn.Module):
    """One small network judges every candidate, so that few pairs suffice to train it."""

    def __init__(self, candidates: Sequence[Disguise]) -> None:
        super().__init__()
        self.candidates = candidates
        self.banks = torch.tensor(np.array([_filter_bank(c) for c in candidates])).float()
        self.backwards = torch.tensor([c.reversed for c in candidates])
        self.judge = nn.Sequential(
            nn.Linear(len(_CONTEXT) * _BANDS, _WIDTH),
            nn.GELU(),
            nn.Linear(_WIDTH, _WIDTH),
            nn.GELU(),
            nn.Linear(_WIDTH, 1, bias=False),
        )

    def forward(self, patches: Tensor, chosen: Tensor) -> Tensor:
        """(patches, chosen) scores of these candidates."""
        bands = torch.einsum("ptf,cfb->pctb", patches, self.banks[chosen])
        bands = torch.where(self.backwards[chosen, None, None], bands.flip(2), bands)
        return self.judge(bands.flatten(2))[..., 0]

    def loss(self, patches: Sequence[Tensor], rng: np.random.Generator) -> Tensor:
        """`patches[i]` is of the utterance whose disguise is candidate i."""
        chosen = rng.permutation(len(patches))[:_RIVALS]
        heard = [patches[i][rng.integers(len(patches[i]), size=_FRAMES)] for i in chosen]
        scores = self(torch.cat(heard[:_UTTERANCES]), torch.from_numpy(chosen))
        return cross_entropy(scores, torch.arange(len(scores)) // _FRAMES)

    @torch.no_grad()
    def scores(self, signal: np.ndarray) -> Tensor:
        return self(speech_patches(signal), torch.arange(len(self.candidates))).mean(0)

    def expected_error(self, signal: np.ndarray, actual: Disguise) -> float:
        distances = torch.tensor([actual.distance(one) for one in self.candidates])
        return float(self.scores(signal).softmax(0) @ distances)

    def guess(self, signal: np.ndarray) -> Disguise:
        return self.candidates[int(self.scores(signal).argmax())]
