import json
import shutil

import numpy as np
import sklearn

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.store.origin import Origin
from tests.support.corpora_and_plugins import write_plugin
from tests.support.lab import Lab
from tests.support.page_reading import read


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


def test_visitors_see_no_folder_in_a_name_and_the_local_user_keeps_it(tmp_path):
    lab, folder = Lab(tmp_path), tmp_path / "private"
    folder.mkdir()
    shutil.copy(lab.file, folder)
    lab.write_features(seed=1)
    (folder / "heads.py").write_text("from sklearn.naive_bayes import GaussianNB\n")
    systems = [
        (lab.features, "ridge"),
        (f"precomputed,path={folder / 'features.npz'}", "ridge"),
        (lab.features, f"{folder / 'heads.py'}:GaussianNB"),
    ]
    scores = {"/".join(system): affectbench.run("kinds", *system)[0].score for system in systems}
    scores["all"] = affectbench.combine("kinds", *scores, name="all")[0].score
    assert {row.label: row.score for row in affectbench.board("kinds").rows} == scores

    visitor = open_workspace().as_visitor()
    board = affectbench.board("kinds", workspace=visitor)
    names = [row.label for row in board.rows]
    assert sorted(name.partition("#")[0] for name in set(names)) == [
        "all",
        "precomputed,path=features.npz/heads.py:GaussianNB",
        *["precomputed,path=features.npz/ridge"] * 2,
    ]
    entries = [affectbench.entry("kinds", name, workspace=visitor) for name in names]
    assert [entry.score.score for entry in entries] == [row.score for row in board.rows]
    results = [
        board,
        *entries,
        affectbench.compare("kinds", *names[:2], workspace=visitor),
        affectbench.breakdown("kinds", workspace=visitor),
    ]
    pages = [read(visitor, "entry", "kinds", entry=name).text for name in names]
    assert tmp_path.name not in affectbench.render(results, "json") + "".join(pages)
    assert sum(f"numpy {np.__version__}" in page for page in pages) == len(systems)
    for name, score in scores.items():  # A link that was made with the whole name still leads to its entry.
        assert affectbench.entry("kinds", name, workspace=visitor).score.score == score


def test_visitors_see_no_folder_of_any_option():
    command = r"affectbench run t --head '/a b/h.py:x,units=8/4' --noises /data/noise/ --rooms 'C:\me\rooms'"
    public = Origin(command=command, notes={"teacher": "hf,model=../mine/tuned/fusion"}).for_visitors()
    assert public.command == "affectbench run t --head h.py:x,units=8/4 --noises noise/ --rooms rooms"
    assert "mine" not in public.notes["teacher"]


def test_a_folder_of_the_first_release_is_deterministic_if_its_head_is_linear():
    heads = ("linear", "linear,C=2", "mlp", "linear.py:head")
    assert [Origin.of({"head": head}, "it").deterministic for head in heads] == [True, True, False, False]
