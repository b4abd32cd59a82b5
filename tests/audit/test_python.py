"""`leakbench.audit()`, with data and schemes that live in the caller's process."""

import sys
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tiny
from audit.inputs import QUICK, faces, quick_speech

import leakbench
from leakbench import InputError
from leakbench.auditing.arrays import Inputs
from leakbench.auditing.objects import reference
from leakbench.corpora.vectors import read_labelled

SAVING = """
import sys
from pathlib import Path
from leakbench.auditing.objects import reference
import helper

class Mine(helper.Base):
    kinds = {"a", "b", "c", "d"}
    def protect(self, vectors, rng):
        import later
        return vectors * self.gain() * later.GAIN

print(reference(Mine(), "protect", Path("saved").absolute()))
"""
USING = "import sys, leakbench.plugins as p; print(p.load(sys.argv[1]).protect(1, None))"


def cell(source, name):
    """Run code as a notebook does: in a main module, from a file that does not exist."""
    exec(compile(source, name, "exec"), scope := {"__name__": "__main__"})
    return scope


def test_a_notebooks_scheme_is_audited_and_an_equal_one_resumes(lab, capsys):
    source = "class Mine:\n  def protect(self, vectors, rng): return 2 * vectors"
    vectors, subjects = faces().drop(columns="subject").to_numpy(), faces().subject
    options = {"subjects": subjects, "config": QUICK, "directory": "out", "cores": 1}
    done = leakbench.audit(vectors, scheme=cell(source, "1.py")["Mine"](), **options)
    assert Path.cwd() == lab.path and "240 vectors" in capsys.readouterr().err
    assert done.verdicts["Mine"]["verdict"] == "broken" and done.report.is_file()
    assert set(done.results.scheme) == {"none", "Mine"}
    assert "Does not protect" in repr(done) and "data:image/png" in done._repr_html_()

    Path("out/logs/private/audit-1/snakemake.log").unlink()
    again = leakbench.audit(vectors, scheme=cell(source, "2.py")["Mine"](), **options)
    assert again.report == done.report and again.results.equals(done.results)
    assert not Path("out/logs/private/audit-1/snakemake.log").exists()
    assert callable(leakbench.audit)


def test_waveforms_are_audited_with_a_verifier_object(lab, checkpoint):
    class Spectrum:
        def __init__(self, size):
            self.size = size

        def embed(self, waveform):
            frames = waveform[: len(waveform) // self.size * self.size].reshape(-1, self.size)
            return np.log(abs(np.fft.rfft(frames)).mean(axis=0) + 1e-6)

    utterances = leakbench.read_corpus(tiny.DEMO_CORPUS / "test").utterances
    waveforms = [u.read()[:16_000] for u in utterances]
    done = leakbench.audit(
        waveforms,
        [-waveform for waveform in waveforms],
        speakers=[u.speaker for u in utterances],
        sample_rate=16_000,
        verifier=Spectrum(64),
        config={"positive_control": False, "speech": quick_speech(checkpoint)},
        cores=1,
    )
    own = done.results.query("model == 'Spectrum' and metric == 'eer' and held == 1")
    rates = own.set_index("attack").value
    assert rates["ignorant"] == pytest.approx(rates["plain"]) and rates["plain"] < 40
    assert list(done.verdicts) == ["protected"]


def test_modules_beside_a_script_reach_the_jobs_and_their_edits_count(lab):
    Path("code").mkdir()
    Path("code/helper.py").write_text("class Base:\n  def gain(self): return 2")
    Path("code/later.py").write_text("GAIN = 3")

    def saved(above=""):
        Path("code/script.py").write_text(above + SAVING)
        name = lab(sys.executable, "-B", "code/script.py").strip()
        return name, int(lab(sys.executable, "-B", "-c", USING, name))

    first = saved()
    assert first[1] == 6 and saved("# a comment\n") == first
    lab.replace("code/helper.py", "2", "5")
    second = saved()
    lab.replace("code/later.py", "3", "7")
    third = saved()
    assert (second[1], third[1]) == (15, 35) and len({first[0], second[0], third[0]}) == 3


def test_an_object_is_known_by_its_state_its_code_and_its_globals(tmp_path):
    import torch

    source = """
GAIN = 1
class Mine:
    def __init__(self, weights): self.weights = weights
    def protect(self, vectors, rng): return vectors * GAIN + 2
"""

    def saved(source, weights):
        return reference(cell(source, "cell.py")["Mine"](weights), "protect", tmp_path)

    weights = [torch.ones(3), torch.ones(3), torch.zeros(3), np.ones(3)]
    names = [saved(source, each) for each in weights]
    names += [saved(source.replace(*edit), weights[0]) for edit in ("12", "23", "+-")]
    assert names[0] == names[1] and len(set(names)) == len(names) - 1
    with pytest.raises(InputError, match="cannot be sent"):
        saved(source, threading.Lock())


def test_every_way_to_give_vectors_reads_the_same(tmp_path):
    frame, inputs = faces(), Inputs(tmp_path, None)
    vectors = frame.drop(columns="subject").to_numpy()
    ways = [
        (frame,),
        (frame.set_index("subject"),),
        (frame.set_axis(range(1000, 1240)),),
        (pd.DataFrame(vectors), frame.subject),
        (vectors, frame.subject),
        ((vectors.tolist(), list(frame.subject)),),
    ]
    for way in ways:
        read = read_labelled(inputs.originals(*way))
        assert (read.vectors == vectors.astype("float32")).all()
        assert read.subjects == list(frame.subject)


def test_integer_waveforms_are_scaled_and_keep_their_labels(tmp_path):
    waveforms = np.full((2, 1, 16_000), 2**14, "int16")
    path = Inputs(tmp_path, 16_000).originals(waveforms, ["007", "NA"], ["one, two", "three"])
    read = leakbench.read_corpus(path).utterances
    assert [(u.speaker, u.text) for u in read] == [("007", "one, two"), ("NA", "three")]
    assert (read[0].read() == 0.5).all()


@pytest.mark.parametrize(
    ("data", "options", "said"),
    [
        (np.ones((4, 3)), {}, "`subjects`"),
        (np.ones((4, 3)), {"subjects": [1, 2]}, "4 samples and 2 subjects"),
        (np.ones((2, 3)), {"subjects": ["a", None]}, "missing"),
        ([np.ones(9), np.ones(8)], {"speakers": [1, 2]}, "sample_rate"),
        (np.ones((2, 16_000)), {"speakers": [1, 2]}, "sample_rate"),
        ([np.ones((9, 2))], {"speakers": [1], "sample_rate": 8000}, "one channel"),
        ("faces.csv", {"scheme": len}, "no method `protect`"),
        ("faces.csv", {"scheme": "biohash", "settings": {"x": object()}}, "not object"),
        ("faces.csv", {"scheme": "absent"}, "no scheme 'absent'"),
    ],
)
def test_bad_input_raises_a_message(lab, data, options, said):
    with pytest.raises(InputError, match=said):
        leakbench.audit(data, **options)


def test_a_notebook_shows_users_text_as_text():
    found = {"verdict": "leaks", "headline": "<script>", "flags": ["<script>"]}
    shown = leakbench.Audit(pd.DataFrame(), {"<script>": found}, Path("<script>"), b"")
    assert shown._repr_html_().count("&lt;script&gt;") == 4
