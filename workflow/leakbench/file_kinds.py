"""Naming the format of a file that could not be read, for the message that refuses it."""

import re
from pathlib import Path

_KINDS = {
    rb"\xff\xfe|\xfe\xff": "UTF-16 text",
    rb"PK\x03\x04.*opendocument": "an OpenDocument file",
    rb"PK\x03\x04": "a ZIP archive, such as an .xlsx, .docx or .npz file",
    rb"\xd0\xcf\x11\xe0": "an old or password-protected Office file, such as .xls",
    rb"\x1f\x8b": "a gzip archive",
    rb"BZh|\xfd7zXZ|7z\xbc\xaf|Rar!|\x28\xb5\x2f\xfd|.{257}ustar": "an archive",
    rb"PAR1": "a Parquet table",
    rb"ARROW1|\xff{4}": "an Arrow table",
    rb"SQLite format": "an SQLite database",
    rb"\x89HDF": "an HDF5 file",
    rb"MATLAB": "a MATLAB file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\S+ \0B": "a Kaldi archive",
    rb"%PDF": "a PDF document",
    rb"\s*<(?i:!doctype html|html)": "a web page",
    rb"version https://git-lfs": "a Git LFS pointer",
    rb"NIST_1A.*shorten": "SPHERE audio with shorten compression",
    rb".{4}ftyp": "MP4 (.m4a) audio",
    rb"\x1a\x45\xdf\xa3": "WebM (.webm) audio",
    rb"RIFF.{4}WAVE|fLaC|OggS|ID3|NIST_1A": "audio",
}


def file_kind(path: str | Path) -> str | None:
    with Path(path).open("rb") as file:
        head = file.read(1024)
    return next((kind for mark, kind in _KINDS.items() if re.match(mark, head, re.DOTALL)), None)
