import affectbench
from benchmark.fixtures.entries import add_entry
from tests.support.browsing import follow
from tests.support.filled_workspace import add_corpus
from tests.support.page_reading import read


def test_the_gaps_between_groups_stand_under_their_chart(filled):
    (gap,) = affectbench.breakdown("hikia-loso", "best", by="gender", metric="wa", workspace=filled).gaps
    (row,) = read(filled, "analysis", "hikia-loso", by="gender", entry="best").rows
    assert row[:3] == ["best", "female − male", f"{gap.difference:z.4f}"]


def test_a_visitor_hears_an_open_corpus_and_no_other(filled, tmp_path):
    heard = read(filled.as_visitor(), "analysis", "hikia-loso", by="clip")
    assert len(heard.tree.findall(".//audio")) == 10
    closed = add_corpus(tmp_path / "closed", "msp-podcast")
    add_entry(closed, "msp-dimensional", "a", 0.2, seeds=1)
    page = read(closed.as_visitor(), "analysis", "msp-dimensional", by="clip")
    assert "by speaker" in page.text and "hardest" not in page.text and not page.tree.findall(".//audio")


def test_the_hardest_clips_can_be_played(server, page):
    page.goto(f"{server.url}?page=analysis&task=hikia-loso")
    follow(page, "clip")
    page.wait_for_function("document.querySelector('td audio')?.duration > 0.1")
    assert page.locator("td audio").count() == 10
