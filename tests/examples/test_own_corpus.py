import pytest

import affectbench
from tests.support.manual import cells, output_of, run_page


def test_own_corpus(tmp_path):
    audformat = pytest.importorskip("audformat")
    affectbench.write_miniature("hi-kia", tmp_path / "recordings")
    database = audformat.Database("rated")
    database["ratings"] = audformat.Table(audformat.filewise_index(["a.wav", "b.wav"]))
    database["ratings"]["valence"] = audformat.Column()
    database["ratings"]["valence"].set([0.2, 0.7])
    database.save(tmp_path / "database")

    results = run_page("docs/own-corpus.md", tmp_path, HOME=tmp_path)
    assert "0.5000" in output_of(results, "score calls")
    assert cells(output_of(results, "--name calls"), "speaker", "who")
    assert "acted (synthetic): 128 clips" in output_of(results, "--name acted")
    assert cells(output_of(results, "--name rated"), "label", "valence")
