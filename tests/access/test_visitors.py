"""What visitors and teams can learn while labels are hidden."""

import itertools
import re

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.scope import scope_of
from affectbench.access.viewers import open_workspace
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.actions.hosting.entering import enter
from affectbench.base.errors import Forbidden, Unavailable
from affectbench.corpora.manifest import Manifest
from affectbench.tables import Upload
from tests.support.challenges import (
    CLIPS,
    CLOSED,
    TEST,
    UPCOMING,
    as_uploads,
    install,
    opaque,
    part_ids,
    phase,
    plain_ccc,
    uploads,
)
from tests.support.page_reading import read
from tests.support.probing import all_answers
from tests.support.studies import CLASSES, TASKS, guesses, open_study

SIDE_DOORS = {
    "loso": TASKS["mood"] + 'protocol = "leave-one-speaker-out"',
    "glow": TASKS["heat"].replace('"heat", ', ""),
    "twin": TASKS["mood"].replace("study", "twin"),
}
"""Tasks that are in no phase and have the hidden labels all the same."""


def import_everything(folder, clips):
    """An open corpus with a listener, and the same clips again under another name."""
    clips = clips.assign(listener_1=clips["mood"].where(clips.index % 3 > 0, "calm"))
    store_manifest(Manifest("twin", clips, open=True), workspace=folder)
    return open_study(folder, clips, open=True)


def crowded_challenge(folder):
    """Two teams' entries, and the organiser's own on every board that has the hidden labels."""
    import_everything(folder, CLIPS)
    for name, text in SIDE_DOORS.items():
        (folder / "tasks" / f"{name}.toml").write_text(text)
    study = open_workspace(folder)
    for task, like, clips in (
        ("loso", "mood", CLIPS),
        ("twin", "mood", TEST),
        ("glow", "heat", TEST),
        ("mood", "mood", TEST),
        ("heat", "heat", TEST),
        ("heat", "heat", CLIPS.query("split == 'val'")),
        ("heat", "heat", CLIPS.query("split == 'test2'")),
    ):
        affectbench.submit(task, guesses(clips, like), "baseline", workspace=study)
    affectbench.submit("heat", guesses(TEST, "heat"), "baseline", condition="snr10", workspace=study)
    install(study, phase(), phase(name="later", split="test2", private_share=0, **UPCOMING))
    tokens = {team: affectbench.add_team(team, workspace=study) for team in ("red", "blue")}
    entries = itertools.product(("mood", "heat"), (("red", "old"), ("red", "new"), ("blue", "best")))
    for seed, (task, (team, name)) in enumerate(entries):
        enter(task, uploads(study, task, seed=seed, runs=2), name, workspace=study.as_visitor(team))
    return study, tokens


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)
        return crowded_challenge(tmp_path_factory.mktemp("crowded") / "workspace")


@pytest.fixture
def study(crowded, tmp_path):
    return open_workspace(affectbench.backup(tmp_path / "workspace", workspace=crowded[0]))


def relabelled(ids):
    clips, random = CLIPS.copy(), np.random.default_rng(1)
    changed = clips["id"].isin(ids)
    clips.loc[changed, ["heat", "glow"]] = random.uniform(1, 7, (changed.sum(), 2))
    clips.loc[changed, "mood"] = random.choice(CLASSES[:2], changed.sum())
    return clips


@pytest.fixture(scope="module")
def probed(crowded, tmp_path_factory):
    """Two copies of the challenge that differ only in their private labels, and all that each tells a team."""
    folder, (original, tokens) = tmp_path_factory.mktemp("probed"), crowded
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("AFFECTBENCH_DATABASE_URL", raising=False)
        study = open_workspace(affectbench.backup(folder / "workspace", workspace=original))
        files = {
            "probes": uploads(study, seed=7, runs=9),
            "mood": uploads(study, "mood", seed=9),
            "short": as_uploads(study, [guesses(TEST, "heat")[0][3:]]),
            "by own ids": [Upload("a.csv", guesses(TEST, "heat")[0].to_csv().encode())],
            "of a later phase": uploads(study, split="test2"),
        }
        for task, sent in (("heat", files["probes"]), ("mood", uploads(study, "mood", seed=8, runs=2))):
            enter(task, sent, "probes", workspace=study.as_visitor("red"))
        other = open_workspace(affectbench.backup(folder / "other", workspace=study))
        import_everything(other.path, relabelled(part_ids(study, "private")))
        files["fresh"] = uploads(study, seed=9)
        return {workspace: all_answers(workspace, tokens, SIDE_DOORS, files) for workspace in (study, other)}


def test_changing_only_the_private_labels_changes_no_response(probed):
    first, second = probed.values()
    assert first.keys() == second.keys()
    assert [key for key in first if first[key] != second[key]] == []
    assert sum(text.startswith(("200", "201")) for text in first.values()) > 100
    for call in ("board", "table", "plot", "breakdown", "clip_audio", "clips"):
        assert any(key.startswith(f"call {call} ") for key in first)
    assert any("red-old.zip" in key and text.startswith("200 seed-0.csv") for key, text in first.items())
    private = [affectbench.board("both", part="private", workspace=each).rows[0].score for each in probed]
    assert private[0] != private[1]


def test_no_response_has_a_hidden_id_an_unrounded_score_or_the_organisers_entry(probed):
    answers, _ = probed.values()
    hidden = "|".join(CLIPS.query("split in ('test', 'test2')")["id"])
    repeating = "own ids|call check |call clip_audio "  # These questions hold the ids themselves.
    naming = [key for key, text in answers.items() if re.search(hidden, text)]
    assert [key for key in naming if not re.search(repeating, key)] == []
    shown = {key: text for key, text in answers.items() if "/api" in key and text.startswith("20")}
    telling = [key for key, text in shown.items() if re.search(r"\.\d{5}|\de-\d+[,\]}]|baseline", text)]
    assert [key for key in telling if not re.search("val|/predictions", key)] == []


def test_no_response_has_one_seeds_public_score(probed):
    (study, answers), _ = probed.items()
    ids = part_ids(study, "public")
    scores = [round(plain_ccc(CLIPS, table, ids), 4) for table in guesses(TEST, "heat", seed=7, runs=9)]
    text = "".join(text for key, text in answers.items() if not re.search("predictions|val|mood", key))
    assert [score for score in scores if re.search(rf"{score}(?!\d)", text)] == [max(scores)]
    with pytest.raises(Forbidden, match="seed by seed"):
        affectbench.compare("heat", "red/probes", "blue", method="seeds", workspace=study.as_visitor("red"))


def test_a_phases_pages_show_what_is_public_and_lead_to_nothing_else(study):
    visitor = study.as_visitor()
    targets = affectbench.entry("heat", "blue", workspace=visitor).score.targets
    entry = read(visitor, "entry", "heat", entry="blue")
    assert entry.rows == [[target, f"{targets[target]:.4f}"] for target in ("heat", "glow")]
    assert "Analysis" not in entry.text and "Analysis" in read(visitor, "board", "heat", split="val").text
    assert [row[-1] for row in read(visitor, "task", "heat").rows] == ["yes", "yes", "hidden", "hidden"]
    assert "EmoDB" not in read(visitor, "overview").text and "EmoDB" in read(study, "overview").text


def test_a_visitor_sees_the_phases_and_the_training_splits_alone(study):
    visitor = study.as_visitor()
    splits = {
        task: [split.name for split in affectbench.describe_task(task, workspace=visitor).splits]
        for task in ("heat", *SIDE_DOORS)
    }
    assert splits == {
        "heat": ["train", "val", "test", "test2"],
        "glow": ["train", "val"],
        "loso": [],
        "twin": [],
    }
    assert [row.label for row in affectbench.board("heat", split="val", workspace=visitor).rows] == [
        "baseline"
    ]
    assert {row.label for row in affectbench.board("heat", workspace=visitor).rows} == {
        "red/new",
        "blue/best",
    }
    assert (
        stored_conditions(visitor, ["heat"], "test")
        == ["clean"]
        != stored_conditions(study, ["heat"], "test")
    )
    assert len(affectbench.board("heat", part="all", workspace=study).rows) == 4


@pytest.mark.parametrize("hosted", ["heat", "mood"])
def test_a_partly_hosted_suite_defaults_to_a_split_that_all_its_tasks_show(study, hosted):
    install(study, phase(tasks=[hosted]), replace=True)
    visitor = study.as_visitor()
    assert affectbench.describe_task("both", workspace=visitor).default_split == "val"
    assert affectbench.board("both", workspace=visitor).split == "val"
    assert affectbench.robustness("both", workspace=visitor).split == "val"
    with pytest.raises(Forbidden):
        affectbench.board("both", split="test", workspace=visitor)


def test_predictions_and_earlier_entries_are_their_teams_alone(study):
    tables = affectbench.entry_predictions("heat", "old", workspace=study.as_visitor("red"))
    assert tables[0]["id"].tolist() == sorted(opaque(study).values())
    for viewer in (study.as_visitor("blue"), study.as_visitor()):
        with pytest.raises(Forbidden):
            affectbench.entry_predictions("heat", "red/new", workspace=viewer)
        with pytest.raises(Refused, match=r"Choose from: red/new, blue/best\.$"):
            affectbench.entry("heat", "red/old", workspace=viewer)


def test_a_clips_own_id_is_refused_just_as_an_invented_one(study):
    messages = []
    for clip in (TEST["id"].iloc[0], CLIPS.query("split == 'test2'")["id"].iloc[0], "invented"):
        with pytest.raises(Refused) as refusal:
            file = Upload("a.csv", f"id,heat,glow\n{clip},1,1\n".encode())
            affectbench.check("heat", file, workspace=study.as_visitor("red"))
        messages.append(str(refusal.value).replace(clip, "?"))
    assert len(set(messages)) == 1 and "clip-" not in messages[0]


def test_neither_a_signature_nor_a_count_confirms_a_guess_at_a_part(study):
    board, whole = (
        affectbench.board("heat", workspace=study.as_visitor()),
        scope_of(study, study.catalogue.task("heat"), "test").whole,
    )
    guessed = whole.part(np.flatnonzero(whole.ids.isin(part_ids(study, "public"))))
    assert guessed.fingerprint not in board.signature and whole.fingerprint not in board.signature
    assert (board.clips, board.speakers) == (len(TEST), 10)


def test_a_gap_below_the_fourth_place_gives_no_order_and_no_verdict(study):
    (table,) = guesses(TEST, "heat")
    truth = TEST.loc[table.index, ["heat", "glow"]]
    nearer = table.assign(**{t: table[t] + 1e-9 * (truth[t] - table[t]) for t in truth})
    for team, sent in (("red", table), ("blue", nearer)):
        enter("heat", as_uploads(study, [sent]), "near", workspace=study.as_visitor(team))
    exact, shown = (affectbench.board("heat", workspace=viewer) for viewer in (study, study.as_visitor()))
    assert ([(row.owner, row.rank) for row in exact.rows], exact.verdicts[0, 1]) == (
        [("blue", 1), ("red", 2)],
        1,
    )
    assert ([(row.owner, row.rank) for row in shown.rows], shown.verdicts[0, 1]) == (
        [("red", 1), ("blue", 1)],
        0,
    )
    result = affectbench.compare("heat", "red", "blue", workspace=study.as_visitor())
    assert (result.difference, result.p, "-0.0" in repr(result)) == (0, 1, False)


def test_faulty_labels_and_changed_clips_are_not_described_to_visitors(study):
    hidden = part_ids(study, "private")[0]
    open_study(study.path, CLIPS.assign(mood=CLIPS["mood"].mask(CLIPS["id"] == hidden, "gald")))
    with pytest.raises(Refused, match="gald"):
        affectbench.board("mood", workspace=study)
    with pytest.raises(Unavailable) as refusal:
        affectbench.board("mood", workspace=study.as_visitor())
    assert "gald" not in str(refusal.value)

    added = CLIPS[CLIPS["id"] == hidden].assign(id="clip-zealous")
    open_study(study.path, pd.concat([CLIPS, added], ignore_index=True))
    install(study, replace=True, **CLOSED)
    reasons = [
        affectbench.board("mood", workspace=w).incomplete[0].reason for w in (study, study.as_visitor())
    ]
    assert ["zealous" in reason for reason in reasons] == [True, False]
