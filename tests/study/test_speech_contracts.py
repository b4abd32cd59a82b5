"""What every built-in speech scheme and attack must do, and the shortcuts between them."""

import numpy as np
import pytest
import tiny
import yaml

from leakbench.corpora.sources import read_corpus
from leakbench.metrics.waveform import fidelity
from leakbench.papers.orthogonal.controls import serve
from leakbench.papers.orthogonal.scheme import Orthogonal
from leakbench.project import PROJECT
from leakbench.schemes import build, built_in
from leakbench.speech.cipher import encrypt
from leakbench.study.plugins import describe
from leakbench.study.speech.fetch_model import fetch_model
from leakbench.study.speech.listing import write_listing
from leakbench.study.speech.models import Models
from leakbench.study.speech.protection import Protection
from leakbench.study.speech.recognise import load_attacker
from leakbench.study.speech.track import PREPARE
from leakbench.study.speech.train_attacker import fit_attack

CORPUS = read_corpus(tiny.DEMO_CORPUS / "train").utterances
SPEECH = CORPUS[0].read()
SCHEMES = built_in("speech")
ATTACKS = yaml.safe_load((PROJECT / "config/defaults.yaml").read_text())["speech"]["attacks"]
BUDGETS = {"simple-inverses": {"pairs": 4}, "restorer": {"minutes": 0.2, "width": 16, "checks": 1}}


@pytest.fixture(scope="module")
def model(checkpoint, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    fetch_model(folder, str(checkpoint), None, False, "head")
    return folder


@pytest.mark.parametrize("name", SCHEMES)
def test_a_scheme_repeats_with_its_generator_and_leaves_its_input_alone(name):
    protector, given = build(SCHEMES[name], {}), SPEECH.copy()

    def protected(seed, waveform=given):
        rng = np.random.default_rng(seed)
        return protector.scheme.protect(
            waveform, rng, *[protector.keygen(rng)] * protector.is_keyed
        )

    assert np.array_equal(protected(0), protected(0)) and np.array_equal(given, SPEECH)
    assert protected(0).ndim == 1 and fidelity(SPEECH, protected(0)).snr < 10
    assert np.isfinite(protected(0, np.zeros(400, np.float32))).all()
    if hasattr(protector.scheme, "restore"):
        key = protector.keygen(np.random.default_rng(0))
        assert fidelity(SPEECH, protector.restore(protected(0), key)).exact


@pytest.mark.parametrize(
    ("name", "scheme"),
    [(name, "orthogonal") for name in ATTACKS]
    + [(n, "time-reversal") for n in ("ignorant", *BUDGETS)],
)
def test_an_attack_returns_audio_from_what_its_threat_grants(
    name, scheme, model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    entry = ATTACKS[name]
    threat = entry.get("threat", "ciphertext-only")
    attack = {"attack": entry["function"], "threat": threat, "prepare": PREPARE}
    fitted = None
    if "fit" in describe(entry["function"])["methods"]:
        attack["attack_options"] = BUDGETS[name] | {"steps": 2, "most_steps": 0}
        write_listing(tmp_path, CORPUS[::8], labelled=True)
        data = {"corpora": [tmp_path], "validation": {"speakers": 1, "utterances": 1}}
        (fitted := tmp_path / "fitted").mkdir()
        fit_attack(
            fitted, [model], seed=0, precision="float32", scheme=SCHEMES[scheme], **attack, **data
        )
    attacker = load_attacker(model, "float32", fitted, **attack)
    protected = Protection(model, SCHEMES[scheme])(CORPUS[0], SPEECH, np.random.default_rng(0))
    sent = protected.intercepted.signal.copy()

    first, second = (attacker(protected, CORPUS[0], SPEECH).waveform for _ in range(2))
    assert np.array_equal(first, second) and abs(len(first) - len(SPEECH)) < 16
    assert np.array_equal(sent, protected.intercepted.signal)
    granted = vars(attacker.view(protected, SPEECH))
    assert "key" not in granted and ("opening" in granted) == (threat == "known-plaintext")


EARLIER = {"text": "FROM BEFORE", "embeddings": {}}


@pytest.mark.parametrize(
    ("change", "reused"),
    [
        (lambda x: 3 * x + 0.1, True),
        (lambda x: x[:-3], True),
        (lambda x: -x, False),
        (lambda x: x[:-160], False),
        (lambda x: x + np.random.default_rng(0).normal(0, 1e-3 * x.std(), len(x)), False),
    ],
    ids=["louder", "framed", "inverted", "shorter", "noise at 60 dB"],
)
def test_a_result_is_reused_only_for_audio_that_the_model_cannot_tell_apart(model, change, reused):
    models, changed = Models([model], "float32"), change(SPEECH).astype(np.float32)
    text = models.run(changed, known=[(SPEECH, EARLIER)])["text"]
    assert text == ("FROM BEFORE" if reused else models.run(changed)["text"])
    if reused:
        assert models.run(changed)["text"] == models.run(SPEECH)["text"]


def test_a_result_without_words_does_not_stand_for_one_with_them(model):
    models, known = Models([model], "float32"), [(SPEECH, EARLIER | {"text": None})]
    assert models.run(SPEECH, known=known)["text"] == models.run(SPEECH)["text"] is not None


def test_the_encrypted_model_reuses_the_plain_result_only_under_the_correct_key(model):
    models = Models([model], "float32")
    key, other = (Orthogonal(3).keygen(np.random.default_rng(seed)) for seed in (0, 1))
    blocks = encrypt(SPEECH, key).whole_blocks
    assert serve(models, blocks, key, plain=(SPEECH, EARLIER)) == EARLIER
    assert serve(models, blocks, key)["text"] == models.run(SPEECH)["text"]
    assert serve(models, blocks, other, plain=(SPEECH, EARLIER)) == serve(models, blocks, other)
