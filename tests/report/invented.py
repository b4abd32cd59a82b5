"""Invented result files, shaped like those of the measuring jobs. They are not results."""

import json
from statistics import NormalDist

import numpy as np
import pandas as pd
import soundfile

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


def training(wers, scheme="orthogonal", n_keys=1, blank=0.0, condition="semi-informed"):
    return [
        {"scheme": scheme, "condition": condition, "n_keys": n_keys, "seed": 0, "step": 100 * i}
        | {"validation_loss": wer / 30, "validation_wer": wer, "blank_share": blank}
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
        else:
            pd.DataFrame(content).to_csv(folder / f"{name}.csv", index=False)
    return folder


def _speech(scheme):
    speech = PLAIN + rates("none", "plain-xvector", eer=7.5)
    for n in N_KEYS:
        for condition, wer, eer in [
            ("correct-key", 3.0, 4.0),
            ("wrong-key", 99 - 20 / n, 40 - 8 / n),
            ("ignorant", 99 - 25 / n, 47 - 15 / n),
            ("ignorant-lowpass", 98 - 28 / n, 47 - 14 / n),
            ("semi-informed", 85 - 66 / n, 20 - 10 / n),
            ("key-recovery", 3 + n / 50, 4.1),
            ("known-plaintext", 3.0, 4.0),
            ("server", 3.0, 4.0),
        ]:
            speech += rates("orthogonal", condition, n, 1.5, wer=wer, eer=eer)
        speech += rates("orthogonal", "semi-informed-shared-key", n, eer=12 - 5 / n)
        speech += rates("orthogonal", "correct-key", n, None, logit_gap=2e-4, same_transcripts=100)
        speech += rates(
            "orthogonal", "key-recovery", n, None, exact=100 - n / 9, snr=120, claimed=99
        )
        speech += rates("orthogonal", "server", n, None, key_error=3e-7)
    speech += rates("orthogonal", "semi-informed-seed-1", 3, wer=61, eer=17)
    speech += rates("orthogonal", "semi-informed-seed-2", 3, wer=65, eer=18)
    speech += rates("orthogonal", "semi-informed-never-repeating", wer=92, eer=25)
    speech += rates(scheme, "ignorant", wer=9, eer=28)
    return speech + rates(scheme, "semi-informed", eer=11)


def _details(eer_rows):
    normal = NormalDist()
    speech, det, speakers = [], [], []
    for entry in eer_rows:
        key = {name: entry[name] for name in ("scheme", "condition", "n_keys")}
        eer = entry["value"]
        speech += rates(**key, eer_female=eer + 1, eer_male=eer - 1, gender_accuracy=99 - eer)
        speech += rates(**key, spread=None, rocch_eer=eer, min_dcf=0.9, linkability=1 - eer / 50)
        shift = 2 * normal.inv_cdf(eer / 100)
        det += [
            key | {"p_fa": normal.cdf(z), "p_miss": normal.cdf(shift - z)} for z in range(-4, 4)
        ]
        names = ["007", "NA", "@home", "12", "13", "14"]
        speakers += [key | {"speaker": s, "gender": "f", "eer": i} for i, s in enumerate(names)]
    return {"speech": speech, "det": det, "speakers": speakers}


def _examples(folder, scheme):
    time = np.arange(24000) / 16000
    voice = np.sin(2 * np.pi * 140 * (time + 0.2 * time**2)) ** 15 * np.sin(6 * time) ** 2
    noise = np.random.default_rng(0).normal(size=48000)
    clips = [
        ("none", None, "original", voice / 1000, "AN INVENTED SENTENCE"),
        ("orthogonal", 9, "protected", 30 * noise, None),
        ("orthogonal", 9, "ignorant", 0 * voice, ""),
        ("orthogonal", 9, "key-recovery", voice, "AN INVENTED SENTENCE"),
        (scheme, None, "protected", voice, "<script>alert(1)</script>"),
    ]
    entries = []
    for index, (name, n_keys, condition, samples, transcript) in enumerate(clips):
        soundfile.write(folder / f"{index}.wav", samples, 16000, subtype="FLOAT")
        entry = {"scheme": name, "n_keys": n_keys, "condition": condition}
        entries.append(entry | {"file": f"{index}.wav", "transcript": transcript})
    (folder / "examples.json").write_text(json.dumps(entries))


def whole_study(root, scheme=HOSTILE):
    """Return the folders and the study record of a speech study with every kind of result."""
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
            speech=speech,
            training=[r for n in N_KEYS for r in training([99, 70 + n, 50 + n, 40 + n], n_keys=n)],
            sweep=sweep("n_keys", success={1: 100, 16: 99, 64: 80}, exact={1: 100, 16: 97, 64: 70})
            + sweep("seconds", success={0.5: 60, 1: 90, 4: 100})
            + sweep("noise_snr_db", **noise)
            + sweep("plain_noise_snr_db", **noise),
            corpus={"speakers": 40, "utterances": 400, "minutes": 41.27, "audio_hash": "ab" * 32}
            | {"target_trials": 280, "nontarget_trials": 5320},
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
        "data": {"corpus": "f" * 64},
        "schemes": {"orthogonal": {"hides": ["words", "speaker"]}, scheme: {"hides": ["speaker"]}},
        "paper_scale": False,
    }
