"""No command changes a file that it did not make."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
import tiny

import leakbench as lb
from leakbench.cli.main import main
from leakbench.files import all_or_none
from leakbench.templates.vector_files import write_vectors

MODEL = ["leakbench.json", "weights.safetensors"]
# Each command's line, the files that it reads, and what it writes inside OUT if that is a folder.
COMMANDS = {
    "keygen OUT -n 2": ([], []),
    "encrypt plain/a.wav OUT --key k": (["plain/a.wav"], []),
    "encrypt plain OUT --key k": (["plain/a.wav", "plain/b.wav"], ["a.wav", "b.wav"]),
    "decrypt secret/a.wav OUT --key k": (["secret/a.wav"], []),
    "decrypt secret OUT --key k": (["secret/a.wav", "secret/b.wav"], ["a.wav", "b.wav"]),
    "encrypt-model model OUT --key k": (["model/model.safetensors"], MODEL),
    "recover secret/a.wav OUT --known plain/a.wav": (["secret/a.wav", "plain/a.wav"], []),
    "recover secret/a.wav new.wav --known plain/a.wav --save-key OUT": (["secret/a.wav"], []),
    "recover secret OUT --server served --model model": (
        ["secret/b.wav", "served/weights.safetensors", "model/config.json"],
        ["a.wav", "b.wav"],
    ),
    "protect v.csv OUT --projection p": (["v.csv"], []),
    "protect v.csv new.npy --projection OUT": (["v.csv"], []),
    "protect v.csv new.npy --projection new --secret OUT": (["v.csv"], []),
    "reconstruct t.npy OUT --projection p --attack ridge --background w.npy --truth v.csv": (
        ["t.npy", "w.npy", "v.csv"],
        [],
    ),
}
KEYS = ["k", "p", "p.secret"]


@pytest.fixture(scope="module")
def belongings(tmp_path_factory, checkpoint):
    home, rng = tmp_path_factory.mktemp("belongings"), np.random.default_rng(0)
    shutil.copytree(checkpoint, home / "model")
    for name, file in zip("ab", sorted(tiny.DEMO_CORPUS.glob("test/*.flac")), strict=False):
        lb.write_audio(home / f"plain/{name}.wav", soundfile.read(file)[0][8000:12000])
    np.savetxt(home / "v.csv", rng.normal(size=(5, 16)), delimiter=",")
    np.save(home / "w.npy", rng.normal(size=(30, 16)))
    (home / "notes.txt").write_text("mine")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        for line in (
            "keygen k -n 2 --seed 0",
            "encrypt plain secret --key k",
            "encrypt-model model served --key k",
            "protect v.csv t.npy --projection p",
        ):
            assert main(line.split()) == 0
    return home


@pytest.fixture
def home(belongings, tmp_path, monkeypatch):
    shutil.copytree(belongings, tmp_path / "home")
    monkeypatch.chdir(tmp_path / "home")


def contents():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def plant(kind, original, place):
    place.parent.mkdir(exist_ok=True)
    {"copy": shutil.copy, "symlink": os.symlink, "hard link": os.link}[kind](
        Path(original).resolve(), place
    )


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("line", COMMANDS)
def test_no_command_changes_a_file_that_it_did_not_make(home, run_cli, line, force):
    inputs, inside = COMMANDS[line]
    rng = np.random.default_rng([list(COMMANDS).index(line), force])
    may_force = force and not line.startswith("keygen")
    writes_a_key = line.startswith("keygen") or line.endswith(" OUT")
    suffix = ".csv" if "--projection" in line else ".wav"
    victims = [*KEYS, *inputs, "notes.txt", "served/leakbench.json", "plain/b.wav", "w.npy"]
    for number, victim in enumerate(victims):
        for kind in ("itself", rng.choice(["copy", "symlink", "hard link"])):
            out = place = Path(victim)
            if kind != "itself":
                out = Path(f"out{number}" + ("" if inside else suffix))
                place = out / rng.choice(inside) if inside else out
                plant(kind, victim, place)
            elif inside and rng.random() < 0.5:
                out = out.parent
            before = contents()
            done = run_cli(*line.replace("OUT", str(out)).split(), *["--force"] * may_force)
            after = contents()
            changed = {path for path in before if after.get(path) != before[path]}
            precious = {Path(name) for name in KEYS + inputs}
            if victim in KEYS or (victim in inputs and kind != "copy"):
                precious.add(place)
            named = {out, *(out / name for name in [*inside, "a.wav"])}
            allowed = named - precious if may_force and not writes_a_key else set()
            assert changed <= allowed, (victim, kind, done.err)
            assert done.code == 0 or after == before, (victim, kind, done.err)
            for path in after.keys() - before.keys():
                if path.is_file():
                    path.unlink()
            for path in changed:
                path.write_bytes(before[path])


@pytest.mark.parametrize("line", [line for line in COMMANDS if " OUT --" in line])
def test_an_output_is_replaced_only_by_force(home, run_cli, line):
    inside = COMMANDS[line][1]
    out = Path("out" if inside else "out.csv" if "--projection" in line else "out.wav")
    files = [out / name for name in inside] or [out]
    for file in files:
        plant("copy", "notes.txt", file)
    command = line.replace("OUT", str(out)).split()
    refused = run_cli(*command)
    assert refused.code == 1
    assert all(word in refused.err for word in ["--force", *map(str, files)])
    assert run_cli(*command, "--force").code == 0
    assert all(file.read_bytes() != b"mine" for file in files)


def test_outputs_are_checked_before_any_work(home, run_cli):
    assert "--force" in run_cli("recover", "plain", "secret", "--pool").err
    assert "--force" in run_cli("encrypt-model", "absent/model/", "served", "--key", "k").err


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("protect v.csv q.npy --projection q.npy", "two outputs"),
        ("protect v.csv q.npy --projection q --secret q", "two outputs"),
        ("recover secret out --pool --save-key out", "two outputs"),
        ("recover secret/a.wav out.wav --save-key notes.txt/k", "not a folder"),
        ("encrypt-model model plain --key k --force", "holds a.wav"),
        ("encrypt plain/a.wav new/../k --key k --force", "is a key"),
        ("encrypt plain/a.wav pipe --key k --force", "a device or a pipe"),
    ],
)
def test_outputs_that_cannot_be_written_are_refused(home, run_cli, line, cause):
    os.mkfifo("pipe")
    before = contents()
    assert cause in run_cli(*line.split()).err
    assert contents() == before


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(lb.InputError, match="exists"), all_or_none([tmp_path / "a"]) as [scratch]:
        scratch.write_text("ours")
        (tmp_path / "a").write_text("theirs")
    assert (tmp_path / "a").read_text() == "theirs"


@pytest.mark.parametrize("victim", KEYS)
def test_python_functions_never_replace_a_key(home, victim):
    key, place = lb.load_key("k"), shutil.copy(victim, "innocent.npy")
    before = contents()
    for save in (
        lambda: lb.write_audio(place, np.zeros(500)),
        lambda: lb.encrypt_file("plain/a.wav", place, key),
        lambda: lb.decrypt_file("secret/a.wav", place, key),
        lambda: lb.save_ciphertext(lb.encrypt(np.zeros(500), key), key, place),
        lambda: lb.save_key(key, place),
        lambda: lb.STCA().fit(np.eye(8)).save(place),
        lambda: write_vectors(place, np.eye(8)),
        lambda: lb.encrypt_file("plain/a.wav", "plain/a.wav", key),
        lambda: lb.decrypt_file("secret/a.wav", "secret/a.wav", key),
    ):
        with pytest.raises(lb.InputError, match="never overwritten"):
            save()
    assert contents() == before
