"""What a visitor reads about a hosted challenge."""

from datetime import UTC, datetime, timedelta

import pytest
import tomli_w

import affectbench
from tests.support.challenges import CLIPS, CLOSED, api, install, phase
from tests.support.page_reading import read
from tests.support.studies import guesses, open_study

ABOUT = {
    "description": 'Guess the <b>mood</b>.\n\nSee "https://example.org/rules", or javascript:alert(1).',
    "contact": "Write to team@example.org.",
    "url": "https://example.org/moods",
    "data_url": "https://example.org/kit.zip",
}


@pytest.fixture
def study(tmp_path):
    return open_study(tmp_path / "workspace", CLIPS)


def host(study, about, **changes):
    file = study.path / "rules.toml"
    file.write_text(tomli_w.dumps({**about, "phases": [phase(**changes)]}))
    affectbench.host(file, workspace=study)


def test_the_first_page_and_the_api_say_how_to_take_part(study):
    host(study, ABOUT, max_per_day=2, closes=datetime.now(UTC) + timedelta(days=3, hours=5, minutes=59))
    first = read(study.as_visitor(), "overview")
    for words in (
        "Guess the <b>mood</b>.",
        "Ask the organiser for a token: Write to team@example.org.",
        "Get the data from https://example.org/kit.zip.",
        "2 a day, for each task",
        "a new day begins at 00:00 UTC",
        "The final ranking uses the private part only.",
        "latest entry counts, unless you pick another",
        "name is public",
        "Time left3 days and 5 hours",
    ):
        assert words in first.text
    links = {link.get("href") for link in first.tree.iter("a") if not link.get("href").startswith("?")}
    assert links == {ABOUT["url"], ABOUT["data_url"], "https://example.org/rules", "mailto:team@example.org"}
    with api(study) as client:
        assert ABOUT.items() <= client.get("/api/challenge").json().items()
    report = affectbench.write_report(study.path / "report", workspace=study).read_text()
    assert "How to take part" in report and "Time left" not in report


def test_the_first_page_promises_only_what_the_rules_have(study):
    install(study, private_share=0, **CLOSED)
    text = read(study.as_visitor(), "overview").text
    assert [words for words in ("How to take part", "final ranking uses", "00:00 UTC") if words in text] == []


@pytest.mark.parametrize("address", ["javascript:alert(1)", "example.org", "https://a b"])
def test_the_rules_take_only_whole_web_addresses(study, address):
    with pytest.raises(affectbench.Refused, match=r"data_url.*give a whole web address"):
        host(study, {"data_url": address})


def test_a_board_outside_the_challenge_says_so(study):
    for task in ("heat", "mood"):
        affectbench.submit(task, guesses(CLIPS.query("split == 'val'"), task), "baseline", workspace=study)
    install(study, tasks=["heat"])
    visitor = study.as_visitor()
    assert "This task is not part of the challenge" in read(visitor, "board", "mood").text
    assert "Split val is not part of the challenge" in read(visitor, "board", "heat", split="val").text
    assert "not part of" not in read(visitor, "board", "heat").text
    assert "Other boardsThey are not part of the challenge." in read(visitor, "overview").text


def test_a_split_that_cannot_be_scored_has_no_template(tmp_path):
    clips = CLIPS.copy()
    clips.loc[clips["split"] == "test2", ["heat", "glow"]] = None
    task = read(open_study(tmp_path / "workspace", clips), "task", "heat")
    assert task.download("Template for val") and not task.download("Template for test2")
    assert "Without labels, test2 cannot be scored here" in task.text
