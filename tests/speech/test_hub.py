import shutil

import pytest
import tiny
from huggingface_hub import hf_hub_download

from leakbench.errors import InputError
from leakbench.speech.models import sources
from leakbench.speech.models.checkpoints import load_model

NAME = "maker/recogniser"


def cache_some(*files):
    for file in files:
        hf_hub_download(NAME, file)


def test_a_cache_that_another_program_partly_filled_is_completed(hub, checkpoint):
    hub.publish(NAME, checkpoint)
    cache_some("config.json", "model.safetensors")
    assert "A" in load_model(NAME).head.vocabulary


def test_a_partial_cache_does_not_hide_how_the_model_wants_its_audio(hub, tmp_path):
    hub.publish(NAME, tiny.save_checkpoint(tmp_path / "model", normalise=False))
    cache_some("config.json")
    assert not sources.geometry(sources.manifests_folder(NAME)).normalise


def test_a_cut_download_is_finished_by_the_next_run(hub, checkpoint):
    hub.publish(NAME, checkpoint)
    cache_some("config.json", "model.safetensors")
    hub.refused = {"vocab.json"}
    with pytest.raises(InputError, match="could not be downloaded"):
        load_model(NAME)
    hub.refused, hub.requests = set(), []
    assert load_model(NAME).head
    assert {path.rpartition("/")[2] for path in hub.requests} <= {"vocab.json"}


def test_a_whole_cache_costs_no_request_and_prints_nothing(hub, checkpoint, capfd):
    commit = hub.publish(NAME, checkpoint)
    load_model(NAME)
    hub.requests.clear()
    capfd.readouterr()
    assert load_model(NAME).head and load_model(NAME, commit).head
    assert sources.manifests_folder(NAME).name == commit
    assert not hub.requests and capfd.readouterr() == ("", "")


def test_a_whole_cache_that_another_program_filled_works_offline(hub, checkpoint):
    hub.publish(NAME, checkpoint)
    cache_some(*(file.name for file in checkpoint.iterdir()))
    hub.go_offline()
    assert load_model(NAME).head


def test_only_one_copy_of_the_weights_is_fetched(hub, checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "model")
    (folder / "pytorch_model.bin").write_bytes(b"the same weights")
    hub.publish(NAME, folder)
    assert not (sources.model_folder(NAME) / "pytorch_model.bin").exists()
    (folder / "model.safetensors").unlink()
    hub.publish("maker/older", folder)
    assert (sources.model_folder("maker/older") / "pytorch_model.bin").exists()


def test_branches_and_tags_resolve_to_commits_also_offline(hub, checkpoint, tmp_path):
    first = hub.publish(NAME, checkpoint, "v1")
    hub.publish(NAME, checkpoint)
    assert sources.resolve_revision(NAME, "main") == first
    second = hub.publish(NAME, tiny.save_checkpoint(tmp_path / "newer", normalise=False))
    for _ in ("online", "offline"):
        commits = [sources.resolve_revision(NAME, revision) for revision in (None, "main", "v1")]
        assert commits == [second, second, first] and type(commits[0]) is str
        hub.go_offline()


def test_a_commit_needs_neither_the_hub_nor_its_cache(hub):
    assert sources.resolve_revision(NAME, "ab" * 20) == "ab" * 20 and not hub.requests


@pytest.mark.parametrize(
    "name, revision, cause",
    [(NAME, "v9", "no revision 'v9'"), ("maker/other", None, "Check the name")],
)
def test_an_unknown_name_or_revision_is_named(hub, checkpoint, name, revision, cause):
    hub.publish(NAME, checkpoint)
    for function in (sources.resolve_revision, sources.model_folder):
        with pytest.raises(InputError, match=cause):
            function(name, revision)
