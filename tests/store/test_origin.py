import json

import numpy as np
import sklearn

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.store.origin import Origin
from tests.support.corpora_and_plugins import write_plugin


def test_an_entry_records_what_made_it_and_keeps_the_code_from_visitors(tmp_path, shell):
    folder = affectbench.write_miniature("hi-kia", tmp_path / "hi-kia")
    affectbench.import_corpus("hi-kia", folder)
    body = (
        "thread_safe = True\ndef extract(self, x):\n    import filelock, helper\n    return x[: helper.SIZE]"
    )
    features = write_plugin(tmp_path / "my code" / "mine.py", body)
    (tmp_path / "my code" / "helper.py").write_text("SIZE = 4  # é\n", "utf-8")
    (score,) = affectbench.run("hikia-loso", features, "linear,class_weight=balanced", name="mine")

    origin = affectbench.entry("hikia-loso", "mine").origin
    assert origin.sources == {file.name: file.read_text("utf-8") for file in tmp_path.glob("my code/*.py")}
    used = {"affectbench": affectbench, "numpy": np, "scikit-learn": sklearn}
    assert origin.versions.items() >= {name: module.__version__ for name, module in used.items()}.items()
    assert "filelock" in origin.versions and "torch" not in origin.versions
    shown = shell("entries", "show", "hikia-loso", "mine").stdout
    assert f"numpy {np.__version__}" in shown and "helper.py" in shown

    public = affectbench.entry("hikia-loso", "mine", workspace=open_workspace().as_visitor()).origin
    assert (public.features, public.sources, public.versions) == ("mine.py:Mine", {}, origin.versions)
    assert "my code" not in json.dumps(public.details()) and "--features mine.py:Mine" in public.command

    affectbench.export_entry("hikia-loso", "mine", to=tmp_path / "exported")
    affectbench.import_corpus("hi-kia", folder, workspace=tmp_path / "other")
    affectbench.sync_entries(tmp_path / "exported", workspace=tmp_path / "other")
    synced = affectbench.entry("hikia-loso", "mine", workspace=tmp_path / "other")
    assert synced.origin == origin.model_copy(update={"training_state": ""})
    assert (synced.score.score, synced.marks) == (score.score, ("synthetic",))


def test_visitors_see_no_folder_of_any_option():
    command = r"affectbench run t --head '/a b/h.py:x,units=8/4' --noises /data/noise/ --rooms 'C:\me\rooms'"
    public = Origin(command=command, notes={"teacher": "hf,model=../mine/tuned/fusion"}).for_visitors()
    assert public.command == "affectbench run t --head h.py:x,units=8/4 --noises noise/ --rooms rooms"
    assert "mine" not in public.notes["teacher"]


def test_a_folder_of_the_first_release_is_deterministic_if_its_head_is_linear():
    heads = ("linear", "linear,C=2", "mlp", "linear.py:head")
    assert [Origin.of({"head": head}, "it").deterministic for head in heads] == [True, True, False, False]
