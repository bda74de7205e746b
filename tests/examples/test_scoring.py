import tomllib

import affectbench
from tests.support.manual import blocks, cells, output_of, run_page


def toml_in(page):
    (text,) = (block.code for block in blocks(page) if block.language == "toml")
    return text


def test_scoring(tmp_path):
    results = run_page("docs/scoring.md", tmp_path)
    first_seed = affectbench.entry("avb-two", "ours").score.runs[0]
    assert f"{first_seed:.4f}" in output_of(results, "affectbench score")
    assert cells(output_of(results, "affectbench board"), "1", "ours †")
    assert cells(output_of(results, "entries sync"), "shared-entries/avb-two/ours", "unchanged")
    shown = tomllib.loads(toml_in("docs/scoring.md"))
    written = tomllib.loads((tmp_path / "shared-entries/avb-two/ours/entry.toml").read_text())
    assert shown == written | {"runs": written["runs"][: len(shown["runs"])]}


def test_tasks(tmp_path):
    assert "FileName,EmoVal" in output_of(run_page("docs/tasks.md", tmp_path), "msp-valence")
    examples = [block.code for block in blocks("docs/tasks.md") if block.language == "toml"]
    for name, text in zip(["across", "regression"], examples, strict=True):
        (tmp_path / f"workspace/tasks/{name}.toml").write_text(text)
        assert name in list(affectbench.list_tasks()["name"])
