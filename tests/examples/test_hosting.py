import json
import re

import pytest
import requests

import affectbench
from affectbench.corpora.builtin.hume_vb import LABEL_FILES
from benchmark.fixtures.label_files import hume_labels, predictions_for, write_hume
from benchmark.fixtures.serving import PATIENCE
from tests.support.manual import followed, output_of, run_page
from tests.support.manual_inputs import free_port

RULES = """
[[phases]]
tasks = ["avb-high"]
split = "test"
opens = 2025-03-01T00:00:00Z
closes = 2099-03-15T00:00:00Z
max_entries = 5
"""


def test_the_tutorial_leads_from_labels_to_a_final_ranking(tmp_path):
    port = free_port()
    ports = {
        "affectbench serve\n": f"affectbench serve --port {port}\n",
        "server=http://127.0.0.1:8501": f"server=http://127.0.0.1:{port}",
    }
    results = run_page("docs/challenge.md", tmp_path, ports)

    ranking = output_of(results, "affectbench report")
    assert "The final ranking of phase test" in ranking
    assert ranking.index("Owls/careful") < ranking.index("Larks/hasty")
    assert "careful" in (tmp_path / "site/index.html").read_text()
    assert sorted(path.name for path in (tmp_path / "kit/test").iterdir()) == ["audio", "avb-two.csv"]


def test_the_leaderboard_is_written_and_served_and_its_api_takes_an_entry(program, tmp_path):
    program("curl")
    labels, seeds = hume_labels(scale=0.01), tmp_path / "team/seeds"
    affectbench.import_corpus("hume-vb", write_hume(tmp_path / "hume", labels, test_labels=True))
    (tmp_path / "rules.toml").write_text(RULES)
    affectbench.host(tmp_path / "rules.toml")
    seeds.mkdir(parents=True)
    for seed in range(2):
        predictions = predictions_for(labels, "Test", LABEL_FILES["high_info"], seed=seed)
        predictions.to_csv(seeds / f"{seed}.csv", index=False)

    with followed(
        "docs/leaderboard.md", tmp_path, {"affectbench serve": "affectbench serve --port 0"}
    ) as pages:
        address = re.search(r"http://127\.0\.0\.1:\d+", output_of(pages, "affectbench serve"))[0]
        assert "<html" in requests.get(address, timeout=PATIENCE).text
        server, token = {"https://challenge.example.org": address}, affectbench.add_team("Owls")
        results = run_page("docs/api.md", seeds.parent, server, AFFECTBENCH_TOKEN=token)
    assert "avb-high" in (tmp_path / "site/index.html").read_text()

    printed = output_of(results, "curl")
    receipt, end = json.JSONDecoder().raw_decode(printed)
    # Noise of half a standard deviation gives a CCC of 2 / (2 + 1 / 4).
    assert receipt["score"] == pytest.approx(8 / 9, abs=0.02) and receipt["run_count"] == 2
    (row,) = json.loads(printed[end:])["rows"]
    assert (row["owner"], row["score"]) == ("Owls", receipt["score"])
    assert output_of(results, "affectbench.Client") == f"{receipt['score']} 4\n"  # A repeat uses no try.
