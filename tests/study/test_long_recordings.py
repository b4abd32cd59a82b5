import numpy as np
import pytest

from leakbench.audio import write_audio
from leakbench.corpora.corpus import Utterance
from leakbench.study.speech.listing import write_listing
from leakbench.study.speech.long_recordings import training_speech
from leakbench.study.speech.protection import Protection

rng = np.random.default_rng(0)


def listed(folder, recordings, **span):
    folder.mkdir()
    for name, samples in recordings.items():
        write_audio(folder / f"{name}.wav", samples)
    utterances = [Utterance(n, folder / f"{n}.wav", "a", "WORDS", **span) for n in recordings]
    write_listing(folder, utterances, labelled=True)
    return folder


@pytest.mark.parametrize("span", [{}, {"start": 1.5, "end": 58.25}])
def test_clips_of_a_long_recording_join_up_to_it(tmp_path, span):
    folder = listed(tmp_path / "plain", {"long": rng.uniform(-0.5, 0.5, 1_000_003)}, **span)
    clips = training_speech(folder)
    assert len(clips) >= 5 and {(c.id, c.speaker, c.text) for c in clips} == {("long", "a", None)}
    whole = Utterance("long", folder / "long.wav", **span).read()
    np.testing.assert_array_equal(np.concatenate([clip.read() for clip in clips]), whole)


def test_a_sentence_stays_whole_with_its_words(tmp_path):
    [kept] = training_speech(listed(tmp_path / "plain", {"short": rng.uniform(-0.5, 0.5, 500_000)}))
    assert (kept.text, len(kept.read())) == ("WORDS", 500_000)


def test_a_clip_meets_the_same_part_of_a_faster_copy(tmp_path):
    recording = rng.uniform(-0.5, 0.5, 960_000)
    plain = listed(tmp_path / "plain", {"long": recording})
    protect = Protection(tmp_path, protected=[listed(tmp_path / "copy", {"long": recording[::2]})])
    for clip in training_speech(plain):
        heard = protect(clip, clip.read(), rng).intercepted.signal
        np.testing.assert_array_equal(heard, clip.read()[::2])
