import io
from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, confusion_matrix

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.leaderboard.views.pages import VIEWS
from affectbench.tables import Upload
from benchmark.fixtures.entries import add_entry, guesses, reference
from benchmark.fixtures.label_files import hume_labels, write_hume
from tests.support.chart_reading import compiled
from tests.support.filled_workspace import HOSTILE, WORSE, add_corpus
from tests.support.page_reading import read


@pytest.mark.parametrize("task", ["hikia-loso", "avb-culture", "avb", "emogator"])
@pytest.mark.parametrize("visitor", [False, True])
def test_every_page_is_well_formed_and_has_valid_charts(filled, task, visitor):
    for name in VIEWS:
        page = read(filled.as_visitor() if visitor else filled, name, task, entry=HOSTILE)
        assert not page.tree.findall(".//img") + page.tree.findall(".//b")
        assert all(link.get("href").startswith("?") for link in page.tree.iter("a"))
        assert not visitor or str(filled.path) not in page.text
        for chart in page.charts:
            compiled(chart)


@given(st.sampled_from(list(VIEWS)), st.data())
def test_no_address_breaks_a_page(filled, name, data):
    keys = [
        "task",
        "split",
        "metric",
        "condition",
        "part",
        "entry",
        "a",
        "b",
        "rows",
        "only",
        "search",
        "by",
        "score",
        "target",
        "new",
    ]
    words = st.sampled_from(["best", "all", "val", "snr0", "wa", "avb", "private", "../x", "\0"]) | st.text(
        max_size=8
    )
    settings = {"task": "hikia-loso"} | data.draw(st.dictionaries(st.sampled_from(keys), words, max_size=2))
    assert "<footer" in read(filled.as_visitor(), name, **settings).blocks[-1]


def test_a_wrong_address_says_what_was_meant(filled):
    assert 'Did you mean "hikia-loso"?' in read(filled, "board", "hikia-losso").text
    assert 'Did you mean "board"?' in read(filled, "bord").text


def test_an_empty_workspace_says_what_to_do_and_stays_empty(tmp_path):
    workspace = open_workspace(tmp_path / "new")
    assert "data fetch emodb" in read(workspace, "overview").text
    assert "data import hume-vb" in read(workspace, "board", "avb").text
    assert "data fetch" not in read(workspace.as_visitor(), "overview").text
    assert not workspace.path.exists()


def test_the_lead_is_real_only_when_nobody_is_tied(tmp_path):
    workspace = add_corpus(tmp_path, "hi-kia")
    add_entry(workspace, "hikia-loso", "first", 0.1)
    assert "only entry" in read(workspace, "overview").text
    add_entry(workspace, "hikia-loso", "far", 0.9)
    assert (
        "first leads with UAR" in (text := read(workspace, "overview").text) and "The lead is real." in text
    )
    add_entry(workspace, "hikia-loso", "twin", 0.1)
    text = read(workspace, "overview").text
    assert (
        "first shares the lead" in text
        and "Tied for first with it: twin" in text
        and "lead is real." not in text
    )


def test_a_lead_without_speaker_ids_is_not_called_real(tmp_path):
    workspace = open_workspace(tmp_path / "workspace")
    affectbench.import_corpus(
        "hume-vb", write_hume(tmp_path, hume_labels(0.01), ["two_info"]), workspace=workspace
    )
    add_entry(workspace, "avb-two", "first", 0.1)
    add_entry(workspace, "avb-two", "far", 0.9)
    text = read(workspace, "overview").text
    assert "the test is optimistic" in text and "The lead is real" not in text


def test_the_table_and_charts_show_the_library_s_board(filled):
    page, board = (
        read(filled, "board", "hikia-loso", metric="wa"),
        affectbench.board("hikia-loso", metric="wa", workspace=filled),
    )
    assert [float(row[2]) for row in page.rows] == [round(row.score, 4) for row in board.rows]
    drawn = dict(iter(page.chart("interval").groupby("series")))
    assert len(drawn["One seed"]) == 9
    np.testing.assert_allclose(drawn["Human listeners"]["score"], [board.reported[0].score], atol=1e-5)
    bars = page.chart("interval")[["low", "high"]].dropna()
    np.testing.assert_allclose(bars, [row.interval for row in board.rows], atol=1e-5)
    cells = page.chart("pair").drop_duplicates(["row", "column"])
    assert cells["text"].map({"+": 1, "": 0, "−": -1}).tolist() == board.verdicts.ravel().tolist()


def test_every_mark_is_explained(filled):
    legend = "".join(read(filled, "board", "hikia-loso").tree.find(".//ul[@class='legend']").itertext())
    for words in (
        "generated data",
        "One trained model",
        "flatters",
        "trained on a corpus that is scored here",
    ):
        assert words in legend


def test_search_and_filters_keep_each_row_s_rank(filled):
    assert [row[0] for row in read(filled, "board", "hikia-loso", search="CANARY png").rows] == ["3", "4"]
    only = ["Several runs", "Not contaminated"]
    assert [row[0] for row in read(filled, "board", "hikia-loso", only=only).rows] == ["1", "4"]
    assert "No entry matches" in read(filled, "board", "hikia-loso", search="(.*").text


def test_a_long_board_is_paged_and_opens_at_a_new_entry(tmp_path):
    workspace = add_corpus(tmp_path, "hume-vb")
    for number in range(22):
        add_entry(workspace, "avb-two", f"entry {number}", 0.1 + number / 30, seeds=1)
    first, last = read(workspace, "board", "avb-two"), read(workspace, "board", "avb-two", new="entry 21")
    assert len(first.rows) == first.chart("pair")["row"].nunique() == 20
    assert [row[0] for row in last.rows] == ["21", "22"]
    assert len(read(workspace, "board", "avb-two", rows="All").rows) == 22
    assert len(pd.read_csv(io.StringIO(first.download("CSV")))) == 22


@pytest.mark.parametrize(("label", "format"), [("CSV", "csv"), ("Markdown", "markdown"), ("LaTeX", "latex")])
def test_a_download_is_what_the_command_prints(filled, shell, label, format):
    printed = shell("--workspace", filled.path, "board", "avb", "--format", format).stdout
    assert read(filled, "board", "avb").download(label) == printed


def test_downloaded_predictions_score_as_the_entry_does(filled):
    page = read(filled, "entry", "avb-two", entry="best")
    archive = ZipFile(io.BytesIO(page.download("Predictions")))
    files = [Upload(name, archive.read(name)) for name in archive.namelist()]
    stored = affectbench.entry("avb-two", "best", workspace=filled).score
    assert affectbench.score("avb-two", files, workspace=filled).runs == stored.runs


def test_a_template_has_the_split_s_clips_and_an_unlabelled_split_has_none(filled):
    page = read(filled, "task", "avb-two")
    blank = pd.read_csv(io.BytesIO(page.download("Template for val")))
    assert affectbench.check("avb-two", blank.fillna(0.5), workspace=filled).split == "val"
    assert page.download("Template for test") is None and "test cannot be scored here" in page.text


def test_a_visitor_sees_no_clip_of_a_closed_corpus(filled):
    for name, words in (("entry", "against true"), ("analysis", "Violin")):
        assert len(read(filled, name, "avb-two", entry="best").chart(words))
        page = read(filled.as_visitor(), name, "avb-two", entry="best")
        assert "may not be shown to visitors" in page.text
        assert not any(words in chart.summary for chart in page.charts)
    assert len(read(filled.as_visitor(), "analysis", "hikia-loso").chart("Violin"))


def test_accuracy_per_fold_and_confusions_match_scikit_learn(filled):
    clips, page = (
        reference(filled, "hikia-loso"),
        read(filled, "analysis", "hikia-loso", entry=[HOSTILE, "best"]),
    )
    truth, given = np.array(clips.task.classes)[clips.truth], guesses(clips, 0.6, 20).iloc[:, 1].to_numpy()
    folds = [(clips.speakers == speaker).to_numpy() for speaker in sorted(set(clips.speakers))]
    drawn = dict(iter(page.chart("WA by fold").groupby("series")["score"]))
    np.testing.assert_allclose(drawn[HOSTILE], [accuracy_score(truth[f], given[f]) for f in folds], atol=1e-5)
    assert len(drawn["human listeners"]) == 8
    shares = confusion_matrix(truth, given, labels=clips.task.classes, normalize="true")
    cells = page.chart("confusion").drop_duplicates(["row", "column"])
    np.testing.assert_allclose(cells["text"].replace("", "0").astype(int), 100 * shares.ravel(), atol=0.51)


def test_compare_words_the_verdict_for_the_pair_in_the_address(filled):
    page = read(filled, "compare", "hikia-loso", a=WORSE, b="best")
    assert affectbench.compare("hikia-loso", WORSE, "best", workspace=filled).verdict in page.text
    assert max(page.chart("by speaker")["score"]) < 0


def test_a_condition_has_its_own_board_and_the_robustness_page_has_each(filled):
    assert len(read(filled, "board", "hikia-loso", condition="snr10").rows) == 2
    page = read(filled, "robustness", "hikia-loso")
    assert [row[0] for row in page.rows] == ["best", "close", WORSE]
    assert [cell != "not run" for cell in page.rows[2][1:]] == [True, False, False, True, False, False]
    assert page.chart("noise")["condition"].tolist()[:4] == ["Clean", "20 dB", "10 dB", "0 dB"]


def test_hundreds_of_speakers_are_sorted_and_small_ones_are_kept_from_visitors(tmp_path):
    workspace = open_workspace(tmp_path / "workspace")
    labels = write_hume(tmp_path, hume_labels(0.03), ["type_info", "data_info"])
    affectbench.import_corpus("hume-vb", labels, workspace=workspace)
    add_entry(workspace, "avb-type", "first", 0.2, seeds=1)
    add_entry(workspace, "avb-type", "second", 0.5, seeds=1)
    scores = read(workspace, "entry", "avb-type", entry="first").chart("by speaker")["score"].tolist()
    assert len(scores) == reference(workspace, "avb-type").known_speakers and scores == sorted(scores)
    for name in ("entry", "compare", "analysis"):
        local, visitor = (
            read(viewer, name, "avb-type", entry="first") for viewer in (workspace, workspace.as_visitor())
        )
        assert [compiled(chart) for chart in local.charts if "by speaker" in chart.summary]
        assert not [chart for chart in visitor.charts if "by speaker" in chart.summary]
