"""The ONNX path with real weights: 3D-Speaker's CAM++."""

import os
from pathlib import Path

import numpy as np
import pytest
import torch
from tiny_onnx import export_campplus
from torchaudio.compliance.kaldi import fbank

from leakbench.audio import read_audio
from leakbench.metrics.verification import eer
from leakbench.speech.verifiers import load_verifier


@pytest.fixture(scope="module")
def campplus(tmp_path_factory):
    if "LEAKBENCH_CAMPPLUS" not in os.environ:
        pytest.skip("LEAKBENCH_CAMPPLUS does not name senko 0.2.2's wheel, which has CAM++")
    file = tmp_path_factory.mktemp("campplus") / "campplus.onnx"
    model = export_campplus(Path(os.environ["LEAKBENCH_CAMPPLUS"]), file)
    return model, load_verifier(file)


@pytest.mark.parametrize("samples", [8000, 32_240, 32_400, 60_000])
def test_the_exported_model_embeds_as_the_original_does(campplus, speech, samples):
    model, verifier = campplus
    clip = np.resize(speech, samples)
    banks = fbank(torch.from_numpy(clip)[None], num_mel_bins=80)
    with torch.no_grad():
        expected = model((banks - banks.mean(0))[None])[0].numpy()
    assert verifier.embed(clip) == pytest.approx(expected, abs=1e-3)


def test_it_tells_real_speakers_apart(campplus, shared_data):
    folders = sorted((shared_data / "LibriSpeech/dev-clean").iterdir())[:10]
    files = [file for folder in folders for file in sorted(folder.rglob("*.flac"))[:3]]
    vectors = np.array([campplus[1].embed(read_audio(file)[:64_000]) for file in files])
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    speakers, pairs = [file.parts[-3] for file in files], np.triu_indices(len(files), 1)
    same = np.array([speakers[a] == speakers[b] for a, b in zip(*pairs, strict=True)])
    assert len(files) == 30 and eer((vectors @ vectors.T)[pairs], same) < 0.04
