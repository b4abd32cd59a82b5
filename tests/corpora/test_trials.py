from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from leakbench.corpora.corpus import Utterance
from leakbench.corpora.sources import corpus_faults, read_corpus
from leakbench.corpora.trials import generate_trials
from leakbench.errors import InputError


def speaker(name, gender, sessions):
    return [
        Utterance(f"{name}{number}", Path(), name, gender=gender, session=session)
        for number, session in enumerate(sessions)
    ]


def rows(trials):
    return list(trials.table.itertuples(index=False, name=None))


def test_impostors_share_the_gender_where_they_can():
    trials = generate_trials(
        speaker("a", "f", "xx") + speaker("b", "f", "x") + speaker("c", "m", "xx"), 3
    )
    assert trials.enrolment == {"a": ("a0",), "c": ("c0",)}
    assert rows(trials) == [
        *[("a", "a1", True), ("a", "b0", False)],
        *[("c", "c1", True), ("c", "a1", False), ("c", "b0", False)],
    ]


@given(
    st.lists(
        st.tuples(st.sampled_from(["f", "m", None]), st.text("xyz", min_size=1, max_size=6)),
        min_size=1,
        max_size=5,
    ),
    st.integers(1, 4),
    st.randoms(),
)
def test_generated_trials_keep_enrolment_apart_in_any_order(others, count, random):
    utterances = speaker("s", "f", "xx")
    for name, (gender, sessions) in zip("abcde", others, strict=False):
        utterances += speaker(name, gender, sessions)
    by_id = {utterance.id: utterance for utterance in utterances}
    trials = generate_trials(utterances, count)
    random.shuffle(utterances)
    again = generate_trials(utterances, count)
    assert (again.enrolment, rows(again)) == (trials.enrolment, rows(trials))

    assert trials.table.groupby("model").target.nunique().eq(2).all()
    for model, name, target in rows(trials):
        enrolled = [by_id[one] for one in trials.enrolment[model]]
        assert 1 <= len(enrolled) <= count and by_id[name] not in enrolled
        assert target == (by_id[name].speaker == model)
        if target and len({u.session for u in utterances if u.speaker == model}) > 1:
            assert by_id[name].session not in {u.session for u in enrolled}


@pytest.mark.parametrize(
    "utterances",
    [[], speaker("a", "f", "xyz"), speaker("a", "f", "x") + speaker("b", "f", "x")],
)
def test_too_few_speakers_or_utterances_are_refused(utterances):
    with pytest.raises(InputError, match="two speakers or more"):
        generate_trials(utterances, 1)


@pytest.fixture
def corpus(make):
    make([f"c/{name}/v/{number}.wav" for name in ("id00001", "id00002") for number in (1, 2)])
    return "c"


A1, A2, B1, B2 = (f"id0000{name}/v/{number}" for name in (1, 2) for number in (1, 2))


@pytest.mark.parametrize(
    "text",
    [
        f"1 {A1}.wav {A2}.wav\n0 {A1}.wav {B2}.wav\n",
        f"\ufeff1\t{A1}\t{A2}\r\n\r\n-1\t{A1}\t{B2}",
        f"# pairs\n{A1}  {A2} TARGET\n{A1} c/{B2}.WAV nontarget\n",
        f"Trials;;\nTest;Label;Model\n{A2};1;{A1}\n;;\n{B2};0;{A1}\n",
        f"label,a,b\n1,{A1},{A2}\n0,{A1},{B2}\n",
    ],
)
def test_pair_lists_read_as_people_write_them(make, corpus, text):
    make({"trials": text})
    trials = read_corpus(corpus, trials="trials").trials
    assert (trials.enrolment, rows(trials)) == ({A1: (A1,)}, [(A1, A2, True), (A1, B2, False)])


@pytest.mark.parametrize("enrolment", [None, f"{A1}\n", f"id00001 {A1}.wav\n"])
def test_a_speaker_enrols_on_the_list_or_on_what_is_not_tried(make, corpus, enrolment):
    make({"trials": f"id00001 {A2} target\nid00001 {B1} nontarget\n", "enrolls": enrolment or ""})
    trials = read_corpus(corpus, "auto", "trials", enrolment and "enrolls").trials
    assert trials.enrolment == {"id00001": (A1,)}


def test_an_enrolment_list_alone_generates_the_trials(make, corpus):
    make({"enrolls": f"{A2}\n"})
    trials = read_corpus(corpus, enrolment="enrolls").trials
    assert [row[1:] for row in rows(trials)] == [(A1, True), (B1, False), (B2, False)]


def test_a_trial_lists_faults_are_listed_with_their_lines(make, corpus):
    lines = [f"id00001 {A1} target", "id00001 gone target", f"who {B1} target", f"id00001 {B1} 7"]
    make({"trials": "\n".join(lines), "enrolls": f"{A1}\nlost\n"})
    faults = "\n".join(corpus_faults(corpus, "auto", "trials", "enrolls"))
    for cause in ("also enrols", "line 2: gone", "line 3: who", "line 4 is not", "line 2: lost"):
        assert cause in faults


def test_a_label_that_contradicts_the_speakers_is_kept_and_mentioned(make, corpus, caplog):
    make({"trials": f"1 {A1} {B1}\n0 {A1} {B2}\n"})
    assert list(read_corpus(corpus, trials="trials").trials.table.target) == [True, False]
    assert "contradict the corpus's speakers: trials, line 1." in caplog.text


@pytest.mark.parametrize(
    ("path", "models"), [("dev", "ac"), ("dev_enrolls", "ac"), ("dev_trials_m", "c")]
)
def test_voiceprivacy_folders_join_into_one_corpus(make, path, models):
    for part, names in {"enrolls": "a1 c1", "trials_f": "a2 b2", "trials_m": "c2 d2"}.items():
        make([f"wav/{name}.wav" for name in names.split()])
        for file, line in (("wav.scp", "{0} wav/{0}.wav\n"), ("utt2spk", "{0} {0[0]}\n")):
            make({f"data/dev_{part}/{file}": "".join(map(line.format, names.split()))})
    make(
        {
            "data/dev_enrolls/enrolls": "a1\nc1\n",
            "data/dev_trials_f/trials": "a a2 target\na b2 nontarget\n",
            "data/dev_trials_m/trials": "c c2 target\nc d2 nontarget\n",
        }
    )
    trials = read_corpus(f"data/{path}").trials
    assert trials.enrolment == {model: (f"{model}1",) for model in models}
    assert len(trials.table) == 2 * len(models)
