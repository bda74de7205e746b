import re
import shutil

import affectbench
from tests.support.manual import cells, output_of, run_page

EMOTIONS = {"W": "anger", "N": "neutral", "L": "boredom"}
SPEAKERS = {"03": "bob", "08": "ann", "13": "cleo", "16": "dora"}


def test_the_tutorial_leads_from_recordings_to_a_two_column_pdf(tmp_path, recordings, program):
    program("pdflatex")
    (tmp_path / "recordings").mkdir()
    for number, speaker in SPEAKERS.items():
        for letter, emotion in EMOTIONS.items():
            for take, path in enumerate(sorted(recordings.glob(f"emodb/wav/{number}???{letter}?.wav"))[:3]):
                shutil.copyfile(path, tmp_path / "recordings" / f"{speaker}_{emotion}_{take}.wav")

    results = run_page("docs/paper.md", tmp_path, HOME=tmp_path, LOKY_MAX_CPU_COUNT=1)

    (printed,) = (output for _, output in results if output.startswith("UAR (%) and WA (%) on acted"))
    table = (tmp_path / "results.tex").read_text()
    rows = affectbench.board("acted").rows
    assert {row.name for row in rows} == {"Log-mel", "Dynamics", "Both"}
    for row in rows:
        assert f"{100 * row.score:.1f}" in cells(printed, row.name)[0][1]
        assert re.search(rf"^{row.name} & (\\textbf{{)?{100 * row.score:.1f}", table, re.MULTILINE)
    assert r"\begin{table}" in table
    last_pass = output_of(results, "pdflatex paper").rpartition("This is pdfTeX")[2]
    assert "scores.pdf" in last_pass and "paper.pdf (1 page" in last_pass
    assert "Overfull" not in last_pass and "undefined" not in last_pass
