import shutil

import huggingface_hub
import pytest
import transformers

from affectbench.base.errors import Refused
from affectbench.features.encoders.checkpoint import find_checkpoint
from benchmark.fixtures.tiny_models import edit_json, edit_weights, tiny_model


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(tiny_model("hubert"), tmp_path / "model")


def test_the_digest_follows_the_content_and_not_the_place(folder):
    digests = [find_checkpoint(str(folder)).digest]
    assert digests == [find_checkpoint(str(tiny_model("hubert"))).digest]
    edit_weights(folder, lambda weights: weights["encoder.layer_norm.bias"].add_(1e-3))
    digests.append(find_checkpoint(str(folder)).digest)
    edit_json(folder / "preprocessor_config.json", do_normalize=False)
    digests.append(find_checkpoint(str(folder)).digest)
    assert len(set(digests)) == 3


def test_a_sharded_model_needs_every_shard(folder, tmp_path):
    transformers.AutoModel.from_pretrained(folder).save_pretrained(tmp_path / "shards", max_shard_size="50KB")
    find_checkpoint(str(tmp_path / "shards"))
    next((tmp_path / "shards").glob("model-00002-*")).unlink()
    with pytest.raises(Refused, match="not a whole transformers model"):
        find_checkpoint(str(tmp_path / "shards"))


@pytest.mark.parametrize("content", ["{", "[1]", "3"])
def test_a_damaged_configuration_is_refused(folder, content):
    (folder / "config.json").write_text(content)
    with pytest.raises(Refused, match="not a JSON object"):
        find_checkpoint(str(folder)).read("config.json")


@pytest.mark.parametrize("model", ["", "./no/such/folder", "two words"])
def test_what_is_neither_a_folder_nor_an_id_is_refused(model):
    with pytest.raises(Refused, match="neither a folder nor a model id"):
        find_checkpoint(model)


def closed(*arguments, **keywords):
    raise OSError("401 Client Error.\n\nCannot access gated repo.\nPlease log in.")


def test_the_refusal_of_a_gated_model_says_to_log_in(monkeypatch):
    monkeypatch.setattr(huggingface_hub, "list_repo_files", closed)
    with pytest.raises(Refused, match="could not be downloaded") as refusal:
        find_checkpoint("nobody/nothing")
    assert refusal.value.problems == ("401 Client Error.", "Cannot access gated repo.", "Please log in.")


def test_a_partly_downloaded_model_is_completed_once(hub_model, tmp_path, monkeypatch):
    model = hub_model("openai/whisper-tiny")
    whole = find_checkpoint(model)
    # What a script leaves that loads only the model and its feature extractor.
    repository = tmp_path / "hub" / whole.folder.parents[1].name
    shutil.copytree(whole.folder.parents[1] / "refs", repository / "refs")
    (part := repository / "snapshots" / whole.folder.name).mkdir(parents=True)
    for name in ("config.json", "model.safetensors", "preprocessor_config.json"):
        shutil.copy(whole.folder / name, part)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(repository.parent))
    with monkeypatch.context() as offline:
        offline.setattr(huggingface_hub, "list_repo_files", closed)
        assert find_checkpoint(model).folder == part
    completed = find_checkpoint(model)
    assert (completed.folder, completed.digest) == (part, whole.digest)
    assert (part / "tokenizer.json").is_file()
    monkeypatch.setattr(huggingface_hub, "list_repo_files", lambda *_, **__: pytest.fail("It asked again."))
    assert find_checkpoint(model) == completed
