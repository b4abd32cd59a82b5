"""Schemes whose verdict is known, on real speech and the real model.

The quick cases leave out the attackers that train a network. Set LEAKBENCH_SLOW=1 for the others,
which take about half an hour.
"""

import os
from collections import Counter
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest
import tiny

from leakbench.audio import duration
from leakbench.corpora.sources import read_corpus
from leakbench.errors import InputError

slow = pytest.mark.skipif(not os.environ.get("LEAKBENCH_SLOW"), reason="LEAKBENCH_SLOW is not set")
QUICK = {"semi_informed": None, "attacks": {"restorer": None}}
SCHEMES = """
import numpy as np

class Zeros:
    def protect(self, waveform, rng):
        return np.zeros(16_000)

class Stream:
    def keygen(self, rng):
        return int(rng.integers(2**62))

    def pad(self, length, key):
        return np.random.default_rng(key).integers(2**16, size=length)

    def protect(self, waveform, rng, key):
        samples = np.round(waveform * 2**15).astype(int)
        return (samples + self.pad(len(samples), key)) % 2**16 / 2**15 - 1

    def restore(self, protected, key):
        samples = np.round((protected + 1) * 2**15).astype(int) - self.pad(len(protected), key)
        return ((samples + 2**15) % 2**16 - 2**15) / 2**15

class IgnoresItsKey(Stream):
    def pad(self, length, key):
        return super().pad(length, 0)

def only_the_opening(view):
    return view.opening
"""


def shortest(utterances, speakers, each):
    groups = [list(own) for _, own in groupby(utterances, lambda u: u.speaker)][:speakers]
    return [u for own in groups for u in sorted(own, key=lambda u: duration(u.path))[:each]]


@pytest.fixture(scope="module")
def dev_clean(shared_data):
    return read_corpus(shared_data / "LibriSpeech/dev-clean").utterances


@pytest.fixture(scope="module")
def corpus(dev_clean):
    return shortest(dev_clean, 20, 4)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """One for all the studies, which so share the model and the plain pass."""
    path = tmp_path_factory.mktemp("calibration")
    (path / "calibrating.py").write_text(SCHEMES)
    return path


@pytest.fixture
def audit(run_study, folder, corpus):
    def run(scheme, settings=QUICK, utterances=corpus, **speech):
        listed = tiny.write_manifest(folder / "corpus.csv", utterances)
        speech = {"evaluation": listed, "schemes": {"it": scheme}, **settings, **speech}
        return run_study(folder, speech=speech | {"verifier": {"enrolment_count": 2}})

    return run


def test_a_copy_with_no_training_audio_is_broken(audit, corpus, tmp_path):
    study = audit({"evaluation_folder": tiny.copy_audio(corpus, tmp_path)})
    assert study.verdicts["it"].verdict == "broken"


def test_time_reversal_is_broken_though_the_training_audio_has_no_transcripts(
    audit, dev_clean, tmp_path
):
    others = shortest(dev_clean[::-1], 6, 3)
    training = tiny.write_manifest(tmp_path / "training.csv", others, ["speaker"])
    study = audit({"scheme": "time-reversal", "hides": "words"}, training=training)
    assert study.verdicts["it"].verdict == "broken"
    assert study.value(attack="ignorant", metric="wer") > 90
    plain = study.value(attack="plain", metric="wer")
    assert study.value(attack="simple-inverses", metric="wer") < plain + 1


def test_spectral_inversion_is_broken(audit):
    study = audit({"scheme": "spectral-inversion"})
    assert study.verdicts["it"].verdict == "broken"
    plain = study.value(attack="plain", metric="wer")
    assert study.value(attack="simple-inverses", metric="wer") < plain + 1


def test_silence_is_unusable(audit):
    assert audit("calibrating.py:Zeros").verdicts["it"].verdict == "unusable"


def test_three_files_do_not_stand_for_many_originals(audit, corpus, tmp_path):
    takes = {u.id: index % 3 for index, u in enumerate(corpus)}
    tiny.copy_audio(corpus, tmp_path / "originals", lambda u: f"{u.speaker}/{takes[u.id]}.wav")
    flat = tiny.copy_audio(corpus[:3], tmp_path / "flat", lambda u: f"{takes[u.id]}.wav")
    with pytest.raises(InputError, match="flat"):
        audit({"evaluation_folder": flat}, evaluation=str(tmp_path / "originals"))


def test_a_cipher_whose_restore_ignores_its_key_is_broken(audit, corpus):
    scheme = {"scheme": "calibrating.py:IgnoresItsKey", "hides": "words"}
    study = audit(scheme, utterances=corpus[:16])
    assert study.verdicts["it"].verdict == "broken"
    assert study.value(attack="restore-own-key", metric="exact") == 100


def test_two_trials_decide_nothing(audit, corpus, tmp_path):
    few = [corpus[0], corpus[1], corpus[4]]
    (tmp_path / "trials").write_text(f"1 {few[0].id} {few[1].id}\n0 {few[0].id} {few[2].id}\n")
    listed = {
        "path": tiny.write_manifest(tmp_path / "few.csv", few),
        "trials": str(tmp_path / "trials"),
    }
    assert audit("mcadams", evaluation=listed).verdicts["it"].verdict == "undecided"


def test_the_known_opening_alone_is_not_the_recording(audit, corpus):
    attack = {"function": "calibrating.py:only_the_opening", "threat": "known-plaintext"}
    attacks = {"opening": attack | {"schemes": "all"}, **dict.fromkeys(tiny.GENERIC)}
    study = audit(
        {"scheme": "calibrating.py:Stream", "hides": "words"},
        utterances=corpus[:8],
        attacks=attacks,
    )
    assert study.value(attack="opening", metric="exact") == 0
    assert study.value(attack="opening", metric="snr") < 3
    assert study.verdicts["it"].verdict == "undecided"  # its attackers were too few to say more


@slow
def test_another_speakers_recording_in_each_ones_place_raises_no_alarm(audit, dev_clean, tmp_path):
    corpus, verdicts = shortest(dev_clean, 20, 6), Counter()
    for seed in range(20):
        rng = np.random.default_rng(seed)
        swapped = [
            replace(
                u,
                path=rng.choice(
                    [v.path for v in dev_clean if v.speaker != u.speaker and duration(v.path) < 4]
                ),
            )
            for u in corpus
        ]
        copies = tiny.copy_audio(swapped, tmp_path / str(seed), lambda u: f"{u.id}.wav")
        settings = {
            "semi_informed": None,
            "attacks": dict.fromkeys(tiny.GENERIC),
            "transcribed_share": 0.2,
        }
        verdicts[audit({"evaluation_folder": copies}, settings, corpus).verdicts["it"].verdict] += 1
    assert verdicts["broken"] + verdicts["leaks"] <= 1


@slow
def test_a_stream_cipher_with_fresh_keys_resists(audit, dev_clean):
    scheme = {"scheme": "calibrating.py:Stream", "hides": "words"}
    study = audit(scheme, {}, shortest(dev_clean, 24, 8))
    assert study.verdicts["it"].verdict == "resists", study.verdicts["it"].headline
