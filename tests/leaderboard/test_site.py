import re
import subprocess
import sys

import pytest

import affectbench
from affectbench.leaderboard.blocks import Request
from affectbench.leaderboard.views.pages import VIEWS, page
from benchmark.fixtures.entries import add_entry
from tests.support.filled_workspace import HOSTILE, add_corpus
from tests.support.page_reading import Page


@pytest.fixture
def workspace(tmp_path):
    workspace = add_corpus(tmp_path / "workspace", "hume-vb")
    for name, error in (("kept", 0.1), ("../" + HOSTILE, 0.4), ("regretted", 0.5)):
        add_entry(workspace, "avb-two", name, error, seeds=1)
    return workspace


def everything(folder):
    return "".join(
        path.read_text() for path in folder.rglob("*") if path.is_file() and path.name != "vega.js"
    )


def test_a_report_is_whole_shows_no_closed_labels_and_needs_no_torch(workspace, tmp_path):
    script = (
        f"import affectbench, sys; affectbench.write_report({str(tmp_path / 'site')!r}); affectbench.serve"
    )
    subprocess.run([sys.executable, "-c", script + "; assert 'torch' not in sys.modules"], check=True)
    text = everything(tmp_path / "site")
    links = set(re.findall(r'(?:href|src)="([^"]*)"', text)) - {"data:,"}
    assert len(links) > 40 and all((tmp_path / "site" / link).is_file() for link in links)
    assert "may not be shown to visitors" in text
    assert "true %{x" not in text and 'role="alert"' not in text and str(tmp_path) not in text


def test_a_new_report_drops_a_withdrawn_entry_and_keeps_other_files(workspace, tmp_path, shell):
    site = tmp_path / "site"
    assert shell("report", site).stdout.strip() == str(site / "index.html")
    mine = [site / "CNAME", next(site.glob("downloads/*/*regretted*")).with_name("notes.txt")]
    for path in mine:
        path.write_text("mine")
    assert "regretted" in everything(site)
    affectbench.withdraw("avb-two", "regretted")
    shell("report", site)
    assert "regretted" not in everything(site) and [path.read_text() for path in mine] == ["mine"] * 2
    assert all(any(folder.iterdir()) for folder in site.glob("downloads/*"))


def test_each_further_entry_adds_one_page_and_a_row_that_the_browser_can_find(tmp_path):
    workspace = add_corpus(tmp_path, "hi-kia")
    for number in range(23):
        add_entry(workspace, "hikia-loso", f"entry {number}", number / 25, seeds=1)

    def links(query):
        found = []

        def address_of(target):
            found.append(tuple(sorted((key, *values) for key, values in target.items())))
            return "page.html"

        request = Request(
            workspace.as_visitor(), {key: [value] for key, value in query.items()}, address_of, static=True
        )
        return Page(list(page(request, VIEWS))), set(found)

    board = {"page": "board", "task": "hikia-loso"}
    (by_uar, from_uar), (_, from_wa) = links(board), links(board | {"metric": "wa"})
    assert len(by_uar.rows) == 20 and len(by_uar.tree.findall(".//details//tbody/tr")) == 3
    assert not [link for link in from_uar if "rows" in dict(link)]
    (last,) = {link for link in from_uar | from_wa if ("entry", "entry 22") in link}
    assert {link for link in links(dict(last))[1] if any("entry 22" in pair for pair in link)} <= {last}
    assert not [link for link in links(board | {"page": "analysis"})[1] if "score" in dict(link)]
    compared, _ = links(board | {"page": "compare", "metric": "wa"})
    assert "WA of A" in compared.text and "for UAR only" in compared.text and not compared.charts


def test_a_report_overwrites_nobody_s_file(tmp_path, shell):
    site = tmp_path / "site"
    assert "nothing to report" in shell("report", site, status=1).stderr and not site.exists()
    add_corpus(None, "hi-kia")
    site.mkdir()
    (site / "index.html").write_text("mine")
    assert "not from an earlier report" in shell("report", site, status=1).stderr
    assert everything(site) == "mine"
