"""Commands that load a speech model."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.cli.cipher import WARNING, add_force_option, add_trust_option
from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.files import all_or_none, check_outputs

if TYPE_CHECKING:
    from leakbench.speech.service import Service


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "encrypt-model", help="encrypt a model's first layer", description=WARNING
    )
    parser.add_argument("model", metavar="MODEL", help="a hub name or a folder")
    parser.add_argument("target", type=Path, metavar="OUT", help="a new folder")
    parser.add_argument("--key", type=Path, required=True)
    add_trust_option(parser)
    add_force_option(parser)
    parser.set_defaults(run=encrypt_model)

    parser = commands.add_parser("transcribe", help="print 'stem<TAB>text' for each file")
    parser.add_argument("source", type=Path, metavar="IN", help="a file or a folder")
    parser.add_argument(
        "--model", metavar="NAME|DIR", help="plain or encrypted (default: wav2vec 2.0 Base)"
    )
    _add_inference_options(parser)
    parser.set_defaults(run=transcribe)

    parser = commands.add_parser("verify", help="print the cosine score of two recordings")
    parser.add_argument("first", type=Path, metavar="A")
    parser.add_argument("second", type=Path, metavar="B")
    parser.add_argument(
        "--model",
        required=True,
        metavar="VERIFIER",
        help="a hub name, a folder, FILE.onnx or FILE.py:Class",
    )
    _add_inference_options(parser)
    parser.set_defaults(run=verify)


def _add_inference_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision", default="auto", choices=["auto", "float32", "bfloat16", "int8"]
    )
    add_trust_option(parser)


def _service(arguments: argparse.Namespace) -> "Service":
    from leakbench.speech.models.checkpoints import load_model
    from leakbench.speech.models.sources import DEFAULT_MODEL
    from leakbench.speech.service import Service

    return Service(
        load_model(arguments.model or DEFAULT_MODEL, trusted=arguments.trust), arguments.precision
    )


def encrypt_model(arguments: argparse.Namespace) -> None:
    from leakbench.speech.keys import load_key

    key = load_key(arguments.key)
    from leakbench.speech.models import encryption
    from leakbench.speech.models.checkpoints import load_model
    from leakbench.speech.models.store import MANIFEST, WEIGHTS

    target = arguments.target
    outputs = [target / MANIFEST, target / WEIGHTS]
    check_outputs(outputs, [Path(arguments.model)], force=arguments.force)
    # The folder is meant for the server, so a key or a plain model must not travel in it.
    if others := sorted(set(target.glob("*")) - {*outputs, target / ".DS_Store"}):
        raise InputError(f"{target} exists and holds {others[0].name}. Name a new folder.")
    model = load_model(arguments.model, trusted=arguments.trust)
    with all_or_none(outputs, arguments.force) as (manifest, _):
        encryption.save_model(encryption.encrypt_model(model, key), manifest.parent)


def transcribe(arguments: argparse.Namespace) -> None:
    from collections import Counter

    from tqdm import tqdm

    from leakbench.audio_folders import audio_files
    from leakbench.faults import collecting, refuse

    files = audio_files(arguments.source)
    service = _service(arguments)
    faults: list[str] = []
    for file in files:  # reading twice costs little, and a bad file then leaves no partial output
        with collecting(faults):
            service.blocks(file)
    refuse(arguments.source, faults)
    stems = Counter(file.stem for file in files)
    texts = tqdm(service.transcribe_all(files), total=len(files), unit="file", delay=3)
    for text, file in zip(texts, files, strict=True):
        name = file.stem if stems[file.stem] == 1 else file.relative_to(arguments.source).as_posix()
        tqdm.write(f"{name}\t{text}")


def verify(arguments: argparse.Namespace) -> None:
    from leakbench.speech.verifiers.comparison import compare

    files = arguments.first, arguments.second
    print(f"{compare(*files, arguments.model, arguments.trust, arguments.precision):.6f}")
