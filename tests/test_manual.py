import re

import pytest
from mkdocs.commands.build import build
from mkdocs.config import load_config
from mkdocs.exceptions import Abort

import affectbench
from tests.support.manual import ROOT, blocks

MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [*sorted(ROOT.glob("*.md")), *MANUAL]
OUT_OF_REACH = re.compile(r"make (demo|test|speed)|export |pip install |.*\.venv|.*benchmark/speed/")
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
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in MANUAL if f"(docs/{page.name})" not in readme] == []


def test_every_public_name_has_a_docstring_for_the_reference():
    docstrings = {name: getattr(affectbench, name).__doc__ for name in affectbench.__all__}
    # A dataclass without a docstring is given its signature as one.
    assert [name for name, text in docstrings.items() if not text or text.startswith(f"{name}(")] == []


def test_every_key_of_a_task_file_is_described():
    page = (ROOT / "docs/tasks.md").read_text()
    keys = {*affectbench.Task.model_fields, *affectbench.Suite.model_fields}
    assert [key for key in keys if not re.search(rf"`\[?{key}\b|\b{key} =|\[{key}\]", page)] == []


def test_the_files_that_the_architecture_names_exist():
    named = re.findall(r"`(\w+/[\w/]*\w\.py)`", (ROOT / "docs/architecture.md").read_text())
    assert len(named) > 20
    folders = (ROOT, ROOT / "benchmark/affectbench")
    assert [name for name in named if not any((folder / name).exists() for folder in folders)] == []


def test_the_citation_is_of_this_version():
    assert f"\nversion: {affectbench.__version__}\n" in (ROOT / "CITATION.cff").read_text()


def build_site(folder, text):
    """The HTML of a site with the manual's settings, and with this text as its only page."""
    (folder / "docs").mkdir()
    (folder / "docs/index.md").write_text(text)
    folders = {"docs_dir": str(folder / "docs"), "site_dir": str(folder / "site")}
    build(load_config(str(ROOT / "mkdocs.yml"), nav=["index.md"], **folders))
    return (folder / "site/index.html").read_text()


def test_the_site_loads_nothing_from_another_host(tmp_path):
    html = build_site(tmp_path, "# Title\n[up](#title)")
    loaded = re.findall(r'<(?:script|link|img)[^>]* (?:src|href)="([^"]*)"', html)
    assert loaded
    assert [address for address in loaded if "//" in address] == []


@pytest.mark.parametrize("link", ["gone.md", "#gone"])
def test_a_broken_link_fails_the_build(tmp_path, link):
    with pytest.raises(Abort, match="1 warnings"):
        build_site(tmp_path, f"# Title\n[away]({link})")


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
