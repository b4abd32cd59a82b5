"""However configurations are combined, only private jobs are given anything private."""

import json
import shutil
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import soundfile
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from leakbench.errors import InputError
from leakbench.study.config import load_config
from leakbench.study.plan import plan_study

MARKER, PIN = "zqmarker", 918273645546
PLUG_INS = """
class Any:
    def __init__(self, background=None, **options): ...
    def protect(self, samples, rng): ...
    def recover(self, intercepted): ...
    def reconstruct(self, observed): ...
"""
ROLES = ["evaluation", "training", "verifier.evaluation", "verifier.training"]
FORMS = {
    "text": lambda path: path,
    "mapping": lambda path: {"path": path},
    "list": lambda path: [path, {"path": f"{path}2".replace(".csv2", "2.csv")}],
}


def nested(key, value):
    head, _, rest = key.partition(".")
    return {head: nested(rest, value) if rest else value}


def corpus(name, rng):
    """Recordings with a manifest, the same protected, and vectors with their templates."""
    rows = [(f"{name}-{n}.wav", f"{name}-{n // 2}", name, f"{name}-{n // 4}") for n in range(8)]
    for folder in (Path(name), Path(f"{name}-protected")):
        folder.mkdir()
        for file, *_ in rows:
            soundfile.write(folder / file, rng.normal(size=4000) / 9, 16_000)
    pd.DataFrame(rows, columns=["path", "speaker", "text", "ward"]).to_csv(
        f"{name}/manifest.csv", index=False
    )
    vectors = pd.DataFrame(rng.normal(size=(60, 4)), columns=list("abcd"))
    vectors.assign(subject=[f"{name}-{n // 5}" for n in range(60)]).to_csv(
        f"{name}.csv", index=False
    )


def public(name):
    return {"path": name, "redistributable": True}


@pytest.fixture(scope="module", autouse=True)
def _home(tmp_path_factory):
    with chdir(tmp_path_factory.mktemp("home")), pytest.MonkeyPatch.context() as patch:
        patch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        rng = np.random.default_rng(0)
        for role in ("evaluation", "training", "verifier_evaluation", "verifier_training"):
            for name in (role, f"{MARKER}_{role}", f"{MARKER}_{role}2"):
                corpus(name, rng)
        for copy in ("made", f"{MARKER}_made"):
            np.save(copy, rng.normal(size=(60, 4)))
        Path("evaluation-protected").rename("made")
        shutil.copytree("made", f"{MARKER}_made")
        Path(f"{MARKER}_code").mkdir()
        Path(f"{MARKER}_code/any_plug_in.py").write_text(PLUG_INS)
        yield


CODE = f"{MARKER}_code/any_plug_in.py:Any"
PUBLIC = {
    "extends": None,
    "show_options": True,
    "speech": {
        "recogniser": {"model": "maker/model", "revision": "0" * 40},
        "evaluation": public("evaluation"),
        "training": public("training"),
        "n_keys": [3],
        "attacks": {"mine": {"function": CODE}},
        "schemes": {"own": {"scheme": CODE}},
        "semi_informed": None,
    },
    "templates": {
        "evaluation": public("evaluation.csv"),
        "training": public("training.csv"),
        "schemes": {"coded": {"scheme": CODE}},
        "attacks": {"mine": {"use": CODE}},
        "gaussian": {"attacks": {"mine": {"use": CODE}}},
    },
}
CONSENTS = [
    {},
    {"speech": {"verifier": {r: public(f"verifier_{r}") for r in ("evaluation", "training")}}},
    nested("speech.schemes.made", {"evaluation_folder": "made", "redistributable": True}),
    nested("templates.schemes.kept", {"evaluation_folder": "made.npy", "redistributable": True}),
]
PLUGGED = ["speech.schemes.own", "speech.attacks.mine", "templates.schemes.coded"]
PLUGGED += ["templates.attacks.mine", "templates.gaussian.attacks.mine"]
OPTIONS = [
    {"a": MARKER},
    {"a": PIN},
    {MARKER: 1},
    {"a": [{MARKER: 1}]},
    {"a": f"{MARKER}_made.npy"},
]
CHANGES = [
    *(
        nested(f"speech.{role}", form(f"{MARKER}_{role.replace('.', '_')}"))
        for role in ROLES
        for name, form in FORMS.items()
        if (role, name) != ("verifier.evaluation", "list")
    ),
    *(
        nested(f"templates.{role}", form(f"{MARKER}_{role}.csv"))
        for role in ROLES[:2]
        for name, form in FORMS.items()
        if (role, name) != ("training", "list")
    ),
    *(nested(f"{place}.options", options) for place in PLUGGED for options in OPTIONS),
    *(nested(f"{place}.sweep.a", [MARKER, "other"]) for place in PLUGGED[:3:2]),
    nested("speech.schemes.made.evaluation_folder", f"{MARKER}_made"),
    nested("templates.schemes.kept.evaluation_folder", f"{MARKER}_made.npy"),
    nested("speech.schemes.own.hides", ["ward"]),
]


def planned(layers, overrides=None):
    for depth, layer in enumerate([PUBLIC, *layers]):
        parent = {"extends": f"layer{depth - 1}.yaml"} if depth else {}
        Path(f"layer{depth}.yaml").write_text(yaml.safe_dump(layer | parent))
    return plan_study(load_config(f"layer{depth}.yaml", overrides))


def is_marked(value):
    """A job must be told where the user's code lies, which none writes down."""
    text = json.dumps(value).replace(CODE, "")
    return MARKER in text or str(PIN) in text


def check(study):
    marked = set()
    for folder, job in study.jobs.items():
        given = [job.name, job.params, job.locations]
        if job is not study.report and (is_marked(given) or marked & set(job.parents)):
            marked.add(job)
            assert folder.startswith("data/private/"), folder
    shown = [study.report.params, [[job.name, job.params] for job in study.report.parents]]
    assert MARKER not in json.dumps(shown) and str(PIN) not in json.dumps(shown)
    for job in study.report.parents:
        if job.rule == "score_speech" and is_marked(job.inputs["labels"].locations):
            assert not job.params["names"]
        if job.rule == "record_examples":
            assert not any(is_marked(corpus.locations) for corpus in job.inputs["corpora"])
    return marked


@pytest.mark.parametrize("change", CHANGES, ids=range(len(CHANGES)))
def test_each_private_change_to_a_public_study_stays_private(change):
    is_verifier = "verifier" in change.get("speech", {})
    consents = CONSENTS[1:2] * is_verifier + CONSENTS[2:] * ("_made" in str(change))
    assert bool(check(planned([*consents, change]))) != ("ward" in str(change))


@settings(max_examples=40)
@given(
    st.sampled_from(CONSENTS),
    st.lists(st.sampled_from(CHANGES), min_size=1, max_size=3),
    st.sampled_from([{}, *CHANGES]),
)
@example({}, [{}], nested("speech.training.path", f"{MARKER}_training"))
def test_no_chain_of_changes_and_overrides_discloses_anything(consent, changes, overrides):
    try:
        study = planned([consent, *changes], overrides)
    except InputError:  # such as protected audio that no longer matches
        assert "evaluation_folder" in str([consent, changes, overrides])
    else:
        check(study)


def test_a_public_study_has_no_private_job_and_may_show_its_options():
    study = planned([nested("speech.schemes.own.options.a", PIN) | {"show_options": True}])
    assert not any(folder.startswith("data/private") for folder in study.jobs)
    assert str(PIN) in json.dumps(study.report.params)


def test_the_wish_to_show_recordings_holds_only_for_the_corpus_that_it_was_made_for():
    shown = nested("speech.show_recordings", True)
    assert planned([CHANGES[0], shown, {"seed": 1}]).confidential
    assert not planned([shown, CHANGES[0]]).report.params["study"]["names"]
