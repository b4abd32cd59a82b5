"""Small inputs, and budgets that suit them."""

import numpy as np
import pandas as pd
import yaml

QUICK = {
    "positive_control": False,
    "templates": {
        "attacks": dict.fromkeys(["search", "learnt-network", "learnt-linear", "known-pairs"])
    },
}
SCHEMES = '''
import time
from pathlib import Path

print("a plug-in that prints")


class Noise:
    """Adds noise."""

    def __init__(self, level=0.0, note=""):
        self.level = level

    def protect(self, vectors, rng):
        return vectors + self.level * rng.normal(size=vectors.shape)


class Needy(Noise):
    def __init__(self, level):
        self.level = level


class Faulty:
    def protect(self, vectors, rng):
        return vectors[:, 999]


class Slow:
    def protect(self, vectors, rng):
        Path("begun").touch()
        while not Path("go on").exists():
            time.sleep(0.05)
        return vectors
'''


def faces(seed=0):
    rng, subjects = np.random.default_rng(seed), np.repeat(np.arange(40), 6)
    vectors = rng.normal(size=(40, 16))[subjects] + 0.2 * rng.normal(size=(240, 16))
    return pd.DataFrame(vectors).add_prefix("x").assign(subject=[f"p{n}" for n in subjects])


def write_inputs(folder):
    faces().to_csv(folder / "faces.csv", index=False)
    np.save(folder / "templates.npy", faces().drop(columns="subject").to_numpy())
    (folder / "mine.py").write_text(SCHEMES)
    (folder / "quick.yaml").write_text(yaml.safe_dump(QUICK))


def quick_speech(checkpoint):
    attacks = ["simple-inverses", "restorer", "restore-own-key", "ignorant-lowpass", "server"]
    return {
        "recogniser": str(checkpoint),
        "attacks": dict.fromkeys([*attacks, "key-recovery", "known-plaintext"]),
        "verifier": {"layers": [1], "enrolment_count": 2},
        "semi_informed": None,
        "shared_key": [],
        "equivalence_utterances": 0,
    }
