"""What visitors and teams can learn while labels are hidden."""

import io
import itertools
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

import affectbench
from affectbench import Refused
from affectbench.access.scope import scope_of
from affectbench.access.viewers import open_workspace
from affectbench.actions.boards import breakdowns
from affectbench.actions.data.manifests import store_manifest
from affectbench.actions.entries.stored_conditions import stored_conditions
from affectbench.actions.hosting.entering import enter
from affectbench.base.errors import Forbidden, Unavailable
from affectbench.corpora.manifest import Manifest
from affectbench.leaderboard.blocks import Chart, Charts, Downloads, Request
from affectbench.leaderboard.site import write_report
from affectbench.leaderboard.views.pages import VIEWS, page
from affectbench.tables import Upload
from tests.support.challenges import (
    CLIPS,
    CLOSED,
    TEST,
    UPCOMING,
    api,
    as_uploads,
    bearer,
    form,
    install,
    opaque,
    part_ids,
    phase,
    uploads,
)
from tests.support.openapi import operations
from tests.support.page_reading import read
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


def requests_of(task):
    """Every GET of the API on one task, with each value of each parameter that it takes."""
    names = ("red/new", "red/old", "blue", "baseline")
    values = {
        "split": ("test", "test2", "val", "all"),
        "part": ("public", "private", "all"),
        "metric": ("wa",),
        "condition": ("snr10",),
        "method": ("seeds",),
        "seed": ("1",),
    }
    for endpoint in operations("get"):
        subjects = {
            (): [{}],
            ("name",): [{"name": n} for n in names],
            ("a", "b"): [{"a": n, "b": "blue"} for n in names],
        }
        views = [{}] + [{key: value} for key in endpoint.optional for value in values[key]]
        first, *others = subjects[endpoint.required]
        for query in (*(subject | view for subject in (first, *others[-1:]) for view in views), *others[:-1]):
            yield endpoint.path.format(task=task), query


def over_http(study, tokens, files):
    with api(study) as client:
        for team, tasks in ((None, ("heat", "mood", "both", *SIDE_DOORS)), ("red", ("heat", "mood"))):
            client.headers.update(bearer(tokens[team]) if team else {})
            for path, query in itertools.chain(*map(requests_of, tasks)):
                response = client.get(path, params=query)
                assert response.status_code < 429, response.text
                yield f"{team} {path} {query}", f"{response.status_code} {response.text}"
        for endpoint in operations("post"):
            for task, (kind, sent) in itertools.product(("heat", "mood", "glow"), files.items()):
                request = form(sent, name=kind) if "files" in endpoint.required else {"data": {"name": "old"}}
                response = client.post(endpoint.path.format(task=task), **request)
                timeless = re.sub(r'"received":"[^"]*"', "", response.text)
                yield f"{endpoint.path} {task} {kind}", f"{response.status_code} {timeless}"


def file_text(content):
    """An archive's members, without the time at which it was made."""
    if isinstance(content, bytes) and content.startswith(b"PK"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        return "".join(name + archive.read(name).decode() for name in archive.namelist())
    return content if isinstance(content, str) else content.decode()


def block_text(block):
    if isinstance(block, Charts):
        return "".join(map(block_text, block.charts))
    if isinstance(block, Chart):
        return json.dumps(vars(block), default=lambda value: np.asarray(value).tolist())
    if isinstance(block, Downloads):
        return "".join(file_text(download.content()) for download in block.downloads)
    return str(block)


def in_pages(study, folder):
    """The static report as the organiser writes it, and every page that a team's links lead to."""
    for file in write_report(folder, workspace=study).parent.iterdir():
        if file.name != "plotly.js":
            yield f"report {file.name}", file_text(file.read_bytes())
    waiting, known = [{"page": ["overview"]}], set()
    waiting += [{"page": [name], "task": [task]} for name in VIEWS for task in ("heat", *SIDE_DOORS)]

    def follow(query):
        if query.get("split") not in (["train"], ["val"]):
            waiting.append(query)
        return str(query)

    while waiting:
        if (key := json.dumps(query := waiting.pop(), sort_keys=True)) not in known:
            known.add(key)
            blocks = page(Request(study.as_visitor("red"), query, follow), VIEWS)
            yield f"page {key}", "".join(map(block_text, blocks))


def in_python(study):
    viewer = study.as_visitor("red")
    for task in ("heat", "mood", *SIDE_DOORS):
        for call, *given in (
            (breakdowns.breakdown, "red/new"),
            (breakdowns.confusion, "red/new"),
            (breakdowns.confusion, breakdowns.HUMAN),
            (breakdowns.clip_results, "red/new"),
            (breakdowns.groupings,),
            (affectbench.score, guesses(TEST, "heat")),
            (affectbench.board,),
        ):
            try:
                answer = repr(call(task, *given, split="all" if task == "loso" else "test", workspace=viewer))
            except Refused as refusal:
                answer = str(refusal)
            yield f"{call.__name__} {task} {str(given)[:20]}", answer


def test_changing_only_the_private_labels_changes_no_response(crowded, study, tmp_path):
    other = open_workspace(affectbench.backup(tmp_path / "other", workspace=study))
    import_everything(other.path, relabelled(part_ids(study, "private")))
    files = {
        "heat": uploads(study, seed=9),
        "mood": uploads(study, "mood", seed=9),
        "short": as_uploads(study, [guesses(TEST, "heat")[0][3:]]),
        "by own ids": [Upload("a.csv", guesses(TEST, "heat")[0].to_csv().encode())],
        "of a later phase": uploads(study, split="test2"),
    }
    first, second = (
        {
            **dict(in_python(w)),
            **dict(in_pages(w, w.path / "report")),
            **dict(over_http(w, crowded[1], files)),
        }
        for w in (study, other)
    )
    assert first.keys() == second.keys()
    assert [key for key in first if first[key] != second[key]] == []
    assert sum(text.startswith(("200", "201")) for text in first.values()) > 100

    hidden = "|".join(CLIPS.query("split in ('test', 'test2')")["id"])
    assert [key for key, text in first.items() if re.search(hidden, text) and "own ids" not in key] == []
    shown = {key: text for key, text in first.items() if "val" not in key and "/predictions" not in key}
    answers = {key: text for key, text in shown.items() if text.startswith(("200", "201"))}
    assert [
        key for key, text in answers.items() if re.search(r"(?<!:\d\d)\.\d{5}|\de-\d+[,\]}]|baseline", text)
    ] == []

    for workspace in (study, other):
        install(workspace, replace=True, **CLOSED)
    finals = [affectbench.board("both", workspace=w.as_visitor()).rows[0].score for w in (study, other)]
    assert finals[0] != finals[1]


def test_no_response_has_one_seeds_public_score(crowded, study):
    files = uploads(study, seed=7, runs=9)
    enter("heat", files, "probes", workspace=study.as_visitor("red"))
    (row,) = (row for row in affectbench.board("heat", workspace=study).rows if row.owner == "red")
    answers = {
        **dict(in_pages(study, study.path / "report")),
        **dict(over_http(study, crowded[1], {"x": files})),
    }
    text = "".join(text for key, text in answers.items() if not re.search("predictions|val", key))
    text += str(affectbench.entry("heat", "probes", workspace=study.as_visitor("red")))
    assert [score for score in row.run_scores if re.search(rf"{round(score, 4)}(?!\d)", text)] == [row.max]
    with pytest.raises(Forbidden, match="seed by seed"):
        affectbench.compare("heat", "red", "blue", method="seeds", workspace=study.as_visitor("red"))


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
