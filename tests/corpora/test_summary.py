from pathlib import Path

from leakbench.corpora.sources import read_corpus
from leakbench.corpora.summary import describe


def test_a_summary_says_what_was_read_and_can_leave_names_out(make):
    rows = "a.wav,ana,f,hi,x\nb.wav,ana,f,hi,x\nc.wav,cal,m,hi,y"
    make(dict.fromkeys(["a.wav", "b.wav", "c.wav"], 32000))
    make({"m.csv": f"path,speaker,sex,text,Diagnosis\n{rows}", "trials": "1 a b\n0 a c"})
    corpus = read_corpus("m.csv", trials="trials")
    assert describe(corpus) == (
        "manifest: 3 utterances, 0.1 minutes; 2 speakers (ana, cal); 1 female, 1 male; "
        "3 transcripts; labels: diagnosis; 2 listed trials, 1 of them targets."
    )
    Path("a.wav").unlink()  # a second call opens no file
    assert not any(name in describe(corpus, names=False) for name in ("ana", "cal", "diagnosis"))


def test_a_summary_says_what_is_lacking_and_what_was_skipped(make):
    make({"c/a.wav": 800, "c/b.pdf": "x", "c/c.PDF": "x", "c/Mrs.Ana": "x"})
    assert describe(read_corpus("c")) == (
        "folder: 1 utterance, 0.0 minutes; no speakers; no genders; no transcripts.\n"
        "Skipped files that are not audio (.pdf): 2; files that are not audio (other): 1."
    )
