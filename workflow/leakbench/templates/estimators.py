"""Protecting and reconstructing vectors, with scikit-learn's conventions."""

import secrets
from inspect import signature
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from leakbench.errors import InputError
from leakbench.plugins import load
from leakbench.templates.attacks.catalogue import resolve
from leakbench.templates.attacks.interface import Background, Observation, knows_parameters
from leakbench.templates.attacks.running import candidates
from leakbench.templates.encoder import ProjectionKind, Scheme, draw_projection
from leakbench.templates.secret import (
    SECRET_BYTES,
    load_secret,
    protect_with_secret,
    save_secret,
    secret_check,
)
from leakbench.templates.stored import load_scheme, save_scheme

BLOCK = 4096  # rows worked on at once
LEAST_BACKGROUND = 10


def _validated(estimator: BaseEstimator, vectors: ArrayLike, reset: bool) -> np.ndarray:
    try:
        return validate_data(estimator, vectors, reset=reset, dtype=[np.float64, np.float32])
    except ValueError as error:
        raise InputError(str(error)) from None


class STCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Sparse ternary coding with ambiguization: `transform` returns int8 templates.

    `length` (m) defaults to the number of features, `sparsity` (S_x) to m/4 but at most 50, and
    `ambiguization` (S_ns) to twice that. `random_state` seeds only the projection. Keyed noise
    derives from the row and from `secret`, which `fit` draws from system entropy if it is None.
    """

    def __init__(
        self,
        sparsity: int | None = None,
        ambiguization: int | None = None,
        *,
        length: int | None = None,
        matrix: ProjectionKind = "orthonormal",
        noise: Literal["keyed", "fresh"] = "keyed",
        secret: bytes | None = None,
        random_state: Any = None,
    ) -> None:
        self.sparsity, self.ambiguization, self.length = sparsity, ambiguization, length
        self.matrix, self.noise, self.secret = matrix, noise, secret
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Draw the projection. Nothing is learned from the data but its dimension."""
        if self.noise not in ("keyed", "fresh"):
            raise InputError(f"Unknown noise {self.noise!r}. Choose keyed or fresh.")
        if self.secret is not None and not (isinstance(self.secret, bytes) and self.secret[15:]):
            raise InputError("Give the secret as 16 or more random bytes, or leave it out.")
        dimension = _validated(self, X, reset=True).shape[1]
        length = dimension if self.length is None else self.length
        sparsity = min(50, max(1, length // 4)) if self.sparsity is None else self.sparsity
        usual = max(0, min(2 * sparsity, length - sparsity))
        rng = np.random.default_rng(self.random_state)
        self.scheme_ = Scheme(
            draw_projection(dimension, length, rng, self.matrix),
            sparsity,
            usual if self.ambiguization is None else self.ambiguization,
        )
        keyed = self.noise == "keyed"
        self.secret_ = (self.secret or secrets.token_bytes(SECRET_BYTES)) if keyed else None
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        vectors = _validated(self, X, reset=False)
        blocks = np.split(vectors, range(BLOCK, len(vectors), BLOCK))
        if self.secret_ is None:
            return np.vstack([self.scheme_.protect(b, np.random.default_rng()) for b in blocks])
        return np.vstack([protect_with_secret(b, self.scheme_, self.secret_) for b in blocks])

    def save(self, projection: str | Path, secret: str | Path | None = None) -> None:
        """Write the projection and, unless that file holds it already, the secret."""
        check_is_fitted(self)
        if self.secret_ is None:
            return save_scheme(self.scheme_, projection, None)
        secret = Path(secret or f"{projection}.secret")
        save_scheme(self.scheme_, projection, secret_check(self.secret_))
        try:
            if not (secret.is_file() and load_secret(secret) == self.secret_):
                save_secret(self.secret_, secret)
        except BaseException:
            Path(projection).unlink()
            raise

    @classmethod
    def load(
        cls, projection: str | Path, secret: str | Path | None = None, *, fresh_noise: bool = False
    ) -> Self:
        """A fitted encoder. The secret is read from `projection` + ".secret" unless named."""
        scheme, check = load_scheme(projection)
        encoder = cls(scheme.sparsity, scheme.ambiguization, length=scheme.length)
        encoder.scheme_, encoder.n_features_in_ = scheme, scheme.dimension
        if fresh_noise:
            encoder.noise, encoder.secret_ = "fresh", None
            return encoder
        if check is None:
            raise InputError(
                f"{projection} was made for fresh noise and has no secret. "
                "Ask for fresh noise again, or make a new projection."
            )
        secret = secret or f"{projection}.secret"
        encoder.secret_ = load_secret(secret)
        if secret_check(encoder.secret_) != check:
            raise InputError(
                f"{secret} is not the secret of {projection}. Name the right one: templates of "
                "one row under two secrets would give their noise away."
            )
        return encoder

    @property
    def _n_features_out(self) -> int:
        return self.scheme_.length

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        tags.non_deterministic = self.noise == "fresh" or self.secret is None
        return tags


class Reconstructor(BaseEstimator):
    """An attack on the templates of a `scheme`, such as `STCA.scheme_`. It needs no secret.

    `fit` takes the attacker's own vectors, and `transform` turns templates into estimates.
    """

    def __init__(
        self,
        scheme: Scheme,
        attack: str = "mixture",
        *,
        options: dict[str, Any] | None = None,
        image_shape: tuple[int, int] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.scheme, self.attack, self.options = scheme, attack, options
        self.image_shape, self.random_state = image_shape, random_state

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        samples, dimension = _validated(self, X, reset=True), self.scheme.dimension
        if samples.shape[1] != dimension:
            raise InputError(
                f"The background has {samples.shape[1]} values a row, but the projection is for "
                f"{dimension}. Give vectors of the kind that was protected."
            )
        if len(samples) < LEAST_BACKGROUND or (samples == samples[0]).all():
            raise InputError(f"Give {LEAST_BACKGROUND} or more different background vectors.")
        if self.image_shape and (
            min(self.image_shape) < 1 or np.prod(self.image_shape) != dimension
        ):
            raise InputError(f"Images of shape {self.image_shape} do not have {dimension} pixels.")
        reference, options = resolve(self.attack, self.options or {})
        self.rng_, self.mean_ = np.random.default_rng(self.random_state), samples.mean(axis=0)
        background = Background(samples.astype(np.float32), self.rng_, self.image_shape)
        try:
            attack = load(reference)
            signature(attack).bind(background, **options)
        except (ModuleNotFoundError, TypeError) as error:
            raise InputError(
                f"Cannot set up the attack {self.attack}: {error}. Check its name and options."
            ) from None
        self.attack_ = attack(background, **options)
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        templates = check_templates(np.asarray(X), self.scheme)
        # Blocks bound the memory. A black-box attack would train again for each, so it gets one.
        size = BLOCK if knows_parameters(self.attack_) else len(templates)
        blocks = np.split(templates, range(size, len(templates), size))
        return np.vstack([self._reconstruct(block) for block in blocks])

    def _reconstruct(self, templates: np.ndarray) -> np.ndarray:
        scheme = self.scheme
        observed = Observation(
            templates[None],
            protect=lambda vectors: scheme.protect(vectors, self.rng_)[None],
            code=scheme.code,
            granted=(scheme,),
        )
        return candidates(self.attack_, observed, scheme.dimension)[0]


def check_templates(templates: np.ndarray, scheme: Scheme) -> np.ndarray:
    if templates.ndim != 2 or templates.shape[1] != scheme.length or not len(templates):
        raise InputError(
            f"The templates have shape {templates.shape}, but this projection makes rows of "
            f"{scheme.length} values. Name the projection that made them."
        )
    entries = scheme.sparsity + scheme.ambiguization
    fits = np.isin(templates, (-1, 0, 1)).all(axis=1) & ((templates != 0).sum(axis=1) == entries)
    if not fits.all():
        raise InputError(
            f"Row {fits.argmin() + 1} is no template of this projection, which has {entries} "
            "entries of -1 or 1 and otherwise 0. Give the output of `protect`."
        )
    return templates.astype(np.int8)
