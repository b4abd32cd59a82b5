"""A ciphertext on disk: a float32 WAV of the blocks end to end, with a header in its comment."""

import json
import zlib
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from leakbench.audio import CIPHERTEXT_MARK, read_audio, read_frames, write_audio
from leakbench.errors import InputError
from leakbench.faults import about
from leakbench.files import check_outputs
from leakbench.speech.cipher import Ciphertext, block_count, decrypt, encrypt
from leakbench.speech.keys import Key, key_check

VERSION = 1


@dataclass(frozen=True)
class Header:
    version: int
    block_size: int
    stride: int
    length: int
    offset: float
    scale: float
    crc: int  # of the samples, so that an editor's resampling or clipping is noticed
    salt: str  # fresh for each ciphertext, so that headers do not show which files share a key
    check: str


def _crc(samples: np.ndarray) -> int:
    return zlib.crc32(np.ascontiguousarray(samples, "<f4").data)


def save_ciphertext(
    ciphertext: Ciphertext, key: Key, path: str | Path, salt: str | None = None
) -> None:
    ciphertext.check_key(key)
    salt = salt or ciphertext.salt
    shape = (key.block_size, key.stride, ciphertext.length, ciphertext.offset, ciphertext.scale)
    header = Header(
        VERSION, *shape, _crc(ciphertext.blocks), salt, key_check(key.fingerprint, salt)
    )
    comment = f"{CIPHERTEXT_MARK} {json.dumps(asdict(header))}"
    write_audio(path, ciphertext.blocks.ravel(), key.sample_rate, comment)


def load_ciphertext(path: str | Path) -> tuple[Ciphertext, Header]:
    frames, _, comment = read_frames(path)
    if not comment.startswith(CIPHERTEXT_MARK):
        raise InputError(
            f"{path} is not a leakbench ciphertext: it is plain audio, or an editor dropped its "
            "header. Use the file that `leakbench encrypt` wrote."
        )
    damaged = InputError(
        f"{path} was damaged or converted after encryption. Use the file that `leakbench "
        "encrypt` wrote."
    )
    try:
        fields = json.loads(comment.removeprefix(CIPHERTEXT_MARK))
        header = Header(**fields) if fields["version"] == VERSION else None
        if header is not None:
            count = block_count(header.length, header.block_size, header.stride)
            blocks = frames.reshape(count, header.block_size)
    except (ValueError, KeyError, TypeError, ZeroDivisionError):
        raise damaged from None
    if header is None:
        raise InputError(f"{path} has ciphertext format {fields['version']}. Upgrade leakbench.")
    if _crc(blocks) != header.crc or not header.check:
        raise damaged
    facts = (header.length, header.offset, header.scale, header.salt, header.check)
    return Ciphertext(blocks, header.stride, *facts), header


def encrypt_file(source: str | Path, target: str | Path, key: Key) -> None:
    """Mix down, resample for the key's model, and encrypt."""
    if key.estimated:
        raise InputError(
            "This key was recovered by an attack. It opens files, but cannot make them."
        )
    check_outputs([Path(target)], [Path(source)], force=True)
    waveform = read_audio(source, rate=key.sample_rate)
    with about(source):
        ciphertext = encrypt(waveform, key)
    save_ciphertext(ciphertext, key, target)


def decrypt_file(source: str | Path, target: str | Path, key: Key) -> None:
    check_outputs([Path(target)], [Path(source)], force=True)
    ciphertext, _ = load_ciphertext(source)
    with about(source):
        waveform = decrypt(ciphertext, key)
    if key.estimated:  # never equal to the last bit, so the header's check cannot confirm it
        from leakbench.speech.attacks.recovery.verify import key_fits

        if not key_fits(ciphertext.whole_blocks, key):
            raise InputError(f"{source} was encrypted with another key. Give the key that made it.")
    write_audio(target, waveform, key.sample_rate)
