"""Input past a limit is refused before it can exhaust memory."""

import os
import resource
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import numpy as np
import pytest

import leakbench as lb

CAP = 2**31  # bytes of data, which each of these inputs would need several times over


def cap_memory():
    resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    header = {"descr": "<f8", "fortran_order": False, "shape": (10**8, 512)}
    with (folder / "huge.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
    with ZipFile(folder / "huge.npz", "w") as archive:
        archive.write(folder / "huge.npy", "x.npy")
    (folder / "huge.ark").write_bytes(b"a \0BDV \4\xff\xff\xff\x7f" + bytes(64))
    lb.save_key(lb.Key(np.eye(1024)[None], stride=1), folder / "k")
    lb.write_audio(folder / "talk.wav", np.sin(np.arange(120 * 16_000)))
    vectors = np.random.default_rng(0).normal(size=(20, 16))
    encoder = lb.STCA().fit(vectors)
    encoder.save(folder / "p")
    np.save(folder / "t.npy", encoder.transform(vectors))
    return folder


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("protect huge.npy out.npy --projection p", "truncated"),
        ("protect huge.npz out.npy --projection p", "truncated"),
        ("protect huge.ark out.npy --projection p", "truncated"),
        ("encrypt talk.wav out.wav --key k", "the limit is 1,000,000,000"),
        (
            "reconstruct t.npy out.npy --projection p --attack regression "
            "--option pairs=10000000000",
            "<= 1,000,000",
        ),
    ],
)
def test_absurd_sizes_are_refused_under_a_memory_cap(folder, line, cause):
    done = subprocess.run(
        [sys.executable, "-m", "leakbench", *line.split()],
        cwd=folder,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=cap_memory,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert cause in done.stderr
    assert not list(Path(folder).glob("out*"))
