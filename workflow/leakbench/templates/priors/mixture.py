"""A mixture of low-rank Gaussians as the prior, and its posterior by expectation propagation."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from leakbench.templates.likelihood import View, tilt
from leakbench.templates.priors.screening import screen
from leakbench.templates.training import DEVICE, seed_torch, tensor

ROUNDS, DAMPING = 4, 0.8
NEIGHBOURS = 200  # the fewest samples that a component is fitted to; components may share them


@dataclass(frozen=True, eq=False)
class Mixture:
    """Component c draws y = means[c] + loadings[c] h + white noise of variance residuals[c]."""

    log_weights: Tensor  # (C,)
    means: Tensor  # (C, n)
    loadings: Tensor  # (C, n, R)
    residuals: Tensor  # (C,)
    thresholds: Tensor  # (C,), the mean of t(x)
    classes: Tensor  # (C,)


@dataclass(frozen=True, eq=False)
class Modes:
    """The posterior of each of N sources under its K most likely components."""

    log_evidence: Tensor  # (N, K)
    scaled: Tensor  # (N, K, n), posterior means of y
    thresholds: Tensor  # (N, K)
    classes: Tensor  # (N, K)

    def weights(self) -> Tensor:
        return self.log_evidence.softmax(dim=1)

    def likeliest_class(self) -> Tensor:
        """The class, (N,), whose modes weigh most together."""
        members = torch.nn.functional.one_hot(self.classes).float()
        return torch.einsum("nk,nkc->nc", self.weights(), members).argmax(dim=1)

    def mean(self) -> Tensor:
        """The posterior mean of x, (N, n)."""
        return torch.einsum("nk,nkd->nd", self.weights() * self.thresholds, self.scaled)


def fit_mixture(
    scaled: np.ndarray,
    thresholds: np.ndarray,
    classes: np.ndarray,
    components: int,
    rank: int,
    rng: np.random.Generator,
) -> Mixture:
    """Cluster each class of (N, n) vectors y, and fit a probabilistic PCA around each centre."""
    seed_torch(rng)
    parts, rank = [], min(rank, scaled.shape[1], len(scaled) - 1)
    for label in np.unique(classes):
        own = classes == label
        share = round(components * own.mean())
        found = _components(tensor(scaled[own]), tensor(thresholds[own]), share, rank, rng)
        parts += [(*part, torch.tensor(int(label), device=DEVICE)) for part in found]
    return Mixture(*map(torch.stack, zip(*parts, strict=True)))


def _components(
    data: Tensor, scales: Tensor, components: int, rank: int, rng: np.random.Generator
) -> Iterator[tuple[Tensor, ...]]:
    from sklearn.cluster import KMeans  # slow to import, and most jobs only load a prior

    count, size = data.shape
    components = max(1, min(components, 3 * count // NEIGHBOURS))
    points = (data - data.mean(0)) @ torch.pca_lowrank(data, min(40, size, count))[2]
    clusters = KMeans(components, init="random", n_init=1, max_iter=15)
    clusters.set_params(random_state=int(rng.integers(2**31))).fit(points.cpu().numpy())
    labels, norms = tensor(clusters.labels_), points.square().sum(1)
    for index, centre in enumerate(tensor(clusters.cluster_centers_)):
        own, distance = labels == index, norms - 2 * (points @ centre)
        members = max(int(own.sum()), min(NEIGHBOURS, count))
        rows = distance.masked_fill(own, -torch.inf).topk(members, largest=False).indices
        mean = data[rows].mean(0)
        centred = data[rows] - mean
        _, singular, axes = torch.svd_lowrank(centred, min(rank + 8, size, members), niter=2)
        spectrum, variance = singular[:rank] ** 2 / members, centred.square().mean()
        # Unseen samples stray further from the subspace than those that it was fitted to.
        residual = (variance - spectrum.sum() / size) * (1 + 2 * rank / members)
        residual = torch.maximum(residual, variance / 50 + 1e-6)
        loadings = axes[:, :rank] * (spectrum - residual).clamp(0).sqrt()
        loadings = torch.nn.functional.pad(loadings, (0, rank - len(spectrum)))  # if few members
        yield (own.sum() + 1.0).log(), mean, loadings, residual, scales[rows].mean()


def _propagate(
    levels: Tensor, mean: Tensor, loadings: Tensor, residual: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """Fit one Gaussian site per entry of z = mean + loadings h + noise, with h ~ N(0, I).

    Returns the log evidence (N,), the posterior mean of h (N, R) and the slopes (N, m).
    """
    rank = loadings.shape[1]
    outer = (loadings[:, :, None] * loadings[:, None, :]).flatten(1)
    identity = torch.eye(rank, device=DEVICE)
    precision = shift = cavity_mean = torch.zeros_like(levels[0])
    cavity_variance = loadings.square().sum(1)
    for _ in range(ROUNDS):
        _, slope, curvature = tilt(levels, mean + cavity_mean, cavity_variance + residual, torch)
        curvature = curvature.clamp(0)
        target = curvature / (1 - cavity_variance * curvature).clamp(1e-3)
        precision = precision.lerp(target, DAMPING)
        shift = shift.lerp(slope * (1 + target * cavity_variance) + target * cavity_mean, DAMPING)
        factor = torch.linalg.cholesky(identity + (precision @ outer).unflatten(1, (rank, rank)))
        root = torch.linalg.solve_triangular(factor, identity, upper=False)
        covariance, pull = root.mT @ root, shift @ loadings
        latent = (covariance * pull[:, None]).sum(2)
        marginal = covariance.flatten(1) @ outer.T
        remainder = (1 - precision * marginal).clamp(1e-3)
        cavity_variance = marginal / remainder
        cavity_mean = (latent @ loadings.T - marginal * shift) / remainder
    mass, slope, _ = tilt(levels, mean + cavity_mean, cavity_variance + residual, torch)
    spread = 1 + precision * cavity_variance
    overlap = shift**2 * cavity_variance + (2 * shift - precision * cavity_mean) * cavity_mean
    sites = (mass.log() + (spread.log() - overlap / spread) / 2).sum(1)
    gaussian = (pull * latent).sum(1) / 2 - factor.diagonal(dim1=1, dim2=2).log().sum(1)
    return sites + gaussian, latent, slope


def find_modes(mixture: Mixture, views: Sequence[View], noise: float, keep: int) -> Modes:
    """Screen all components and refine the best `keep`. `noise` is the enrolment's, on y."""
    projection = tensor(np.vstack([view.projection for view in views]))
    levels = tensor(np.concatenate([view.levels for view in views], axis=2))
    residuals = (mixture.residuals[:, None] + noise) * projection.square().sum(1)
    priors = mixture.means @ projection.T, projection @ mixture.loadings, residuals
    screened = screen(levels, *priors) + mixture.log_weights
    chosen = screened.topk(min(keep, len(residuals))).indices
    log_evidence = torch.empty(chosen.shape, device=DEVICE)
    scaled = torch.empty(*chosen.shape, projection.shape[1], device=DEVICE)
    for index in chosen.unique().tolist():
        for pairs in (chosen == index).nonzero().split(128):
            rows, slots = pairs.T
            evidence, latent, slope = _propagate(levels[:, rows], *(p[index] for p in priors))
            log_evidence[rows, slots] = evidence + mixture.log_weights[index]
            detail = mixture.residuals[index] / len(views) * slope @ projection
            scaled[rows, slots] = mixture.means[index] + latent @ mixture.loadings[index].T + detail
    return Modes(log_evidence, scaled, mixture.thresholds[chosen], mixture.classes[chosen])
