"""Auditing a scheme on labelled vectors, and the schemes with known verdicts."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from leakbench.engine.job import with_ancestors
from leakbench.errors import InputError

OWN = Path(__file__).with_name("users_schemes.py")
QUICK = {"learnt-network": None, "sampling": None}


def own(name, **more):
    return {name: {"scheme": f"{OWN}:{name}", **more}}


def best(table, **equal):
    return table[(table[list(equal)] == pd.Series(equal)).all(axis=1)]["value"].max()


def test_a_new_scheme_takes_one_file_and_gets_a_whole_report(audit, people):
    people()
    Path("turned.py").write_text(
        "class Turned:\n"
        "    def __init__(self, size): self.size = size\n"
        "    def keygen(self, rng, dimension): return rng.standard_normal((dimension, self.size))\n"
        "    def protect(self, vectors, rng, key): return vectors @ key > 0\n"
    )
    scheme = {"scheme": "turned.py:Turned", "sweep": {"size": [4, 200]}}
    done = audit(report=True, evaluation="people.csv", schemes={"mine": scheme}, attacks=QUICK)
    verdict = json.loads((done.folder / "verdicts.json").read_bytes())["mine"]
    assert verdict["settings"]["size=200"]["verdict"] == "broken"
    assert verdict["settings"]["size=4"]["leak"] < 80
    assert "centred" in (done.folder / "report.html").read_text()
    rows = done.table.query("setting == 'size=200'")
    assert best(rows, metric="accepted", threat="stolen-key", held=1) > 90
    assert best(rows, metric="accepted", attack="wrong-subject") < 3
    assert best(rows, metric="accepted", attack="known-pairs-10") < 50
    assert best(rows, metric="accepted", attack="known-pairs-100") > 80
    assert best(rows, metric="link_eer", attack="matcher") > 40
    assert best(rows, metric="link_eer", attack="learnt-linear") < 5
    assert set(rows.query("attack == 'matcher' and threat == 'stolen-key'").role) == {"bound"}
    assert 0 < best(done.table, attack="noise-floor") < 0.2
    assert done.table[["value", "low", "high"]].notna().all(axis=None)


@pytest.mark.parametrize(
    ("name", "verdict"),
    [("Copy", "broken"), ("Noise", "unusable"), ("OnlyTheKey", "unusable")],
)
def test_schemes_with_known_answers_get_them(audit, people, name, verdict):
    people()
    assert audit(evaluation="people.csv", schemes=own(name)).verdicts[name].verdict == verdict


def test_a_thief_of_the_key_uses_the_schemes_own_restore(audit, people):
    people()
    attacks = QUICK | {"search": None}
    verdict = audit(evaluation="people.csv", schemes=own("Masked"), attacks=attacks).verdicts[
        "Masked"
    ]
    assert (verdict.verdict, verdict.attacks[0].row["attack"]) == ("broken", "restore")


def test_scores_that_link_in_either_direction_are_judged(audit, people):
    people(size=60)
    schemes = own("Flipped", hides="link")
    attacks = QUICK | {"search": None, "learnt-linear": None}
    verdict = audit(evaluation="people.csv", schemes=schemes, attacks=attacks).verdicts["Flipped"]
    shares = {s.row["metric"]: s.percent for s in verdict.attacks if s.secret == "link"}
    assert shares["link_d_sys"] > 90 > shares["link_eer"]


def test_a_symmetry_does_not_pass_for_privacy(audit, people):
    people(size=40)
    done = audit(evaluation="people.csv", schemes=own("Magnitudes"), attacks=QUICK)
    rows = done.table.query("role == 'attack'")
    assert best(rows, metric="accepted") < 20
    assert done.verdicts["Magnitudes"].verdict in ("broken", "leaks")


def test_only_a_scheme_that_might_resist_calls_for_the_positive_control(audit, people):
    table = people(subjects=60, each=4, size=32)
    values = table.filter(like="v").columns
    signs = np.sign(table.groupby("subject")[values].transform("mean") - 3)
    table[values] = signs + table[values] / 20
    table.to_csv("people.csv", index=False)
    done = audit(evaluation="people.csv", schemes=own("Commitment"))
    assert done.verdicts["Commitment"].verdict == "resists"
    assert best(done.table, role="positive-control", metric="accepted") > 90
    weakened = audit(evaluation="people.csv", schemes=own("Commitment"), attacks={"search": None})
    assert weakened.verdicts["Commitment"].verdict == "undecided"
    assert "positive-control" not in set(weakened.table.role)


def test_random_templates_raise_no_false_alarm_on_real_faces(audit, shared_data):
    """The templates come as files, which is quick. Each seed also splits the subjects anew."""
    alarms = 0
    for seed in range(20):
        np.save("random.npy", np.random.default_rng(seed).integers(2, size=(400, 128)))
        schemes = {"random": {"evaluation_folder": "random.npy"}}
        top, faces = {"seed": seed, "positive_control": False}, shared_data / "faces/orl-dlib.csv"
        done = audit(top, evaluation=str(faces), schemes=schemes, samples=200)
        alarms += done.verdicts["random"].verdict in ("broken", "leaks")
    assert alarms <= 1


def test_stca_meets_the_same_attacks_and_its_own(audit, people):
    people()
    done = audit(evaluation="people.csv", schemes={"stca": {}}, attacks=QUICK, keys=2)
    assert {"bayes", "search", "matcher"} <= set(done.table.attack)
    assert done.verdicts["stca"].verdict in ("broken", "leaks")


def test_templates_made_elsewhere_are_matched_by_id_and_never_resist(audit, people):
    table = people().assign(id=[f"u{row}" for row in range(150)])
    table.to_csv("people.csv", index=False)
    table.sample(frac=1, random_state=0).drop(columns="subject").to_csv("copy.csv", index=False)
    np.save("hashed.npy", np.arange(30).repeat(5)[:, None] * 7919 % 1009)
    files = {name: {"evaluation_folder": name} for name in ("copy.csv", "hashed.npy")}
    verdicts = audit(evaluation="people.csv", schemes=files).verdicts
    assert verdicts["copy.csv"].verdict == "broken"
    assert verdicts["hashed.npy"].verdict == "undecided"
    assert "as code" in " ".join(map(str, verdicts["hashed.npy"].flags))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table[:-1], "149 templates, but"),
        (lambda table: table.replace({"id": {"u3": "x"}}), "no template of u3"),
        (lambda table: table[::-1].drop(columns="id"), "template 1: its subject is p0-29"),
    ],
)
def test_templates_that_do_not_match_one_to_one_are_refused(plan, people, change, message):
    table = people().assign(id=[f"u{row}" for row in range(150)])
    table.to_csv("people.csv", index=False)
    change(table).to_csv("made.csv", index=False)
    with pytest.raises(InputError, match=message):
        plan(evaluation="people.csv", schemes={"made": {"evaluation_folder": "made.csv"}})


@pytest.mark.parametrize("training", [None, "others.csv"])
def test_attackers_never_meet_the_subjects_that_they_attack(audit, people, training):
    people(), people("more.csv", seed=1), people("others.csv", seed=2)
    attacks = QUICK | {"search": None, "nearest": {"use": f"{OWN}:Nearest"}}
    data = {"evaluation": ["people.csv", "more.csv"], "training": training}
    rows = audit(**data, schemes=own("Copy"), attacks=attacks).table.query("attack == 'nearest'")
    assert set(rows.dataset) == {"evaluation", "evaluation-2"}
    assert best(rows, metric="exact") == 0 and best(rows, metric="cosine") < 0.6


def test_a_users_metric_is_measured_on_reconstructions(audit, people):
    people()
    Path("gap.py").write_text(
        "from leakbench.metrics.metric import Metric\n"
        "def gap(e): return abs(e.arrays['embeddings'] - e.arrays['originals']).max()\n"
        "GAP = Metric('gap', 'Largest gap', None, True, gap)\n"
    )
    table = audit({"metrics": "gap.py:GAP"}, evaluation="people.csv", schemes=own("Copy")).table
    assert best(table, metric="gap", attack="as-is") == 0
    assert best(table, metric="gap", attack="known-pairs-10") > 0.1


def test_known_pairs_count_only_where_subjects_share_the_key(audit, people):
    people()
    schemes = {"biohash": {"key_scope": "subject"}}
    table = audit(evaluation="people.csv", schemes=schemes, attacks=QUICK).table
    assert set(table.query("threat == 'known-pairs'").role) == {"bound"}
    assert set(table.query("role == 'authorised'").key_scope) == {"subject", "system"}


def test_a_users_vectors_are_private_unless_they_say_otherwise(plan, people):
    people()
    for free in (False, True):
        source = {"path": "people.csv", "redistributable": free}
        jobs = with_ancestors(plan(evaluation=source, schemes={"biohash": {}}).report)
        assert {job.private for job in jobs} == {not free}


def test_one_more_setting_or_a_changed_label_reruns_what_it_must(plan, people):
    def digests(overlaps):
        schemes = {"polyprotect": {"sweep": {"overlap": overlaps}}}
        graph = plan({"positive_control": False}, evaluation="people.csv", schemes=schemes)
        return {job.digest for job in with_ancestors(graph.report) if job.rule != "report"}

    table = people()
    assert (before := digests([0, 2])) < digests([0, 1, 2])
    table.assign(subject=np.roll(table.subject, 1)).to_csv("people.csv", index=False)
    assert not before & digests([0, 2])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"schemes": {}}, "nothing to judge"),
        ({"evaluation": []}, "has no vectors"),
        ({"evaluation": "few.csv"}, "3 subjects with two vectors"),
        ({"evaluation": "unlabelled.csv"}, "whose each vector is"),
        ({"evaluation": "missing.csv"}, "no such file"),
        ({"evaluation": ["people.csv", "people.csv"]}, "two data sets are called"),
        ({"training": "people.csv"}, "share 30 subjects"),
        ({"training": "renamed.csv"}, "share a vector"),
        ({"training": "short.csv"}, "24 and 9 values"),
        ({"schemes": {"polyprotect": {"sweep": {"overlap": [0, 5]}}}}, "overlap is 5"),
        ({"schemes": {"biohash": {"hides": "gender"}}}, "Nothing measures 'gender'"),
        ({"attacks": {"cnn": {}}}, "suits none of the schemes"),
        ({"attacks": {"a": {"use": f"{OWN}:Nearest", "options": {"cuont": 1}}}}, "`count`"),
        ({"samples": 10**9}, "samples"),
    ],
)
def test_faults_are_found_while_planning(plan, people, settings, message):
    table = people()
    people("few.csv", subjects=3), people("short.csv", size=9, seed=1)
    table.drop(columns="subject").to_csv("unlabelled.csv", index=False)
    table.assign(subject="x" + table.subject).to_csv("renamed.csv", index=False)
    with pytest.raises(InputError, match=message):
        plan(**{"evaluation": "people.csv", "schemes": {"biohash": {}}} | settings)


@pytest.mark.parametrize(("fault", "message"), [(0, "one row for each"), (1, "NaN"), (2, "real")])
def test_a_scheme_that_returns_no_templates_stops_the_study(audit, people, fault, message):
    people()
    with pytest.raises(InputError, match=message):
        audit(evaluation="people.csv", schemes=own("Broken", options={"fault": fault}))


def test_the_smallest_data_set_gets_no_reassurance(audit, people):
    people(subjects=4, each=2)
    done = audit(evaluation="people.csv", schemes={"biohash": {}}, attacks=QUICK)
    assert done.verdicts["biohash"].verdict in ("broken", "undecided")
