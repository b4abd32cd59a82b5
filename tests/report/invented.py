"""Invented result files, shaped like those of the measuring jobs. They are not results."""

import gzip
import json
from statistics import NormalDist

import numpy as np
import soundfile

from leakbench.metrics import speech as speech_metrics
from leakbench.report.measurements import LABELS
from leakbench.study.results import write_results, write_rows

N_KEYS = (1, 3, 5, 7, 9)
HOSTILE = '=1+<img src=x onerror=alert(1)> $a^$ \\bad{ 5% & #_|[x](y) éą"'
ROLES = {"plain": "control", "wrong-key": "control"}
ROLES |= {"correct-key": "authorised", "authorised": "authorised"}
THREATS = {"ignorant": "ignorant", "ignorant-lowpass": "ignorant", "server": "server"}
THREATS |= {"key-recovery": "ciphertext-only", "known-plaintext": "known-plaintext"}
SECRETS = {
    "wer": ("words", 100),
    "wer_listener": ("words", 100),
    "eer": ("speaker", 50),
    "exact": ("recording", 0),
    "snr": ("recording", 0),
    "gender_accuracy": ("gender", 50),
    "accent_accuracy": ("accent", 50),
    "accepted": ("subject", 1),
}
METRICS = {*SECRETS, "eer_female", "eer_male", "rocch_eer", "min_dcf", "linkability", "claimed"}
METRICS |= {"logit_gap", "same_transcripts", "key_error", "my_metric"}


def rates(scheme, attack, spread=1.0, **given):
    """One row for each metric among the arguments. The other arguments are columns."""
    role = ROLES.get(attack, "attack")
    threat = THREATS.get(attack, "semi-informed") if role == "attack" else ""
    labels = {"kind": "speech", "dataset": "test", "scheme": scheme, "setting": "", "key_scope": ""}
    labels |= {"role": role, "threat": threat, "attack": attack, "model": "", "seed": None}
    labels |= {"held": 1, "subjects": 40, "flag": "", "trained": threat == "semi-informed"}
    return [
        labels
        | {"metric": metric, "value": value}
        | ({} if spread is None else {"low": value - spread, "high": value + spread})
        | dict(zip(("secret", "chance"), SECRETS.get(metric, ("", None)), strict=True))
        | {column: cell for column, cell in given.items() if column not in METRICS}
        for metric, value in given.items()
        if metric in METRICS
    ]


PLAIN = rates("none", "plain", wer=3.0, eer=4.0)


def orthogonal(attack, n_keys, spread=1.5, **given):
    return rates("orthogonal", attack, spread, setting=f"n_keys={n_keys}", n_keys=n_keys, **given)


def _labels(row):
    return {column: row[column] for column in (*LABELS, "n_keys") if column in row}


def training(row, wers):
    return [
        _labels(row)
        | {"step": 100 * i, "validation_loss": wer / 30, "validation_wer": wer, "blank_share": 0}
        | {"kept": i == np.argmin(wers)}
        for i, wer in enumerate(wers)
    ]


def sweep(axis, **by_metric):
    return [
        {"axis": axis, "setting": setting, "metric": metric, "value": value}
        | {"low": max(0, value - 3), "high": min(100, value + 3)}
        for metric, values in by_metric.items()
        for setting, value in values.items()
    ]


def write(folder, **tables):
    """Each list becomes a CSV file, and each dict a JSON file."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in tables.items():
        if isinstance(content, dict):
            (folder / f"{name}.json").write_text(json.dumps(content))
        elif name == "results":
            write_results(folder, content)
        else:
            write_rows(folder / f"{name}.csv", content)
    return folder


def _speech(scheme):
    rows = PLAIN + rates("none", "plain", model="xvector", eer=7.5)
    for n in N_KEYS:
        for attack, wer, eer in [
            ("correct-key", 3.0, 4.0),
            ("wrong-key", 99 - 20 / n, 40 - 8 / n),
            ("ignorant", 99 - 25 / n, 47 - 15 / n),
            ("ignorant-lowpass", 98 - 28 / n, 47 - 14 / n),
            ("semi-informed", 85 - 66 / n, 20 - 10 / n),
            ("key-recovery", 3 + n / 50, 4.1),
            ("known-plaintext", 3.0, 4.0),
            ("server", 3.0, 4.0),
        ]:
            rows += orthogonal(attack, n, seed=0, wer=wer, eer=eer)
        rows += orthogonal("semi-informed", n, key_scope="system", eer=12 - 5 / n)
        rows += orthogonal("correct-key", n, None, logit_gap=2e-4, same_transcripts=100)
        rows += orthogonal("key-recovery", n, None, exact=100 - n / 9, snr=120, claimed=99)
        rows += orthogonal("server", n, None, key_error=3e-7)
    rows += orthogonal("semi-informed", 3, seed=1, wer=61, eer=17)
    rows += orthogonal("semi-informed", 3, seed=2, wer=65, eer=18)
    rows += rates(
        "orthogonal", "semi-informed", role="bound", setting="repeats=False", wer=92, eer=25
    )
    rows += rates(scheme, "authorised", wer=9) + rates(
        scheme, "ignorant", wer=9, eer=28, my_metric=0.25
    )
    return rows + rates(scheme, "semi-informed", flag="improving", eer=11)


def _templates():
    def rows(scheme, attack, **given):
        return rates(scheme, attack, kind="templates", dataset="faces", **given)

    found = rows("none", "plain", accepted=96) + rows("none", "plain", secret="verification", eer=2)
    for bits, accepted in {64: 30, 512: 90}.items():
        swept = {"setting": f"bits={bits}", "bits": bits}
        found += rows("哈希", "ridge", threat="stolen-key", accepted=accepted, **swept)
        found += rows("哈希", "authorised", secret="verification", eer=2 + 640 / bits, **swept)
    return found


def _details(eer_rows):
    normal = NormalDist()
    results, det, speakers = [], [], []
    for row in eer_rows:
        key, eer = _labels(row), row["value"]
        more = key | {"threat": row["threat"]}
        results += rates(**more, eer_female=eer + 1, eer_male=eer - 1, gender_accuracy=99 - eer)
        results += rates(**more, spread=None, rocch_eer=eer, min_dcf=0.9, linkability=1 - eer / 50)
        shift = 2 * normal.inv_cdf(eer / 100)
        det += [
            key | {"p_fa": normal.cdf(z), "p_miss": normal.cdf(shift - z)} for z in range(-4, 4)
        ]
        rates_by_name = {"007": 0, "NA": 1, "@home": 2} | dict.fromkeys("abcdefg", 3)
        speakers += [
            key | {"speaker": s, "gender": "f", "eer": e} for s, e in rates_by_name.items()
        ]
    return {"results": results, "det": det, "speakers": speakers}


def _examples(folder, scheme):
    time = np.arange(24000) / 16000
    voice = np.sin(2 * np.pi * 140 * (time + 0.2 * time**2)) ** 15 * np.sin(6 * time) ** 2
    noise = np.random.default_rng(0).normal(size=48000)
    clips = [
        ("none", "", "original", voice / 1000, "AN INVENTED SENTENCE"),
        ("orthogonal", "n_keys=9", "protected", 30 * noise, None),
        ("orthogonal", "n_keys=9", "ignorant", 0 * voice, ""),
        ("orthogonal", "n_keys=9", "key-recovery", voice, "AN INVENTED SENTENCE"),
        (scheme, "", "restorer", voice, "<script>alert(1)</script>"),
    ]
    entries = []
    for index, (name, setting, condition, samples, transcript) in enumerate(clips):
        soundfile.write(folder / f"{index}.wav", samples, 16000, subtype="FLOAT")
        entry = {"scheme": name, "setting": setting, "condition": condition}
        entries.append(entry | {"file": f"{index}.wav", "transcript": transcript})
    (folder / "scores-test-0.csv.gz").write_bytes(gzip.compress(b"score\n0.5\n", mtime=0))
    (folder / "examples.json").write_text(json.dumps(entries))


def whole_study(root, scheme=HOSTILE):
    """Return the folders and the study record of a study with every kind of result."""
    speech = _speech(scheme)
    noise = {
        "success": {60: 100, 40: 95, 20: 30, 10: 4},
        "attacker_wer": {60: 3, 40: 4, 20: 15, 10: 85},
        "authorised_wer": {60: 3, 40: 3, 20: 5, 10: 22},
    }
    job = {"rule": "attack", "name": "invented", "device": "cpu", "precision": "bfloat16"}
    folders = [
        write(
            root / "rates",
            results=speech + _templates(),
            training=[
                r
                for n in N_KEYS
                for r in training(orthogonal("semi-informed", n, wer=0)[0], [99, 70 + n, 40 + n])
            ],
            sweep=sweep("n_keys", success={1: 100, 16: 99, 64: 80}, exact={1: 100, 16: 97, 64: 70})
            + sweep("seconds", success={0.5: 60, 1: 90, 4: 100})
            + sweep("noise_snr_db", **noise)
            + sweep("plain_noise_snr_db", **noise),
            corpus={
                "test": {"speakers": 40, "utterances": 400, "minutes": 41.27, "target_trials": 280}
                | {"nontarget_trials": 5320, "training_speakers": 61, "training_minutes": 1},
                "faces": {"subjects": 40, "samples": 400, "dimension": 128, "cross_fitted": True},
            },
            job=job | {"versions": {"torch": "0.0", "numpy": "0.0"}},
        ),
        write(root / "details", **_details([r for r in speech if r["metric"] == "eer"])),
    ]
    _examples(folders[0], scheme)
    return folders, {
        "name": scheme,
        "description": "These numbers are invented.",
        "private": False,
        "config": {"seed": 0, "speech": {"n_keys": list(N_KEYS), "schemes": [scheme]}},
        "models": {"an/invented-model": "0" * 40},
        "names": True,
        "commit": "c" * 40,
        "data": {"test": {"hash": "f" * 64, "about": "invented voices"}},
        "metrics": {metric.name: metric.label for metric in speech_metrics.METRICS}
        | {"my_metric": "My own metric", "accepted": "Accepted (%)"},
        "papers": ["orthogonal"],
        "schemes": {
            "orthogonal": {"hides": ["words", "speaker"], "about": "A cipher of rotated blocks."},
            scheme: {"hides": ["speaker"], "keeps": ["words"], "about": scheme},
            "哈希": {"kind": "templates", "hides": ["subject"], "keeps": ["verification"]},
        },
        "paper_scale": False,
    }
