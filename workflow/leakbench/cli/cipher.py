"""Commands for keys and ciphertexts."""

import argparse
from functools import partial
from pathlib import Path

from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.files import check_outputs

WARNING = (
    "This scheme is here to be studied. It does not protect real speech: `leakbench recover` gets "
    "the recording back from one ciphertext, without the key."
)


def add_trust_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--trust", action="store_true", help="let a SpeechBrain checkpoint's YAML run its code"
    )


def add_force_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--force", action="store_true", help="replace existing outputs; never a key or an input"
    )


def register(commands: Commands) -> None:
    parser = commands.add_parser("keygen", help="make a speech key", description=WARNING)
    parser.add_argument("key", type=Path, metavar="KEY", help="the new file; never overwritten")
    parser.add_argument("-n", type=int, required=True, metavar="N", help="the number of matrices")
    parser.add_argument("--model", metavar="NAME", help="fit this model (default: wav2vec 2.0)")
    parser.add_argument("--block", type=int, metavar="M", help="block size, instead of --model")
    parser.add_argument("--stride", type=int, metavar="S", help="stride, with --block")
    parser.add_argument("--seed", type=int, help="for experiments: whoever knows it has the key")
    add_trust_option(parser)
    parser.set_defaults(run=keygen)

    for name, summary in (("encrypt", "encrypt audio"), ("decrypt", "decrypt ciphertexts")):
        parser = commands.add_parser(name, help=summary, description=WARNING)
        parser.add_argument("source", type=Path, metavar="IN", help="a file or a folder")
        parser.add_argument("target", type=Path, metavar="OUT", help="a float32 WAV, or a folder")
        parser.add_argument("--key", type=Path, required=True)
        add_force_option(parser)
        parser.set_defaults(run=partial(apply_key, name))


def keygen(arguments: argparse.Namespace) -> None:
    from dataclasses import asdict

    import numpy as np

    from leakbench.engine.sharing import exclude_secret
    from leakbench.speech.keys import generate_key, save_key
    from leakbench.speech.models.sources import geometry, is_speechbrain, manifests_folder

    sizes = (arguments.block, arguments.stride)
    if sizes.count(None) == 1 or (arguments.model and arguments.block is not None):
        raise InputError("Give either --model, or both --block and --stride.")
    if arguments.seed is not None and arguments.seed < 0:
        raise InputError("--seed must not be negative.")
    check_outputs(keys=[arguments.key])
    options = {} if arguments.block is None else {"block_size": sizes[0], "stride": sizes[1]}
    folder = manifests_folder(arguments.model) if arguments.model else None
    if folder and is_speechbrain(folder):
        from leakbench.speech.models.checkpoints import load_model

        network = load_model(arguments.model, trusted=arguments.trust)
        options = {
            "block_size": network.block_size,
            "stride": network.stride,
            "normalise": network.description.normalise,
        }
    elif folder:
        options = asdict(geometry(folder))
    save_key(
        generate_key(arguments.n, **options, rng=np.random.default_rng(arguments.seed)),
        arguments.key,
    )
    exclude_secret(arguments.key)


def apply_key(direction: str, arguments: argparse.Namespace) -> None:
    from leakbench.audio_folders import convert
    from leakbench.speech.ciphertext_file import decrypt_file, encrypt_file
    from leakbench.speech.keys import load_key

    key = load_key(arguments.key)
    function = encrypt_file if direction == "encrypt" else decrypt_file
    convert(arguments.source, arguments.target, partial(function, key=key), arguments.force)
