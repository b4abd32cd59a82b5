import gzip
import os
import struct
import subprocess
import sys

import numpy as np
import openpyxl
import pytest
import soundfile

from leakbench import workbooks
from leakbench.corpora.protected import read_protected
from leakbench.corpora.sources import corpus_faults
from leakbench.errors import InputError

CAPPED = """
import resource, sys
from leakbench.audio import read_audio
from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError
resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
for name in sys.argv[1:]:
    try:
        print(len(read_corpus(name).utterances if ".csv" in name else read_audio(name)))
    except InputError as error:
        print(error)
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")


def capped(*names):
    command = [sys.executable, "-c", CAPPED, *names]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    result = subprocess.run(command, capture_output=True, text=True, env=environment, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout.splitlines()


def silence(path, rate, channels, frames):
    """Write a 16-bit WAV as a sparse file."""
    size = 2 * channels * frames
    layout = struct.pack("<IHHIIHH", 16, 1, channels, rate, 2 * channels * rate, 2 * channels, 16)
    with path.open("wb") as file:
        file.write(b"RIFF" + struct.pack("<I", size + 36) + b"WAVEfmt " + layout)
        file.write(b"data" + struct.pack("<I", size))
        file.truncate(44 + size)
    return path


def test_input_past_a_limit_is_refused_within_a_gigabyte(tmp_path):
    soundfile.write(flac := tmp_path / "a.flac", np.zeros(16000), 16000)
    content = flac.read_bytes()
    flac.write_bytes(content[:22] + (300_000_000).to_bytes(4, "big") + content[26:])
    soundfile.write(mp3 := tmp_path / "a.mp3", np.zeros(16000), 16000)
    content = mp3.read_bytes()
    count = content.index(b"Xing") + 8
    mp3.write_bytes(content[:count] + (500_000).to_bytes(4, "big") + content[count + 4 :])
    (tmp_path / "rows.csv.gz").write_bytes(gzip.compress(b"path\n" + b"a.wav\n" * 6_000_000, 1))
    with (tmp_path / "wide.csv").open("wb") as file:
        file.write(b"path," * 9999)
        file.truncate(3 * 10**9)
    causes = {
        silence(tmp_path / "slow.wav", 1, 1, 50_000): "sample rate of 1 Hz",
        silence(tmp_path / "fast.wav", 10**9, 1, 50_000): "limits of 4,000 to 768,000 Hz",
        silence(tmp_path / "many.wav", 16000, 1000, 500): "1,000 channels",
        silence(tmp_path / "long.wav", 8000, 1, 8000 * 3600 * 16): "16.0 hours",
        flac: "truncated",
        mp3: "truncated",
        tmp_path / "rows.csv.gz": "limit of 5,000,000 rows",
        tmp_path / "wide.csv": "2 GB",
    }
    for cause, message in zip(causes.values(), capped(*causes), strict=True):
        assert cause in message


def test_an_hour_of_stereo_reads_within_a_gigabyte(tmp_path):
    assert capped(silence(tmp_path / "a.wav", 44100, 2, 44100 * 3600)) == [str(16000 * 3600)]


def test_checking_a_corpus_finds_audio_past_a_limit(tmp_path):
    silence(tmp_path / "slow.wav", 1, 1, 500)
    assert "sample rate of 1 Hz" in corpus_faults(tmp_path)[0]


def test_a_workbook_that_unpacks_too_far_is_refused(make, monkeypatch):
    openpyxl.Workbook().save("m.xlsx")
    monkeypatch.setattr(workbooks, "MAX_BYTES", 100)
    assert "unpacks to over the limit" in corpus_faults("m.xlsx")[0]


def test_an_unknown_home_or_an_endless_name_is_a_missing_file(make):
    make({"m.csv": f"path\n~no-such-user/a.wav\n{'a/' * 3000}b.wav", "c/a.wav": 800})
    faults = corpus_faults("~no-such-user/x.csv") + corpus_faults("m.csv")
    faults += corpus_faults("c", trials="~no-such-user/trials")
    assert ["does not exist" in fault for fault in faults] == [True] * 4
    with pytest.raises(InputError, match="does not exist"):
        read_protected("~no-such-user/out", [])
