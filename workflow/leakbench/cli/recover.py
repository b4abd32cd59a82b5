"""The command that attacks ciphertexts."""

from __future__ import annotations

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from leakbench.cli.cipher import add_force_option, add_trust_option
from leakbench.cli.main import Commands
from leakbench.errors import InputError
from leakbench.files import check_outputs

if TYPE_CHECKING:
    import numpy as np

    from leakbench.speech.keys import Key


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "recover",
        help="get speech back from ciphertexts, without the key",
        description="Recover the recording and the key from the encrypted samples alone.",
    )
    add = parser.add_argument
    add("source", type=Path, metavar="IN", help="a ciphertext, or a folder of them")
    add("target", type=Path, metavar="OUT", help="a float32 WAV, or a folder")
    add("--block", type=int, default=10, metavar="M", help="block size (default: 10)")
    add("--stride", type=int, default=5, metavar="S", help="stride (default: 5)")
    add("--max-keys", type=int, default=128, metavar="N", help="largest N to try (default: 128)")
    add("--save-key", type=Path, metavar="KEY", help="write the key, for `leakbench decrypt`")
    add = parser.add_mutually_exclusive_group().add_argument
    add("--pool", action="store_true", help="the files share one key: attack them together")
    add(
        "--known", type=Path, metavar="PLAIN", help="audio that the recording is known to open with"
    )
    add("--server", type=Path, metavar="DIR", help="the encrypted model that the server holds")
    parser.add_argument("--model", metavar="NAME", help="with --server: the public checkpoint")
    add_trust_option(parser)
    add_force_option(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> None:
    import numpy as np

    from leakbench.audio import write_audio
    from leakbench.audio_folders import convert, output_files
    from leakbench.engine.sharing import exclude_secret
    from leakbench.speech.keys import save_key

    outputs = output_files(arguments.source, arguments.target)
    files = list(outputs)
    _check_options(arguments, len(files))
    check_outputs(
        outputs.values(),
        [*files, arguments.known, arguments.server, arguments.model and Path(arguments.model)],
        keys=[arguments.save_key] if arguments.save_key else [],
        force=arguments.force,
    )
    server_key = _server_key(arguments) if arguments.server else None
    waveforms: dict[Path, np.ndarray] = {}
    lines: list[str] = []
    keys: list[Key] = []  # the latest only

    def attack(group: list[Path]) -> None:
        key, found, line = _attack(group, server_key, arguments)
        keys[:] = [key]
        waveforms.update(zip(group, found, strict=True))
        lines.append(line)

    def recover_file(source: Path, target: Path) -> None:
        if not arguments.pool:
            attack([source])
        waveform = waveforms.pop(source)
        # A normalised recording has unit variance, which a player would clip.
        write_audio(target, waveform / max(np.abs(waveform).max(), 1), keys[0].sample_rate)

    if arguments.pool:
        attack(files)
    convert(arguments.source, arguments.target, recover_file, arguments.force)
    if arguments.save_key:
        save_key(keys[0], arguments.save_key)
        exclude_secret(arguments.save_key)
    print(*lines, sep="\n")


def _check_options(arguments: argparse.Namespace, file_count: int) -> None:
    from leakbench.speech.keys import check_geometry

    check_geometry(arguments.block, arguments.stride)
    if not 1 <= arguments.max_keys <= 1024:
        raise InputError("--max-keys must be from 1 to 1024.")
    if bool(arguments.server) != bool(arguments.model):
        raise InputError("Give --server and --model together.")
    if arguments.known and file_count > 1:
        raise InputError(
            "--known is the opening of one recording. Attack that file with --save-key, "
            "then open the others with `leakbench decrypt`."
        )
    if arguments.save_key and file_count > 1 and not (arguments.pool or arguments.server):
        raise InputError("--save-key writes one key. Add --pool if the files share it.")


def _server_key(arguments: argparse.Namespace) -> Key:
    from leakbench.speech.attacks.procrustes import key_from_kernels
    from leakbench.speech.models.encryption import public_kernel, stored_kernels

    kernels = stored_kernels(arguments.server)
    return key_from_kernels(
        kernels, public_kernel(arguments.model, arguments.trust), arguments.stride
    )


def _read(path: Path) -> tuple[np.ndarray, int]:
    """The bare samples and their rate. An eavesdropper need not have the header."""
    from leakbench.audio import read_frames

    frames, rate, _ = read_frames(path)
    if frames.shape[1] != 1:
        raise InputError(f"{path} has {frames.shape[1]} channels, but a ciphertext has one.")
    return frames[:, 0], rate


def _attack(
    files: list[Path], key: Key | None, arguments: argparse.Namespace
) -> tuple[Key, list[np.ndarray], str]:
    """The key of the files, their waveforms, and a line on how that went."""
    from leakbench.audio import read_audio
    from leakbench.speech.attacks.procrustes import key_from_plaintext
    from leakbench.speech.attacks.recovery.excerpts import Hopeless, as_blocks
    from leakbench.speech.attacks.recovery.overlap import overlap_mean
    from leakbench.speech.attacks.recovery.recover import recover
    from leakbench.speech.attacks.recovery.verify import key_fits
    from leakbench.speech.cipher import rotate

    blocks, rates = [], set()
    for file in files:
        samples, rate = _read(file)
        rates.add(rate)
        try:
            blocks.append(as_blocks(samples, key.block_size if key else arguments.block))
        except Hopeless as cause:
            raise InputError(f"{file}: recovery failed. {cause}") from None
    name = files[0] if len(files) == 1 else arguments.source
    if len(rates) > 1:
        raise InputError(f"{name} mixes sample rates, so it has several keys. Leave out --pool.")
    if arguments.known:
        known = read_audio(arguments.known, rate=rate)
        try:
            key = key_from_plaintext(blocks[0], known, arguments.stride)
        except InputError as cause:
            raise InputError(f"{name} with {arguments.known}: {cause}") from None
    elif key and not key_fits(blocks[0], key):
        raise InputError(f"{name} was not encrypted for this server's key. Check it and --stride.")
    if key:
        waveform = overlap_mean(rotate(blocks[0], key.matrices.mT), key.stride)
        return replace(key, sample_rate=rate), [waveform], f"{name}: found N = {key.n_keys}."
    result = recover(blocks, arguments.block, arguments.stride, arguments.max_keys)
    if result.key is None:
        raise InputError(f"{name}: recovery failed. {result.explanation}")
    outcome = f"{name}: {result.verdict}, confidence {result.confidence:.2f}. {result.explanation}"
    return replace(result.key, sample_rate=rate), result.waveforms, outcome
