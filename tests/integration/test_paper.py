"""`paper`, from download to report, through Slurm.

Its models are random and tiny, under their real names on a hub of our own, and its corpora are
miniatures. It leaves out the template half, all N but one, the further seeds and the attacks that
train nothing. Each training takes two steps.
"""

import json
import sys

import pandas as pd
import tiny
import torch
import yaml
from integration.lab import PATIENCE, ROOT, wait_for
from integration.sandbox import SUBMIT, slurm, submitted
from study.test_speech_study import miniature_trees
from tiny_speechbrain import save_speechbrain_checkpoint

SERVE = """
import pathlib, sys
sys.path.append(sys.argv[1])
from tiny_hub import Hub
hub = Hub()
for folder in pathlib.Path(sys.argv[2]).glob("*/*"):
    hub.publish(f"{folder.parent.name}/{folder.name}", folder)
print(hub.server_port, flush=True)
hub.serve_forever()
"""
SMALLER = {
    "verifier": {"xvector": {"layer": 2, "channels": [8] * 5, "size": 8, "steps": 2, "batch": 4}},
    "semi_informed": {"steps": 2, "batch": 2, "seeds": 1, "never_repeating": False},
    "attacks": dict.fromkeys(["ignorant", "ignorant-lowpass", *tiny.COMPUTING]),
    "validation": {"checks": 1},
    "equivalence_utterances": 0,
    "n_keys": [3],
    "shards": 1,
    "sweep": None,
}


def save_as_published(hub):
    recogniser = save_speechbrain_checkpoint(hub / "speechbrain/asr-wav2vec2-librispeech")
    model = tiny.random_model(task="ForPreTraining")
    base = tiny.save_checkpoint(hub / "facebook/wav2vec2-base", model)
    (base / "model.safetensors").unlink()
    torch.save(model.state_dict(), base / "pytorch_model.bin")
    large, text = "facebook/wav2vec2-large-960h-lv60-self", recogniser / "hyperparams.yaml"
    source = recogniser / "large"
    source.rename(hub / large)
    text.write_text(
        text.read_text()
        .replace("integrations.huggingface", "lobes.models.huggingface_transformers")
        .replace(f"source: {source}", f"source: {large}")
        .replace(f"save_path: {source}", "save_path: model_checkpoints")
    )


def test_paper_runs_from_download_to_report_through_slurm(checkout, tmp_path):
    miniature_trees(tmp_path / "corpora")
    save_as_published(tmp_path / "hub")
    lab = checkout.clone(tmp_path / "lab")
    smaller = {"extends": "paper", "paper_scale": True, "positive_control": False}
    (lab.path / "small.yaml").write_text(
        yaml.safe_dump(smaller | {"speech": SMALLER, "templates": None})
    )
    serve, log = (sys.executable, "-c", SERVE, ROOT / "tests", tmp_path / "hub"), tmp_path / "log"
    with slurm(lab) as lab, lab.started(*serve, log=tmp_path / "port") as hub:
        port = wait_for((tmp_path / "port").read_text, hub).strip()
        lab.variables |= {
            "LEAKBENCH_DATA": str(tmp_path / "corpora"),
            "HF_ENDPOINT": f"http://127.0.0.1:{port}",
            "HF_HOME": str(tmp_path / "cache"),
            "HF_HUB_CACHE": str(tmp_path / "cache/hub"),
            "HF_HUB_OFFLINE": "0",
        }
        with lab.started(*SUBMIT, "--config=small.yaml", "--retries=0", log=log) as run:
            assert run.wait(3 * PATIENCE) == 0
        jobs = submitted(lab)
    assert "GPU-hours" in log.read_text().partition("submitted")[0]
    assert {job.state for job in jobs} == {"COMPLETED"}
    rules = {job.rule for job in jobs}
    assert rules >= {"keygen", "encrypt", "train_attacker", "train_verifier", "recognise", "report"}
    assert not rules & {"download", "download_model"}, "compute nodes may have no internet"
    assert not (lab.path / "model_checkpoints").exists()

    results = pd.read_csv(lab.path / "reports/small/results.csv")
    attacked = results.query("attack == 'semi-informed' and metric in ('wer', 'eer')")
    measured = set(zip(attacked.dataset, attacked.metric, strict=True))
    assert measured == {("test-clean", "wer"), ("voxceleb-test", "eer")}
    revisions = json.loads((lab.path / "reports/small/provenance.json").read_bytes())["models"]
    assert [len(commit) for commit in revisions.values()] == [40, 40]
