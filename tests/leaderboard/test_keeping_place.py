"""In Chromium: the address is the only state, and each control and link changes only its own part of it."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

import affectbench
from benchmark.fixtures.entries import add_entry
from benchmark.fixtures.serving import serving, visit
from tests.support.browsing import choose, follow, settled
from tests.support.filled_workspace import HOSTILE, WORSE, add_corpus
from tests.support.studies import TASKS, open_study, study_clips

# Both in one step, so that the server cannot answer the first before the second happens.
_TYPE_AND_TAP = """([text, pill]) => {
    const box = document.querySelector("[type=search]");
    box.value = text;
    box.dispatchEvent(new Event("input", { bubbles: true }));
    [...document.querySelectorAll(".pills a")].find((link) => link.textContent === pill).click();
}"""


def address(page):
    return parse_qs(urlsplit(page.url).query)


def press(page, key):
    page.keyboard.press(key)
    settled(page)


def test_a_board_s_settings_survive_each_other_and_back_and_forward(server, page):
    names, search = page.locator(".board .name"), page.get_by_role("searchbox", name="Search")
    visit(page, f"{server.url}/?page=board&task=hikia-loso")
    choose(page, "Show only", "Several runs")
    page.evaluate(_TYPE_AND_TAP, ["canary", "WA"])
    follow(page, "0 dB")
    kept = {"only": ["Several runs"], "search": ["canary"], "metric": ["wa"], "condition": ["snr0/v1"]}
    assert kept.items() <= address(page).items()
    expect(names).to_have_text([WORSE])
    for _ in range(3):
        page.go_back()
    settled(page)
    expect(names).to_have_text(["best", "close", WORSE])
    expect(search).to_have_value("")
    page.go_forward()
    expect(names).to_have_text([WORSE])
    expect(search).to_have_value("canary")
    follow(page, "WA")
    follow(page, WORSE)
    expect(page.locator(".figures span").first).to_have_text("WA")
    follow(page, "Board")
    expect(names).to_have_text([WORSE])
    expect(search).to_have_value("canary")
    page.set_viewport_size({"width": 1280, "height": 400})
    names.evaluate("name => name.scrollIntoView()")
    names.click()
    settled(page)
    page.go_back()
    settled(page)
    expect(names).to_be_in_viewport()


def test_the_pair_and_the_chosen_entries_stay(server, page):
    pair, chosen = page.locator(".callout .name"), page.locator(".chosen .name")
    visit(page, f"{server.url}/?page=compare&task=hikia-loso")
    expect(pair).to_have_text(["best", "close"])
    choose(page, "Entry A", HOSTILE)
    expect(pair).to_have_text([HOSTILE, "close"])
    follow(page, "WA")
    follow(page, "Swap A and B")
    expect(pair).to_have_text(["close", HOSTILE])
    expect(page.locator(".figures")).to_contain_text("WA of A")
    follow(page, "Robustness")
    page.get_by_role("checkbox", name="best").click()
    follow(page, "UAR")
    expect(chosen).to_have_text(["close", WORSE])
    follow(page, "best")
    follow(page, "Analysis")
    expect(chosen).to_have_text(["close", WORSE])
    page.get_by_role("button", name="Clear all").click()
    settled(page)
    expect(chosen).to_have_count(0)
    choose(page, "Entries", "best")
    expect(chosen).to_have_text(["best"])


def test_the_keyboard_keeps_its_place_while_the_page_is_drawn_again(server, page):
    visit(page, f"{server.url}/?page=board&task=hikia-loso&only=Several+runs")
    settled(page)
    pill = page.get_by_role("link", name="WA", exact=True)
    pill.focus()
    press(page, "Enter")
    expect(pill).to_be_focused()
    expect(pill).to_have_attribute("aria-current", "true")
    page.get_by_role("checkbox", name="Several runs").focus()
    press(page, "Space")
    expect(page.get_by_role("combobox", name="Show only")).to_be_focused()
    page.get_by_role("searchbox").focus()
    for letter in "cl":
        press(page, letter)
    expect(page.locator(".board .name")).to_have_text(["close"])
    expect(page.get_by_role("searchbox")).to_be_focused()


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """A workspace that tests may change, with many real tasks and a synthetic one, and its server."""
    workspace = open_study(tmp_path_factory.mktemp("own"), study_clips())
    for number in range(22):
        (workspace.path / "tasks" / f"mood-in-language-{number}.toml").write_text(TASKS["mood"])
    workspace = add_corpus(workspace.path, "hi-kia")
    for name, error in (("kept", 0.1), ("regretted", 0.3), ("newest", 0.5)):
        add_entry(workspace, "mood", name, error, seeds=1)
    with serving(workspace.path) as server:
        yield workspace, server
        assert "Traceback" not in server.log.read_text()


def test_the_local_user_describes_withdraws_and_restores_the_entry_on_screen(own, page):
    workspace, server = own

    def on_board():
        return [row.name for row in affectbench.board("mood", workspace=workspace).rows]

    visit(page, f"{server.url}/?page=entry&task=mood&entry=regretted")
    page.get_by_role("textbox", name="Description").fill(HOSTILE)
    page.get_by_role("button", name="Save description").click()
    expect(page.get_by_text("The description was added.")).to_be_visible()
    expect(page.locator("dd").first).to_have_text(HOSTILE)
    settled(page)
    add_entry(workspace, "mood", "from elsewhere", 0.9, seeds=1)
    page.get_by_role("button", name="Withdraw").dblclick()
    expect(page.get_by_text("regretted was withdrawn.")).to_be_visible()
    follow(page, "Board")
    assert on_board() == ["kept", "newest", "from elsewhere"]
    follow(page, "regretted")
    page.get_by_role("button", name="Restore").dblclick()
    expect(page.locator(".figures").first).to_contain_text("2 of 4")
    actions = affectbench.audit_log(workspace=workspace)["action"].tolist()
    assert actions[-3:] == ["described", "withdrawn", "restored"]


def test_the_bar_fits_a_phone_and_its_menu_has_real_tasks_first(own, page):
    page.set_viewport_size({"width": 360, "height": 740})
    visit(page, f"{own[1].url}/?page=task&task=mood")
    settled(page)
    bar = page.locator("header.bar")
    assert bar.evaluate("bar => bar.scrollWidth <= bar.clientWidth && bar.offsetHeight < 70")
    page.get_by_role("button", name="All tasks").focus()
    page.keyboard.press("Enter")
    menu = page.get_by_role("navigation", name="All tasks")
    expect(menu.locator("p")).to_have_text(["Real recordings", "Synthetic data"])
    expect(menu.get_by_role("link")).to_have_count(27)
    for key in ("Tab", "Tab", "Enter"):
        press(page, key)
    assert address(page)["task"] == ["both"]
    expect(menu).to_be_hidden()
