"""What the Compare, Entry and Robustness pages say and give to download."""

import io
from itertools import combinations

import pandas as pd
import pytest
from sklearn.metrics import accuracy_score

import affectbench
from affectbench.actions.hosting.entering import enter
from affectbench.leaderboard.blocks import Action, Downloads
from benchmark.fixtures.entries import add_entry
from tests.support.challenges import CLIPS, install, uploads
from tests.support.filled_workspace import WORSE
from tests.support.page_reading import read
from tests.support.studies import guesses, open_study, study_clips


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", study_clips())


def downloads(page):
    return [each for block in page.blocks if isinstance(block, Downloads) for each in block.downloads]


def test_compare_starts_with_the_chosen_entries_and_its_downloads_hold_the_breakdown(filled):
    page = read(filled, "compare", "hikia-loso", entry=[WORSE, "close"])
    gaps = affectbench.breakdown("hikia-loso", WORSE, "close", by="speaker", workspace=filled).difference
    assert pd.read_csv(io.StringIO(page.download("CSV by speaker")))["A − B"].tolist() == pytest.approx(
        gaps.tolist()
    )
    assert "by speaker" in page.download("Markdown") and "by class" in page.download("LaTeX")
    suite = read(filled, "compare", "avb")
    assert len(pd.read_csv(io.StringIO(suite.download("CSV by task")))) == len(suite.rows) == 4
    assert "0.0000" not in [row[-1] for row in suite.rows]


@pytest.mark.parametrize("name", ["compare", "entry"])
def test_every_file_of_a_noisy_view_names_its_condition(filled, name):
    files = downloads(read(filled, name, "hikia-loso", entry="best", condition="snr10"))
    assert len(files) >= 5
    for file in files:
        assert "-snr10-" in file.file_name
        assert file.file_name.endswith(".zip") or "snr10" in file.content() or "10 dB" in file.content()


@pytest.mark.parametrize(
    ("stored", "condition", "shown"),
    [
        ("--conditions snr0", "snr10", " --conditions snr10"),
        ("--conditions 'snr0, snr10' --noises 'my noises'", "snr10", " --conditions snr10"),
        ("--conditions snr0", "clean", ""),
    ],
)
def test_the_repeat_command_is_for_the_condition_on_view(study, stored, condition, shown):
    add_entry(study, "mood", "a", 0.1, 1, "clean,snr10,snr0", command=f"affectbench run mood {stored}")
    page = read(study, "entry", "mood", entry="a", condition=condition)
    assert page.tree.find(".//pre/code").text.endswith(f"{study.path} run mood{shown}")


def test_compare_says_so_where_the_board_calls_a_real_gap_tied(study):
    for number in range(8):
        add_entry(study, "mood", f"e{number}", 0.1 + number / 12, first_seed=10 * number)
    board, seen = affectbench.board("mood", workspace=study), set()
    for (i, a), (j, b) in combinations(enumerate(row.name for row in board.rows), 2):
        case = affectbench.compare("mood", a, b, workspace=study).significant, bool(board.verdicts[i, j])
        if case not in seen:
            seen.add(case)
            headlines = read(study, "compare", "mood", a=a, b=b).tree.findall(".//p[@class='headline']")
            assert any("tied" in line.text for line in headlines) == (case == (True, False))
    assert seen == {(False, False), (True, False), (True, True)}


def test_compare_does_not_count_the_speakers_of_a_challenge_s_part(tmp_path):
    study = open_study(tmp_path / "workspace", CLIPS)
    install(study)
    for team, error in (("red", 0.1), ("blue", 0.9)):
        affectbench.add_team(team, workspace=study)
        enter("heat", uploads(study, error=error), "try", workspace=study.as_visitor(team))
    text = read(study.as_visitor(), "compare", "heat", split="test").text
    assert "the speakers of the public part" in text and "5 speakers" not in text
    affectbench.withdraw("heat", "red/try", workspace=study)
    for team, told in ((None, False), ("blue", False), ("red", True)):
        page = read(study.as_visitor(team), "entry", "heat", split="test", entry="red/try")
        assert ("was disqualified" in page.text) == told


def test_robustness_accounts_for_every_entry_and_calls_no_score_a_loss(study):
    for name, under in (("both", "clean,snr0"), ("quiet", "clean"), ("noisy", "snr0")):
        add_entry(study, "mood", name, 0.3, 1, under)
    page = read(study, "robustness", "mood")
    score = affectbench.entry("mood", "noisy", condition="snr0", workspace=study).score.score
    assert page.rows[1] == ["noisy", "not run", f"loss unknown{score:.3f} reached"]
    assert "only on clean audio: quiet." in page.text and "only on clean audio: quiet." in page.download(
        "Markdown"
    )


def test_an_entry_shows_its_spread_and_leads_to_its_own_conditions(filled):
    page = read(filled, "entry", "hikia-loso", entry=WORSE)
    sd = pd.Series(affectbench.entry("hikia-loso", WORSE, workspace=filled).score.runs).std()
    assert f"SD over runs{sd:.4f}" in page.text and "3, with the seeds 0 to 2" in page.text
    assert [link.text for link in page.tree.findall(".//nav[@aria-label='Condition']/a")] == ["Clean", "0 dB"]
    lacking = read(filled, "entry", "hikia-loso", entry=WORSE, condition="snr10")
    assert "has no score on hikia-loso" in lacking.text and "Clean" in lacking.text


def test_the_worst_of_many_speakers_are_named(tmp_path):
    clips = study_clips(speakers=45)
    study, (table,) = open_study(tmp_path / "workspace", clips), guesses(clips, "mood")
    affectbench.submit("mood", table, "a", workspace=study)
    both = clips.merge(table, on="id").groupby("speaker")
    scores = both.apply(lambda rows: accuracy_score(rows["mood_x"], rows["mood_y"]))
    rows = read(study, "entry", "mood", entry="a", metric="wa").rows
    assert [row[2] for row in rows] == [f"{score:.4f}" for score in scores.nsmallest(10)]
    assert all(f"{scores[speaker]:.4f}" == score for speaker, _, score in rows)


def test_only_the_local_user_can_change_an_entry_and_a_link_says_that_it_was_withdrawn(study):
    def actions(viewer):
        return [b.label for b in read(viewer, "entry", "mood", entry="a").blocks if isinstance(b, Action)]

    for name in ("a", "b", "c"):
        add_entry(study, "mood", name, 0.3, 1)
    assert (actions(study), actions(study.as_visitor())) == (["Save description", "Withdraw"], [])
    with pytest.raises(affectbench.Forbidden):
        affectbench.describe_entry("mood", "a", "mine", workspace=study.as_visitor())
    answers = [affectbench.describe_entry("mood", "a", text, workspace=study) for text in ("one", "one", "")]
    assert answers[1:] == ["The description is as it was.", 'The description was cleared. It was "one".']
    affectbench.withdraw("mood", "a", workspace=study)
    assert (actions(study), actions(study.as_visitor())) == (["Restore"], [])
    for name, task in (("entry", "mood"), ("compare", "mood")):
        assert '"a" was withdrawn' in read(study.as_visitor(), name, task, entry="a", a="a").text
    assert "Withdrawn entries" in read(study, "board", "mood").text
    assert "Withdrawn" not in read(study.as_visitor(), "board", "mood").text
