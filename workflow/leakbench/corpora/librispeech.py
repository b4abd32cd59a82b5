"""Getting LibriSpeech (Panayotov, Chen, Povey and Khudanpur; CC BY 4.0). trees.py reads it."""

import shutil
import tarfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from tqdm import tqdm

from leakbench.corpora.fetch import fetch, local_copy
from leakbench.errors import InputError

_FULL, _MINI = "https://www.openslr.org/resources/12", "https://www.openslr.org/resources/31"
CHECKSUMS = {
    "dev-clean": "sha256:76f87d090650617fca0cac8f88b9416e0ebf80350acb97b343a85fa903728ab3",
    "dev-other": "sha256:12661c48e8c3fe1de2c1caa4c3e135193bfb1811584f11f569dd12645aa84365",
    "test-clean": "sha256:39fde525e59672dc6d1551919b1478f724438a95aa55f874b576be21967e6c23",
    "test-other": "sha256:d09c181bba5cf717b3dee7d4d592af11a3ee3a09e08ae025c5506f6ebe961c29",
    "train-clean-5": "md5:5df7d4e78065366204ca6845bb08f490",
    "train-clean-100": "sha256:d4ddd1d5a6ab303066f14971d768ee43278a5f2a0aa43dc716b0e64ecbbbf6e2",
    "train-clean-360": "sha256:146a56496217e96c14334a160df97fffedd6e0a04e66b9c5af0d40be3c792ecf",
    "train-other-500": "sha256:ddb22f27f96ec163645d53215559df6aa36515f26e01dd70798188350adcb6d2",
}
SUBSETS = tuple(CHECKSUMS)
_NOTICES = ("SPEAKERS.TXT", "LICENSE.TXT")


def download(out: Path, subset: str, ids: Sequence[str] | None = None) -> None:
    """Write `out`/SPEAKERS.TXT and `out`/subset/speaker/chapter/: these utterances, or all."""
    wanted = None if ids is None else set(ids)
    out.mkdir(parents=True, exist_ok=True)
    if source := local_copy(f"LibriSpeech/{subset}"):
        _copy(source, out, wanted)
    elif subset in CHECKSUMS:
        base = _MINI if subset == "train-clean-5" else _FULL
        source = fetch(base, f"{subset}.tar.gz", CHECKSUMS[subset])
        _extract(source, out, subset, wanted)
    else:
        raise InputError(f"LibriSpeech has no subset {subset!r}. Use {', '.join(SUBSETS)}.")

    found = {file.stem for file in out.glob(f"{subset}/*/*/*.flac")}
    if missing := sorted((wanted or set()) - found):
        raise InputError(
            f"{source} lacks {len(missing)} of the listed utterances, the first being "
            f"{missing[0]}. Correct the list, or provide the whole subset."
        )
    if not found:
        raise InputError(f"{source} holds no speaker/chapter/*.flac. Provide the subset there.")
    for transcripts in out.glob(f"{subset}/*/*/*.trans.txt") if wanted else ():
        lines = transcripts.read_bytes().splitlines(keepends=True)
        transcripts.write_bytes(b"".join(x for x in lines if x.split(b" ")[0].decode() in found))


def _stems(wanted: set[str] | None) -> set[str] | None:
    """Return the stems of the files to keep: the utterances and their chapters' transcripts."""
    return wanted and wanted | {f"{name.rpartition('-')[0]}.trans" for name in wanted}


def _copy(source: Path, out: Path, wanted: set[str] | None) -> None:
    stems = _stems(wanted)
    files = [source.parent / name for name in _NOTICES if (source.parent / name).exists()]
    files += [file for file in source.glob("*/*/[!.]*") if stems is None or file.stem in stems]
    for file in tqdm(files, desc=source.name, unit="file", delay=2):
        target = out / file.relative_to(source.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        if wanted is None and file.suffix == ".flac":  # a whole subset is tens of gigabytes
            try:
                target.hardlink_to(file.resolve())
                continue
            except OSError:
                pass
        shutil.copyfile(file, target)


def _extract(archive: Path, out: Path, subset: str, wanted: set[str] | None) -> None:
    stems = _stems(wanted)
    with (
        archive.open("rb") as raw,
        tqdm.wrapattr(raw, "read", archive.stat().st_size, desc=f"unpacking {subset}") as stream,
        tarfile.open(fileobj=stream, mode="r|gz") as tar,
    ):
        for member in tar:
            name = PurePosixPath(member.name)
            if name.is_absolute() or ".." in name.parts or not (member.isfile() or member.isdir()):
                raise InputError(
                    f"{archive} holds {member.name!r}, which is a link or points outside its "
                    "folder. Delete the archive, and get it from another source."
                )
            inside = PurePosixPath(*name.parts[1:])
            is_speech = inside.parts[:1] == (subset,) and (stems is None or inside.stem in stems)
            if member.isfile() and (is_speech or str(inside) in _NOTICES):
                tar.extract(member.replace(name=str(inside)), out, filter="data")
