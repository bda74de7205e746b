import re

import pytest

from tests.support.manual import ROOT, blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OUT_OF_REACH = re.compile(r"make (demo|test|speed)|export |.*benchmark/speed/")
"""The commands that no test can run: those that install or run the tests, and timings."""


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_between_pages_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_some_test_runs_every_command(page):
    name = page.relative_to(ROOT).as_posix()
    found = blocks(name)
    assert {block.language for block in found} <= {"sh", "python", "toml", "json", "nginx", ""}
    for block in found:
        if block.language in ("sh", "python") and not block.runs:
            assert [line for line in block.code.splitlines() if not OUT_OF_REACH.match(line)] == []
        assert block.language or not re.search(r"(?m)^(\$ )?affectbench ", block.code), (
            "Mark the block as sh."
        )
    if any(block.runs for block in found):
        call = re.compile(rf'(run_page|followed)\(\s*"{re.escape(name)}"')
        assert any(call.search(file.read_text()) for file in (ROOT / "tests").rglob("test_*.py"))
