import affectbench
from tests.support.manual import output_of, run_page


def test_analysis(tmp_path):
    results = run_page("docs/analysis.md", tmp_path)
    assert r"\begin{tabular}" in output_of(results, "affectbench.render")
    assert (tmp_path / "confusion.svg").read_text().startswith("<svg")
    assert "female − male" in output_of(results, "--by gender")
    assert "human listeners" in output_of(results, "--by clip")
    ours, theirs = (affectbench.board("hikia-loso", workspace=tmp_path / w) for w in ("workspace", "theirs"))
    assert len(ours.rows) == 3
    assert {row.name: row.score for row in ours.rows} == {row.name: row.score for row in theirs.rows}
