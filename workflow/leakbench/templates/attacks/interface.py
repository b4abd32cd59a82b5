"""What an attack is given, and what it returns. It never sees a source, the noise or a secret."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from leakbench.templates.encoder import Scheme
from leakbench.templates.likelihood import View, levels
from leakbench.templates.similarity import paired_cosines


@dataclass(frozen=True, eq=False)
class Background:
    """The attacker's own data, drawn from the same population as the sources."""

    samples: np.ndarray  # (M, n), float32
    rng: np.random.Generator
    image_shape: tuple[int, int] | None = None
    # An attack that trains leaves its validation errors here, under a name for each network.
    curves: dict[str, list[float]] = field(default_factory=dict)
    # What `fit` has learnt, by encoder. A study stores it between fitting and reconstructing.
    learnt: dict[str, Any] = field(default_factory=dict)
    classes: np.ndarray | None = None  # (M,), from 0, where the sources fall into the same ones

    def draw(self, count: int) -> np.ndarray:
        return self.samples[self.rng.integers(len(self.samples), size=count)]

    def clip(self, estimates: np.ndarray) -> np.ndarray:
        """Keep an image's pixels in their range."""
        if self.image_shape is None:
            return estimates
        return estimates.clip(self.samples.min(), self.samples.max())


@dataclass(frozen=True, eq=False)
class Observation:
    """The k templates held of each of N sources, and the encoder as a black box."""

    templates: np.ndarray  # (k, N, m)
    protect: Callable[[np.ndarray], np.ndarray]  # (M, n) vectors to (k, M, m) such templates
    code: Callable[[np.ndarray], np.ndarray]  # to (M, m) first templates; STCA's have no noise
    encoder: str = "encoder"  # observations with the same name share `code`
    source_noise: float = 0.0  # the variance by which each enrolment differs from the source
    granted: tuple[Any, ...] = ()  # each template's key, if the attack knows the parameters
    compare: Callable[[np.ndarray, np.ndarray], np.ndarray] = paired_cosines  # two (M, m) to (M,)
    responses: Callable[[Any, Any], Any] | None = None  # the scheme's own, of vectors and a key
    restore: Callable[[Any, Any], Any] | None = None  # likewise, of templates and a key
    known: np.ndarray | None = None  # (k, M, m), the templates of the first M background samples

    @property
    def scheme(self) -> Scheme:
        """STCA's key is its public parameters. This and what follows serve only that scheme."""
        return self.granted[0]

    @property
    def share_a_code(self) -> bool:
        """Whether all k templates hide one and the same clean code."""
        matrices = [scheme.projection for scheme in self.granted]
        return not self.source_noise and all(np.array_equal(m, matrices[0]) for m in matrices)

    def views(self) -> list[View]:
        """The likelihood of the templates, merged where they share a code."""
        found = [
            View(scheme.projection, levels(templates, scheme.noise_rate / 2))
            for templates, scheme in zip(self.templates, self.granted, strict=True)
        ]
        if self.share_a_code:
            return [View(self.scheme.projection, np.prod([view.levels for view in found], axis=0))]
        return found


def side_by_side(templates: np.ndarray) -> np.ndarray:
    """(k, N, m) templates as (N, k m) features."""
    return np.hstack(list(templates), dtype=np.float32)


class Attack(Protocol):
    """Built once as `Attack(background, **options)`, then asked about many observations.

    Its `threat` is "stolen-key" unless it says "known-pairs" or "no-key": it then cannot protect.
    It may leave in `inferred` the (N,) classes that it takes the last sources to be of.
    """

    knows_parameters: bool

    def reconstruct(self, observed: Observation) -> np.ndarray:
        """Return (N, n) estimates, or (C, N, n) candidates with the likeliest first."""
        ...


def knows_parameters(attack: Attack) -> bool:
    """An attack that does not say gets them, since a weak attacker is no evidence."""
    return getattr(attack, "knows_parameters", True)
