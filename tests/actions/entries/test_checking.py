import json

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume
from tests.support.oracles import slow_score
from tests.support.studies import CLASSES, guesses, open_study, study_clips

CLIPS = study_clips()
HUME = hume_labels(scale=0.01)
TWO = predictions_for(HUME, "Val", ["Valence", "Arousal"])


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


@pytest.fixture
def hume(tmp_path):
    affectbench.import_corpus("hume-vb", write_hume(tmp_path / "hume", HUME))
    return tmp_path / "hume" / "labels"


@pytest.mark.parametrize("spelling", ["[{:05}]", "[{}]", "{:05}", "{}", "{:05}.wav"])
def test_rows_match_by_any_spelling_of_the_id_and_columns_by_name(hume, spelling):
    table = TWO.assign(File_ID=[spelling.format(int(i[1:-1])) for i in TWO["File_ID"]], Split="Val")
    result = affectbench.score("avb-two", table.iloc[:, ::-1].rename(columns=str.upper))
    assert result.score == pytest.approx(slow_score("ccc", HUME[HUME["Split"] == "Val"], TWO), abs=1e-12)


def test_the_misspelt_official_culture_column_is_accepted(hume):
    table = predictions_for(HUME, "Val", LABEL_FILES["culture_info"])
    misspelt = table.rename(columns={"South Africa_Sadness": "SouthAfrica_Sadness"})
    assert affectbench.score("avb-culture", misspelt) == affectbench.score("avb-culture", table)


def test_check_needs_ids_and_no_labels(hume):
    assert affectbench.check("avb-two", TWO, labels=hume / "data_info.csv").split == "val"
    assert affectbench.check("avb-two", TWO, labels=HUME[HUME["Split"] == "Val"][["File_ID"]]).clips == len(
        TWO
    )
    (hume / "data_info.csv").unlink()
    assert affectbench.check("avb-two", TWO, labels=hume).split == "val"
    with pytest.raises(Refused, match="1 clip has no prediction"):
        affectbench.check("avb-two", TWO[1:], labels=hume)


def test_a_partly_labelled_split_can_be_checked_but_not_scored(tmp_path):
    open_study(tmp_path / "workspace", CLIPS.assign(heat=CLIPS["heat"].mask(CLIPS.index == 3)))
    assert affectbench.check("heat", guesses(CLIPS, "heat")).clips == len(CLIPS)
    with pytest.raises(Refused, match="partly labelled"):
        affectbench.score("heat", guesses(CLIPS, "heat"))


def test_a_glob_gives_the_seeds_and_csv_carries_the_signature(study, shell, tmp_path):
    for seed, table in enumerate(guesses(CLIPS, "heat", runs=2)):
        table.to_csv(tmp_path / f"{seed}.csv", index=False)
    result = affectbench.score("heat", tmp_path.glob("*.csv"))
    assert len(result.runs) == 2
    printed = shell("score", "heat", tmp_path / "0.csv", "--format", "csv").stdout
    assert [line.split(",")[-1] for line in printed.splitlines()] == ["Signature", result.signature]


def test_a_label_file_needs_no_workspace_and_leaves_none(shell, tmp_path):
    labels = write_hume(tmp_path, HUME) / "labels" / "two_info.csv"
    TWO.to_csv(tmp_path / "a.csv", index=False)
    result = json.loads(
        shell("score", "avb-two", tmp_path / "a.csv", "--labels", labels, "--format", "json").stdout
    )
    assert result["score"] == result["metrics"]["ccc"] == result["runs"][0]
    assert list(result["targets"]) == ["Valence", "Arousal"]
    assert result["signature"].startswith("avb-two|version:1|split:val|reference:")
    assert not (tmp_path / "workspace").exists()


def test_an_unlabelled_split_can_be_checked_and_not_scored(hume):
    table = predictions_for(HUME, "Test", ["Valence", "Arousal"])
    assert affectbench.check("avb-two", table).split == "test"
    for call in (affectbench.score, lambda *given: affectbench.submit(*given, "a")):
        with pytest.raises(Refused, match="has no labels"):
            call("avb-two", table)


def test_a_file_for_another_task_or_split_is_told_which(hume):
    with pytest.raises(Refused, match="looks like a file for avb-two"):
        affectbench.check("avb-high", TWO)
    with pytest.raises(Refused, match="look like split val"):
        affectbench.check("avb-two", TWO, split="train")


def test_every_kind_of_problem_is_listed_at_once_by_line_and_column(study, shell, tmp_path):
    table = CLIPS[["id", "heat", "glow"]].astype(str)
    table.loc[0, "heat"], table.loc[1, "glow"], table.loc[2, "heat"], table.loc[3, "glow"] = (
        "n/a",
        "",
        "inf",
        "NaN",
    )
    table.loc[4, "id"], table.loc[6, "id"] = "stranger", "c0005"
    table.to_csv(tmp_path / "bad.csv", index=False)
    assert shell("submit", "heat", tmp_path / "bad.csv", "--name", "a", status=1).stderr.splitlines() == [
        f"error: {tmp_path}/bad.csv is not a valid heat submission (split test)",
        "  line 3, column glow: the value is empty",
        '  line 2, column heat: "n/a" is not a number',
        '  line 5, column glow: "NaN" is not a number',
        '  line 4, column heat: "inf" is infinite or too large to score',
        '  line 6: "stranger" is not a clip of this split',
        "  line 8: clip c0005 is repeated from line 7",
        "  2 clips have no prediction: c0004, c0006",
        "Nothing was stored.",
    ]
    assert affectbench.list_entries().empty


def test_each_bad_seed_is_named(study, tmp_path):
    for i, table in enumerate(guesses(CLIPS, "heat", runs=3)):
        table.iloc[i:].to_csv(tmp_path / f"{i}.csv", index=False)
    with pytest.raises(Refused, match=r"(?s)2 of the 3 files.*1\.csv.*2\.csv"):
        affectbench.check("heat", tmp_path)
    (tmp_path / "0.csv").write_text("")
    with pytest.raises(Refused, match=r"(?s)3 of the 3 files.*0\.csv is empty.*2\.csv"):
        affectbench.check("heat", tmp_path, split="test")


def chances(table):
    return pd.DataFrame(
        {"id": table["id"], **{name: 0.1 + 0.6 * (table["mood"] == name) for name in CLASSES[::-1]}}
    )


def test_probabilities_and_any_spelling_of_a_class_give_one_result(study):
    (table,) = guesses(CLIPS, "mood")
    expected = affectbench.score("mood", table)
    assert expected.metrics == pytest.approx({m: slow_score(m, CLIPS, table) for m in ("uar", "wa")})
    assert affectbench.score("mood", chances(table)) == expected
    assert affectbench.score("mood", chances(table).assign(label=table["mood"].str.upper() + " ")) == expected


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda t: t.assign(mood=t["mood"].replace("glad", "gladd")),
            '"gladd" is not a class. Did you mean "glad"',
        ),
        (lambda t: t.assign(mood=np.arange(len(t)) % 4), "class numbers"),
        (lambda t: t.assign(prediction="calm"), "more than one column"),
        (lambda t: chances(t).assign(mood="calm"), "disagree"),
        (lambda t: chances(t).drop(columns="glad"), "no probability column for glad"),
        (lambda t: chances(t).assign(**dict.fromkeys(CLASSES, 0)), "every probability is 0"),
        (
            lambda t: chances(t).assign(**{name: [-999, *chances(t)[name][1:]] for name in CLASSES}),
            "line 1: every probability is -999",
        ),
        (lambda t: t.drop(columns="id"), "no id column"),
        (lambda t: t.iloc[:0], "have no prediction|no rows"),
    ],
)
def test_an_ambiguous_or_broken_class_file_is_refused_with_its_cause(study, spoil, message):
    with pytest.raises(Refused, match=message):
        affectbench.score("mood", spoil(guesses(CLIPS, "mood")[0]))


def test_another_scale_is_scored_as_it_is_with_a_warning(study):
    (table,) = guesses(CLIPS, "heat", error=0.2)
    assert affectbench.score("heat", table).warnings == ()
    table[["heat", "glow"]] = ((table[["heat", "glow"]] - 1) / 6).clip(0, 1)
    result = affectbench.score("heat", table)
    assert "another scale" in result.warnings[0]
    assert result.score == pytest.approx(slow_score("ccc", CLIPS, table))


def test_the_signature_follows_the_labels_and_the_speakers_but_not_the_row_order(study):
    def signature(clips):
        return affectbench.score("heat", guesses(CLIPS, "heat"), labels=clips.drop(columns="audio")).signature

    assert (
        signature(CLIPS)
        == signature(CLIPS.iloc[::-1])
        == affectbench.score("heat", guesses(CLIPS, "heat")).signature
    )
    assert (
        len({signature(c) for c in (CLIPS, CLIPS.assign(heat=CLIPS["glow"]), CLIPS.assign(speaker="s"))}) == 3
    )


@pytest.mark.parametrize(
    ("task", "truth", "guess"),
    [
        ("mood", "label", "y_pred"),
        ("mood", "label", "predicted_label"),
        ("mood", "mood", "Mood pred"),
        ("heat", "heat", "heat_pred"),
        ("heat", "heat", "heat.1"),
    ],
)
def test_the_truth_beside_the_predictions_is_never_scored_in_their_place(study, task, truth, guess):
    table = guesses(CLIPS, task)[0].sort_index()
    expected, renamed = affectbench.score(task, table).score, table.rename(columns={task: guess})
    assert affectbench.score(task, renamed.assign(y_true=CLIPS[task])).score == expected
    with pytest.raises(Refused, match=f"more than one column for {task}"):
        affectbench.score(task, renamed.assign(**{truth: CLIPS[task]}))


def test_the_labels_given_as_predictions_are_pointed_out(study):
    assert "holds the labels themselves" in affectbench.score("heat", CLIPS).warnings[0]
    assert affectbench.score("heat", guesses(CLIPS, "heat", error=0.2)).warnings == ()


def test_a_wrong_class_is_not_blamed_on_other_corpora_that_have_it(study):
    with pytest.raises(Refused, match='"happy" is not a class') as refusal:
        affectbench.score("mood", CLIPS[["id"]].assign(label="happy"))
    assert "looks like a file" not in str(refusal.value)
