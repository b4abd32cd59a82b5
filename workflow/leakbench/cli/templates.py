"""`protect` and `reconstruct`: STCA on a user's own vectors."""

import argparse
import sys
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.cli.cipher import add_force_option
from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.faults import about
from leakbench.files import all_or_none, check_outputs
from leakbench.templates.attacks.catalogue import BUILT_IN

if TYPE_CHECKING:
    import numpy as np

    from leakbench.templates.encoder import Scheme
    from leakbench.templates.estimators import STCA


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "protect",
        help="turn vectors into STCA templates",
        description="Turn each row into an STCA template. The scheme is here to be studied: "
        "`leakbench reconstruct` shows how much of structured data its templates give away.",
    )
    _add_files(parser, "vectors", "templates", "made if it does not exist, and never overwritten")
    noise = parser.add_mutually_exclusive_group()
    noise.add_argument("--secret", type=Path, metavar="FILE", help="default: PROJECTION.secret")
    noise.add_argument(
        "--fresh-noise",
        action="store_true",
        help="use no secret; two templates of one row then give their noise away",
    )
    new = parser.add_argument_group("a new projection")
    new.add_argument("--sparsity", type=int, metavar="S_X", help="default: m/4, at most 50")
    new.add_argument(
        "--ambiguization", type=int, metavar="S_NS", help="default: 2 S_x, at most m - S_x"
    )
    new.add_argument("--length", type=int, metavar="M", help="default: the vectors' length")
    new.add_argument("--matrix", choices=("orthonormal", "iid"), help="default: orthonormal")
    new.add_argument("--seed", type=_seed, help="of the projection, never of the secret")
    parser.set_defaults(run=protect)

    parser = commands.add_parser(
        "reconstruct",
        help="estimate the vectors behind STCA templates",
        description="Estimate the vector behind each template, without the secret.",
    )
    _add_files(parser, "templates", "estimates", "the file that `protect` made")
    add = parser.add_argument
    add("--background", type=Path, metavar="FILE", help="other vectors of the same kind")
    add(
        "--attack",
        help=f"{', '.join(BUILT_IN)}, or file.py:Class "
        "(default: mixture with a background, pseudo-inverse without)",
    )
    add(
        "--option",
        type=_option,
        action="append",
        default=[],
        metavar="NAME=INTEGER",
        help="an option of the attack; may be repeated",
    )
    add("--image-shape", type=int, nargs=2, metavar=("HEIGHT", "WIDTH"), help="if rows are images")
    add("--truth", type=Path, metavar="FILE", help="the real vectors, only to print the error")
    add("--seed", type=_seed, default=0, help="of the attack; 0 by default")
    parser.set_defaults(run=reconstruct)


def _add_files(parser: argparse.ArgumentParser, read: str, written: str, projection: str) -> None:
    parser.add_argument(
        "source", type=Path, metavar="IN", help=f"{read}: a table, .npy, .npz, .ark or .scp"
    )
    parser.add_argument("target", type=Path, metavar="OUT", help=f"{written}: .npy, .csv or .tsv")
    parser.add_argument("--projection", type=Path, required=True, help=projection)
    add_force_option(parser)


def _seed(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("give a whole number, 0 or more")
    return int(text)


def _option(text: str) -> tuple[str, int]:
    name, _, value = text.partition("=")
    return name, _seed(value)


@contextmanager
def _output(
    arguments: argparse.Namespace, inputs: Sequence[Path | None], keys: Sequence[Path] = ()
) -> Iterator[Path]:
    """Yield where to write the output, with the readers' remarks printed as plain lines."""
    from leakbench.templates.vector_files import check_suffix

    outputs, force = [arguments.target], arguments.force
    check_outputs(outputs, [arguments.source, *inputs], keys=keys, force=force)
    check_suffix(arguments.target)
    with warnings.catch_warnings(record=True) as remarks, all_or_none(outputs, force) as [scratch]:
        warnings.simplefilter("always", UserWarning)
        yield scratch
    for remark in remarks:
        print(f"leakbench: {remark.message}", file=sys.stderr)


def _read_like(path: Path, scheme: "Scheme", projection: Path) -> "np.ndarray":
    from leakbench.templates.vector_files import read_vectors

    vectors = read_vectors(path)
    if vectors.shape[1] != scheme.dimension:
        raise InputError(
            f"{path} has {vectors.shape[1]} values a row, but {projection} is for "
            f"{scheme.dimension}. Check the file, or name another projection."
        )
    return vectors


def _existing_encoder(arguments: argparse.Namespace, secret: Path) -> "STCA":
    from leakbench.templates.estimators import STCA

    encoder = STCA.load(arguments.projection, secret, fresh_noise=arguments.fresh_noise)
    for name in ("sparsity", "ambiguization", "length"):
        if getattr(arguments, name) not in (None, stored := getattr(encoder, name)):
            raise InputError(
                f"{arguments.projection} was made with --{name} {stored}, and is never "
                "overwritten. Leave that option out, or name a new projection."
            )
    if arguments.seed is not None or arguments.matrix:
        warnings.warn("The projection exists, so --seed and --matrix have no effect.", stacklevel=1)
    return encoder


def protect(arguments: argparse.Namespace) -> None:
    from leakbench.engine.sharing import exclude_secret
    from leakbench.templates.estimators import STCA
    from leakbench.templates.secret import load_secret
    from leakbench.templates.vector_files import read_vectors, write_vectors

    projection = arguments.projection
    secret = arguments.secret or Path(f"{projection}.secret")
    is_new = not projection.exists()
    made = [path for path in (projection, secret) if is_new and not path.exists()]
    with _output(arguments, [projection, secret], made) as scratch:
        if is_new:
            vectors = read_vectors(arguments.source)
            encoder = STCA(
                arguments.sparsity,
                arguments.ambiguization,
                length=arguments.length,
                matrix=arguments.matrix or "orthonormal",
                noise="fresh" if arguments.fresh_noise else "keyed",
                secret=load_secret(secret) if secret.exists() else None,
                random_state=arguments.seed,
            )
            with about(arguments.source):
                encoder.fit(vectors)
        else:
            encoder = _existing_encoder(arguments, secret)
            vectors = _read_like(arguments.source, encoder.scheme_, projection)
        scheme = encoder.scheme_
        write_vectors(scratch, encoder.transform(vectors), scheme)
        if is_new:
            encoder.save(projection, secret)
            if encoder.secret_:
                exclude_secret(secret)
    print(
        f"Protected {len(vectors)} rows of {scheme.dimension} values: m = {scheme.length}, "
        f"S_x = {scheme.sparsity}, S_ns = {scheme.ambiguization}."
    )
    if is_new:
        print(f"Made {projection}." + (f" Keep {secret} private." if encoder.secret_ else ""))


def reconstruct(arguments: argparse.Namespace) -> None:
    import numpy as np

    from leakbench.metrics.distortion import nmse
    from leakbench.templates.estimators import Reconstructor, check_templates
    from leakbench.templates.similarity import cosines
    from leakbench.templates.stored import load_scheme
    from leakbench.templates.vector_files import read_templates, write_vectors

    source, projection, known = arguments.source, arguments.projection, arguments.background
    with _output(arguments, [projection, known, arguments.truth]) as scratch:
        scheme, _ = load_scheme(projection)
        templates = read_templates(source, scheme)
        with about(source):
            check_templates(templates, scheme)
        truth = _read_like(arguments.truth, scheme, projection) if arguments.truth else None
        if truth is not None and len(truth) != len(templates):
            raise InputError(
                f"{arguments.truth} has {len(truth)} rows and {source} has {len(templates)}. "
                "Give one real vector for each template."
            )
        if known:
            background = _read_like(known, scheme, projection)
        else:
            background = np.random.default_rng(0).standard_normal((2000, scheme.dimension))
            warnings.warn(
                "Without --background the vectors are taken to be white noise of unit variance. "
                "Their scale is then a guess, and a real attacker would do better.",
                stacklevel=1,
            )
        attacker = Reconstructor(
            scheme,
            arguments.attack or ("mixture" if known else "pseudo-inverse"),
            options=dict(arguments.option),
            image_shape=tuple(arguments.image_shape) if arguments.image_shape else None,
            random_state=arguments.seed,
        )
        estimates = attacker.fit(background).transform(templates)
        lines = [f"Reconstructed {len(estimates)} rows with the attack {attacker.attack}."]
        if truth is not None:
            mean = attacker.mean_ if known else 0.0
            pairs = zip((truth - mean)[:, None], (estimates - mean)[:, None], strict=True)
            cosine = np.mean([cosines(*pair) for pair in pairs])
            lines.append(f"NMSE {nmse(truth, estimates, mean):.3f}, mean cosine {cosine:.3f}.")
        write_vectors(scratch, estimates)
    print(*lines, sep="\n")
