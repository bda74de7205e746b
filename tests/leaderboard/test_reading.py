"""The first page and a board, as a newcomer meets them and as they are downloaded."""

import csv
import io
import re

import pytest
from playwright.sync_api import expect

import affectbench
from affectbench.access.viewers import open_workspace
from affectbench.leaderboard.blocks import Downloads
from affectbench.output.conditions import DECIBELS
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.serving import visit
from tests.support.filled_workspace import add_corpus
from tests.support.page_reading import read
from tests.support.suites import SUITES, enter, open_suites

HEADINGS = {"north-mood": "Northern", "south-mood": "Southern", "east-mood": "Eastern"}
NAMES = ["good", "Émotion", "Łódź", "poor"]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """`world` spans three corpora, and a synthetic board has more entries than any other."""
    folder = tmp_path_factory.mktemp("reading")
    open_suites(folder)
    headings = "".join(f'\n{task} = "{heading}"' for task, heading in HEADINGS.items())
    (folder / "tasks/world.toml").write_text(
        f'title = "World"\ntasks = {SUITES["world"]}\n[headings]{headings}'
    )
    workspace = add_corpus(folder, "hi-kia")
    for number, name in enumerate(NAMES):
        enter(name, SUITES["world"], 0.05 + 0.3 * number, seed=number, runs=2, workspace=workspace)
    enter("good", SUITES["world"], 0.5, runs=2, condition="snr10", workspace=workspace)
    for name in ("émotion partielle", "a", "b", "c"):
        enter(name, ["south-mood"], 0.5, runs=1, workspace=workspace)
    enter("good", ["east-takes"], 0.1, runs=1, workspace=workspace)
    for number in range(9):
        add_entry(workspace, "hikia-loso", f"made up {number}", 0.1 * number, seeds=1)
    return open_workspace(folder)


def test_the_first_page_is_the_widest_real_board_and_synthetic_ones_are_a_click_further(workspace):
    page, board = read(workspace, "overview"), affectbench.board("world", workspace=workspace)
    assert page.tree.findtext("h1") == "World"
    assert [link.text for link in page.tree.findall(".//th/a")] == list(HEADINGS.values())
    assert [[row[1].split()[0], row[2], *row[4:7]] for row in page.rows] == [
        [row.name, f"{row.score:.4f}", *(f"{row.targets[task]:.3f}" for task in HEADINGS)]
        for row in board.rows
    ]
    verdict = "".join(page.tree.find("div").itertext())
    assert "good leads with a mean UAR" in verdict and ("The lead is real." in verdict) == board.lead_is_real
    assert "made up" not in page.text and "1 more board on synthetic data" in page.text
    further = read(workspace, "overview", data="synthetic").text
    assert "made up 0 leads" in further and "good leads" not in further


def test_a_suite_s_headings_must_name_its_tasks(tmp_path):
    (tmp_path / "tasks").mkdir()
    (tmp_path / "tasks/two.toml").write_text('tasks = ["urdu", "nemo"]\nheadings = { ased = "Amharic" }')
    with pytest.raises(affectbench.Refused, match="headings has ased"):
        affectbench.describe_task("two", workspace=tmp_path)


def test_a_newcomer_is_told_what_each_score_is(workspace, filled):
    for name, task in (
        ("overview", None),
        ("board", "world"),
        ("board", "south-mood"),
        ("task", "south-mood"),
    ):
        text = read(workspace, name, task).text
        assert "unweighted average recall" in text and "split all" not in text.lower()
    by_wa = read(workspace, "board", "south-mood", metric="wa").text
    assert "WA is the weighted accuracy" in by_wa and "Each speaker is scored in turn" in by_wa
    assert "although Compare calls their gap real" in by_wa and DECIBELS in by_wa
    assert "Shared speakers: some" in read(workspace, "board", "east-takes").text
    assert "No task trains on" not in read(workspace, "board", "familiar").text
    assert "concordance correlation" in read(filled, "board", "avb").text


def test_search_ignores_accents_and_finds_entries_that_are_not_ranked(workspace):
    for typed in ("emotion", "ÉMOTION", "e\N{COMBINING ACUTE ACCENT}motion"):
        page = read(workspace, "board", "world", search=typed)
        assert [row[0] for row in page.rows] == ["2"]
        assert [row[0].text for row in page.tree.findall(".//details[@open]//tbody/tr")] == [
            "émotion partielle"
        ]
    assert [row[0] for row in read(workspace, "board", "world", search="lodz").rows] == ["3"]
    assert "No ranked entry matches" in read(workspace, "board", "world", search="partielle").text
    assert read(workspace, "board", "world").tree.find(".//details").get("open") is None


def file_names(page):
    return [each.file_name for each in next(b for b in page.blocks if isinstance(b, Downloads)).downloads]


def test_a_narrowed_suite_downloads_its_rows_with_every_task(workspace):
    page = read(workspace, "board", "world", entry=["poor", "good", "Łódź"])
    assert [row[0] for row in page.rows] == ["1", "3", "4"]
    rows = list(csv.DictReader(io.StringIO(page.download("CSV"))))
    assert [(row["rank"], row["name"]) for row in rows] == [("1", "good"), ("3", "Łódź"), ("4", "poor")]
    best = affectbench.board("world", workspace=workspace).rows[0]
    assert {task: float(rows[0][f"score_{task}"]) for task in HEADINGS} == best.targets
    for label in ("Markdown", "LaTeX"):
        text = page.download(label)
        assert "3 of the 4 entries" in text and "motion" not in text
        line = next(line for line in text.splitlines() if "good" in line)
        assert all(f"{score:.4f}" in line for score in best.targets.values())
    assert all("3-of-4" in name for name in file_names(page))


def test_a_noisy_board_names_its_condition_everywhere(workspace):
    page = read(workspace, "board", "world", condition="snr10")
    assert "under noise at 10 dB" in page.text and DECIBELS in page.text
    assert all("snr10" in name for name in file_names(page))
    assert all(re.search("snr10|10 dB", page.download(label)) for label in ("CSV", "Markdown", "LaTeX"))


def press_on(page, target):
    """Reaches an element with the Tab key alone, and presses Enter on it."""
    for _ in range(100):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            expect(target).not_to_have_css("outline-style", "none")
            return page.keyboard.press("Enter")
    raise AssertionError(f"the Tab key does not reach {target}")


def test_the_report_fits_a_phone_and_works_by_keyboard(tmp_path, page):
    tasks, folder = ["north-mood", "east-mood"], tmp_path / "workspace"
    open_suites(folder, ["north", "east"])
    for path in folder.glob("tasks/*"):
        if path.stem not in tasks:
            path.unlink()
    (folder / "tasks/both.toml").write_text(f"tasks = {tasks}")
    for name, error in (("good", 0.1), ("poor", 0.7)):
        enter(name, tasks, error, runs=1, workspace=folder)
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, affectbench.write_report(tmp_path / "site", workspace=folder).as_uri())
    expect(page.locator("tbody tr").first.locator("td.task")).to_have_count(2)
    for cell in page.locator("tbody tr").first.locator("td:not(.wide)").all():
        expect(cell).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360

    page.set_viewport_size({"width": 1280, "height": 900})
    press_on(page, page.locator("th a").last)
    page.locator("footer[data-page=board]").wait_for()
    with page.expect_download() as download:
        press_on(page, page.get_by_role("link", name="CSV").first)
    assert download.value.suggested_filename == "east-mood-all-uar-clean.csv"

    page.locator("td.entry a", has_text="poor").press("Enter")
    press_on(page, page.get_by_role("link", name="Compare with good"))
    expect(page.locator(".callout .name")).to_have_text(["poor", "good"])
    press_on(page, page.get_by_role("link", name="WA", exact=True))
    expect(page.locator(".pills [aria-current]").first).to_have_text("WA")
    expect(page.locator(".callout .name")).to_have_text(["poor", "good"])
