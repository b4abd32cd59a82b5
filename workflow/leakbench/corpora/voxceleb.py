"""Getting VoxCeleb1's official trials. Its audio needs registration; trees.py reads it."""

import shutil
from pathlib import Path

from leakbench.corpora.fetch import fetch, local_copy

TRIALS_NAME = "veri_test2.txt"
_ADDRESS = "https://www.robots.ox.ac.uk/~vgg/data/voxceleb/meta"
_CHECKSUM = "md5:b73110731c9223c1461fe49cb48dddfc"


def download_trials(out: Path) -> None:
    """Write `out`/veri_test2.txt, the cleaned VoxCeleb1-O list."""
    source = local_copy(f"VoxCeleb1/{TRIALS_NAME}") or fetch(_ADDRESS, TRIALS_NAME, _CHECKSUM)
    out.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, out / TRIALS_NAME)
