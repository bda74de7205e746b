import re
import shlex

import click
import pytest

from affectbench.cli.main import cli
from tests.manual import ROOT, run_page

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize(
    ("page", "printed"),
    [("scoring", "ours is ahead by"), ("tasks", "FileName,EmoVal"), ("python", "logmel/linear is ahead by")],
)
def test_a_pages_examples_run(page, printed, tmp_path):
    assert printed in "".join(output for _, output in run_page(f"docs/{page}.md", tmp_path))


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


def test_every_command_in_the_manual_has_real_options():
    """Also those that are too slow to run here, or that need a licensed corpus."""
    blocks = "\n".join(re.findall(r"(?ms)^```sh\n(.*?)^```", "\n".join(page.read_text() for page in PAGES)))
    lines = re.findall(r"(?m)^affectbench (.*)", blocks.replace("\\\n", " "))
    assert len(lines) > 50
    for line in lines:
        command, valid = cli, set()
        for word in shlex.split(re.split(r" [|>] ", line)[0], comments=True):
            valid |= {option for parameter in command.params for option in parameter.opts}
            if word.startswith("--"):
                assert word.partition("=")[0] in valid, line
            elif isinstance(command, click.Group) and word in command.list_commands(click.Context(command)):
                command = command.get_command(click.Context(command), word)
        assert command is not cli, line
