import pytest

import affectbench
from tests.support.lab import KINDS, Lab


def test_a_training_loop_of_ones_own_needs_nothing_else(tmp_path):
    lab = Lab(tmp_path)
    merged = (
        KINDS.replace('"a", "b", "c"', '"first", "b"')
        + 'synonyms = { a = "first" }\nother_labels = "leave-out"\n'
    )
    (lab.workspace.path / "tasks" / "merged.toml").write_text(merged + 'protocol = "speaker-folds"')
    clips = affectbench.clips("merged")
    assert list(clips) == ["id", "audio", "speaker", "split", "fold", "kind"]
    assert clips["kind"].tolist() == ["first", "b"] * 40
    assert clips["fold"].nunique() == 5 and clips.groupby("speaker")["fold"].nunique().max() == 1
    assert affectbench.score("merged", clips[["id", "kind"]]).score == 1

    values = affectbench.clips("values")
    assert values[["id", "split", "x", "y"]].equals(lab.corpus.clips[["id", "split", "x", "y"]])
    assert values["fold"].isna().all() and len(affectbench.clips("values", split="dev")) == 24
    with pytest.raises(affectbench.Forbidden):
        affectbench.clips("values", workspace=lab.workspace.as_visitor())


def test_a_split_without_labels_and_another_corpus_to_learn_from(tmp_path):
    lab = Lab(tmp_path)
    affectbench.import_corpus("hume-vb", affectbench.write_miniature("hume-vb", tmp_path / "hume"))
    unlabelled = affectbench.clips("avb-type").groupby("split")["Voc_Type"].count() == 0
    assert unlabelled.to_dict() == {"train": False, "val": False, "test": True}

    across = 'corpus = "made-up"\ntargets = ["x"]\nrange = [1, 7]\nmetrics = ["ccc"]\naliases = { Arousal = "x" }\n'
    (lab.workspace.path / "tasks" / "across.toml").write_text(
        across + 'protocol = "cross-corpus"\ntrain_on = ["avb-two"]'
    )
    lent, clips = affectbench.clips("avb-two", split="train"), affectbench.clips("across")
    assert clips["split"].tolist() == ["train"] * len(lent) + ["all"] * 120
    assert clips["x"][: len(lent)].tolist() == pytest.approx((1 + 6 * lent["Arousal"]).tolist())
