"""What CUDA needs, as far as a CPU can show it."""

import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
import tiny
import torch
from torch import nn
from torch._subclasses import FakeTensorMode
from torch.nn.modules.module import register_module_forward_hook

from leakbench import hardware
from leakbench.corpora.sources import read_corpus
from leakbench.speech.keys import generate_key
from leakbench.speech.models.backends import Xvector
from leakbench.speech.models.checkpoints import load_model
from leakbench.speech.models.encryption import encrypt_model, load_encrypted, save_model
from leakbench.speech.models.inference import Runner
from leakbench.speech.models.store import redescribed
from leakbench.speech.service import Service
from leakbench.speech.training import fine_tuning
from leakbench.speech.training.xvector import Frames, XvectorRecipe, train_xvector

STRICT, LAX = ("ieee", "ieee", True), ("tf32", "tf32", False)


def settings():
    cudnn = torch.backends.cudnn
    return torch.backends.cuda.matmul.fp32_precision, cudnn.conv.fp32_precision, cudnn.deterministic


@pytest.fixture
def lax():
    """A user who wants TF32. Convolutions have it by default."""
    matmul = torch.backends.cuda.matmul
    before, matmul.fp32_precision = matmul.fp32_precision, "tf32"
    yield
    matmul.fp32_precision = before


@pytest.fixture(scope="module")
def examples():
    utterances = read_corpus(tiny.DEMO_CORPUS / "train").utterances[:2]
    audio = [utterance.read()[:8000] for utterance in utterances]
    return SimpleNamespace(
        utterances=utterances,
        seed=0,
        index=lambda position: position % 2,
        pair=lambda index, draw=0: (utterances[index], audio[index], audio[index]),
    )


def train_verifier(checkpoint, examples, path, precision="float32", batch=2):
    plain = load_model(checkpoint)
    options = {"layer": 2, "channels": [8, 8], "kernels": [3, 1], "size": 8}
    weights = Xvector(plain.config, **options).state_dict(prefix="backends.xvector.")
    network = redescribed(plain, weights, backends={"xvector": options})
    frames = Frames(Runner(plain, precision), examples, 2)
    train_xvector(network, frames, examples, XvectorRecipe(1, batch, 0.5, 1e-3, 1e-4), 1, path)


def tune(checkpoint, examples, path):
    teacher, recipe = Runner(load_model(checkpoint), "float32"), (1, 1, 1, 1, 1e-3, 1e-3, 0)
    fine_tuning.fine_tune(
        load_model(checkpoint), teacher, examples, examples, fine_tuning.Recipe(*recipe), 1, path
    )


def transcribe(checkpoint, examples, path):
    Service(checkpoint, "float32").transcribe(examples.pair(0)[1])


def encrypt_module(checkpoint, examples, path):
    encrypt_model(tiny.random_model(), generate_key(3))


@pytest.mark.parametrize("work", [transcribe, encrypt_module, tune, train_verifier])
def test_no_layer_runs_in_tf32_and_the_users_settings_come_back(
    work, lax, checkpoint, examples, tmp_path
):
    seen = set()

    def note(module, inputs, output):
        if type(module) is nn.Linear:
            seen.add(settings())
            if output.requires_grad:
                output.register_hook(lambda _: seen.add(settings()))

    with register_module_forward_hook(note):
        work(checkpoint, examples, tmp_path / "checkpoint")
    assert seen == {STRICT} and settings() == LAX


def test_settings_stay_strict_until_the_last_thread_leaves(lax):
    entered, leave = threading.Event(), threading.Event()

    @hardware.strict_cuda
    def work():
        entered.set()
        leave.wait()

    with hardware.strict_cuda:
        (thread := threading.Thread(target=work)).start()
        entered.wait()
    meanwhile = settings()
    leave.set()
    thread.join()
    assert (meanwhile, settings()) == (STRICT, LAX)


def test_float32_imports_no_compiler_and_speechbrain_leaves_torch_as_it_was(checkpoint):
    program = f"""
import sys, numpy, torch, leakbench
from leakbench.speech.models.backends import Xvector
service = leakbench.Service({str(checkpoint)!r}, "float32")
service.transcribe(numpy.ones(800))
compiles = "numba" in sys.modules
Xvector(service.network.config, 1, [8], [3], 8)
print(compiles, torch.backends.cuda.matmul.allow_tf32, torch.backends.cudnn.allow_tf32)
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "False", "True"]  # the last two are torch's defaults


@pytest.mark.filterwarnings("ignore:.*meta parameter")
def test_an_encrypted_module_is_loaded_onto_the_device_of_its_architecture(tmp_path):
    def build():
        return nn.Sequential(nn.Conv1d(1, 4, 10, 5), nn.Conv1d(4, 4, 3))

    save_model(encrypt_model(build(), generate_key(3)), tmp_path / "module")
    loaded = load_encrypted(build().to("meta"), tmp_path / "module")
    assert {weight.device.type for weight in loaded.parameters()} == {"meta"}


def test_ctc_is_computed_on_the_cpu(monkeypatch):
    monkeypatch.setattr(fine_tuning, "ctc_loss", lambda scores, *_, **__: scores.device.type)
    head = nn.Identity()
    head.blank, head.decode, head.spell = 0, lambda _: "", lambda _: torch.ones(1)
    losses = fine_tuning._Losses(SimpleNamespace(head=head), None, 0)
    with FakeTensorMode():
        device, _ = losses.ctc([torch.empty(5, 3, device="meta")], SimpleNamespace(text="A"))
    assert device == "cpu"


def test_a_batch_of_clips_shares_one_copy_of_the_weights(checkpoint, examples, tmp_path):
    def copies(batch):
        kept = {}

        def keep(tensor):
            if tensor.dtype == torch.bfloat16 and tensor.shape == (32, 32):
                kept[tensor.data_ptr()] = tensor
            return tensor

        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            train_verifier(checkpoint, examples, tmp_path / "checkpoint", "bfloat16", batch)
        return len(kept)

    assert copies(2) == copies(6) > 0


def test_a_model_that_is_never_quantised_gets_bfloat16_for_int8():
    assert hardware.choose_hardware("int8", quantises=False).precision == "bfloat16"
