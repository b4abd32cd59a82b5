"""The jobs of the template half, run in this process, and the report drawn from them."""

import subprocess
import sys

import numpy as np
import pytest

from leakbench.engine.job import Job, with_ancestors
from leakbench.errors import InputError
from leakbench.plugins import load
from leakbench.report.parts import Table
from leakbench.report.results import Results
from leakbench.report.templates.rows import value_of, where
from leakbench.report.templates.sections import sections
from leakbench.study.templates.plan import plan
from leakbench.study.templates.settings import TemplateSettings

SMALL = {"dimension": 100, "sparsity": 10, "ambiguization": [0, 20, "all"], "samples": 400}
CURVES = {"sparsities": [30], "ambiguization": [20]}
PLUG_IN = """
import numpy as np
class Mean:
    knows_parameters = False
    def __init__(self, background, shift):
        self.mean = background.samples.mean(axis=0) + shift
    def reconstruct(self, observed):
        return np.tile(self.mean, (observed.templates.shape[1], 1))
"""
EMBEDDINGS = """
import numpy as np
def make(out):
    rng = np.random.default_rng(0)
    def side(speakers):
        labels = np.arange(speakers).repeat(8)
        voices = rng.standard_normal((speakers, 48))[labels]
        return (voices + 0.6 * rng.standard_normal(voices.shape)).astype("f4"), labels.astype(str)
    (train, a), (test, b) = side(40), side(20)
    np.savez(out / "embeddings.npz", train=train, train_speakers=a, test=test, test_speakers=b,
             test_enrol=np.arange(len(b)) % 8 < 3)
"""


def run(settings, root, speakers=None):
    jobs = plan(TemplateSettings(**settings), 0, speakers)
    for job in (each for last in jobs for each in with_ancestors(last)):
        inputs = {
            name: root / value.label if isinstance(value, Job) else [root / j.label for j in value]
            for name, value in job.inputs.items()
        }
        if not (out := root / job.label).exists():
            out.mkdir(parents=True)
            load(job.function)(out, **inputs, **job.params)
    return Results([root / job.label for job in jobs])


def tables(found):
    return {p.name: p.frame for section in found for p in section.parts if isinstance(p, Table)}


def test_a_gaussian_study_matches_its_oracles_and_repeats_exactly(tmp_path):
    settings = {"gaussian": SMALL | {"curves": CURVES}}
    results, again = run(settings, tmp_path / "a"), run(settings, tmp_path / "b")
    found = sections(results)
    assert found[0].metrics["templates.gaussian.oracle_deviation"] < 0.015
    assert found[0].metrics["templates.gaussian.shannon_margin"] > 0
    outcomes = tables(found)["stca-claims"]["Outcome"].tolist()
    assert outcomes == ["not run", "not run", "not run", "reproduced", "partly"]
    rows = results.table("templates.csv")
    probe = value_of(rows, attack="control-probe")
    assert probe == pytest.approx(0.2, abs=0.01)
    assert value_of(rows, attack="authorised-fusion", s_ns=20) < probe
    for first, second in zip(results.files("*"), again.files("*"), strict=True):
        assert first.read_bytes() == second.read_bytes()


def test_an_attack_plugs_in_with_one_line(tmp_path):
    (tmp_path / "my_template_attack.py").write_text(PLUG_IN)
    mine = {"use": f"{tmp_path}/my_template_attack.py:Mean", "options": {"shift": 1 / 3}}
    results = run({"gaussian": SMALL | {"attacks": {"mine": mine}}}, tmp_path)
    rows = where(results.table("templates.csv"), attack="mine", threat="unknown parameters")
    assert rows["value"].tolist() == pytest.approx([2, 2, 2], abs=0.05)
    assert "weak attacker" in sections(results)[0].verdicts[0].flags[0].cause


def test_reconstructed_speaker_embeddings_pass_the_verifier(tmp_path):
    (tmp_path / "made_up_embeddings.py").write_text(EMBEDDINGS)
    embeddings = Job("embeddings", "made-up", f"{tmp_path}/made_up_embeddings.py:make")
    experiments = ["single", "defence", "decoy-pairs", "reenrolment", "links"]
    settings = {
        "length": 96,
        "sparsity": 16,
        "ambiguization": [0, 32],
        "defence_ambiguization": [32],
        "reenrolment": {"counts": [4], "ambiguization": [32]},
        "attacks": {"ridge": {"experiments": experiments}},
    }
    results = run({"speakers": settings}, tmp_path, embeddings)
    rows = where(results.table("templates.csv"), metric="accepted")
    clean, noisy = (value_of(rows, attack="ridge", s_ns=s_ns, templates=1) for s_ns in (0, 32))
    assert value_of(rows, attack="control-original") >= clean > noisy > 20
    assert value_of(rows, templates=4, projections="different", source_noise=0) > noisy
    found = sections(results)
    assert "only 40 speakers" in found[0].verdicts[0].flags[-1].cause
    assert tables(found)["stca-speakers"].iloc[-1, 0] == "Unprotected (control)"
    assert tables(found)["stca-speakers-defence"]["Scheme"].iloc[-1] == "Decoys"
    assert np.isfinite(value_of(results.table("templates.csv"), metric="link_d_sys"))


def test_no_attack_job_is_handed_the_sources():
    jobs = plan(TemplateSettings(gaussian={}, mnist={}), 0, None)
    attacks = [j for last in jobs for j in with_ancestors(last) if j.rule.startswith("reconstruct")]
    assert attacks
    assert not any("sources" in parent.name for job in attacks for parent in job.parents)


def test_a_budget_beyond_the_length_is_refused_before_any_job():
    with pytest.raises(InputError, match="S_ns = 500"):
        plan(TemplateSettings(gaussian={"ambiguization": [500]}), 0, None)


def test_the_linear_study_and_the_report_need_no_torch():
    stages = ("plan", "datasets", "protect", "reconstruct", "score", "utility")
    modules = [*(f"study.templates.{s}" for s in stages), "report.templates.sections"]
    code = "".join(f"import leakbench.{m}\n" for m in [*modules, "templates.attacks.descent"])
    check = f"{code}import sys; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "False\n"
