import affectbench
from tests.support.manual import output_of, run_page


def test_analysis(tmp_path):
    results = run_page("docs/analysis.md", tmp_path)
    assert "female − male" in output_of(results, "--by gender")
    assert "human listeners" in output_of(results, "clips.csv")
    ours, theirs = (affectbench.board("hikia-loso", workspace=tmp_path / w) for w in ("workspace", "theirs"))
    assert len(ours.rows) == 3
    assert {row.name: row.score for row in ours.rows} == {row.name: row.score for row in theirs.rows}
